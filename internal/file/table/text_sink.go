package table

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Printable keeps text from files from acting as terminal commands.
var Printable = runes.Map(func(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
})

// forText returns the file, behind [Printable] if it is a terminal.
func forText(file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) {
		return transform.NewWriter(file, Printable)
	}
	return file
}

// textSink writes the input's columns in their order, with new values in the features.
type textSink struct {
	w                  io.Writer
	delimiter, decimal rune
	slots              []int // for each column, its place among the features, or −1
	plain              bool  // no cell can need quotes
}

// newTextSink follows the input's dialect, as far as the output's extension allows.
func newTextSink(w io.Writer, from *Reader, features []int, extension string) (*textSink, error) {
	s := &textSink{w: w, delimiter: ',', decimal: '.', slots: from.slots(features)}
	if text, ok := from.source.(*textSource); ok {
		s.delimiter, s.decimal = rune(text.delimiter), text.style.decimal
	}
	switch {
	case extension == ".tsv":
		s.delimiter = '\t'
	case extension != ".csv":
	case s.decimal == ',' && s.delimiter != ',':
		s.delimiter = ';'
	case s.delimiter != ';':
		s.delimiter = ','
	}
	s.plain = len(features) == len(s.slots) && s.decimal == '.' && strings.ContainsRune(",;\t", s.delimiter)
	var heading bytes.Buffer
	for _, row := range from.headingRows() {
		s.writeRecord(&heading, s.writer(&heading), row)
	}
	_, err := heading.WriteTo(w)
	return s, err
}

// headingRows returns the names and any units, as the input has them.
func (r *Reader) headingRows() (rows [][]string) {
	if text, ok := r.source.(*textSource); ok {
		for _, row := range [][]string{text.header, text.units} {
			if row != nil {
				rows = append(rows, row)
			}
		}
		return rows
	}
	if !r.Named {
		return nil
	}
	var names []string
	for _, c := range r.Columns {
		names = append(names, c.Name)
	}
	return [][]string{names}
}

func (s *textSink) writer(w io.Writer) *csv.Writer {
	out := csv.NewWriter(w)
	out.Comma = s.delimiter
	return out
}

// writeRecord is given a writer on the buffer. Between blank delimiters an empty cell needs quotes, which that writer never gives it.
func (s *textSink) writeRecord(buffer *bytes.Buffer, out *csv.Writer, cells []string) {
	if s.delimiter != ' ' {
		_ = out.Write(cells) // a buffer takes everything
		out.Flush()
		return
	}
	for k, cell := range cells {
		if cell == "" || strings.ContainsAny(cell, "\" \t\r\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		if k > 0 {
			buffer.WriteByte(' ')
		}
		buffer.WriteString(cell)
	}
	buffer.WriteByte('\n')
}

// appendValue writes a gap as an empty cell, except where that would make a blank line or merge with blank delimiters.
func (s *textSink) appendValue(dst []byte, v float64) []byte {
	if math.IsNaN(v) && len(s.slots) > 1 && s.delimiter != ' ' {
		return dst
	}
	return appendNumber(dst, v)
}

func (s *textSink) write(b *Batch, rows []int, points sample.Matrix) error {
	const cellsPerTask, bytesPerCell = 4096, 20
	size := 1 + cellsPerTask/len(s.slots)
	pieces := make([]bytes.Buffer, (len(rows)+size-1)/size)
	parallel.Ranges(len(rows), size, func(lo, hi int) {
		piece := &pieces[lo/size]
		piece.Grow((hi - lo) * len(s.slots) * bytesPerCell)
		if s.plain {
			s.writePlain(piece, points.Slice(lo, hi))
			return
		}
		out := s.writer(piece)
		cells := make([]string, len(s.slots))
		for at := lo; at < hi; at++ {
			for k, slot := range s.slots {
				if slot < 0 {
					cells[k] = b.Text(rows[at], k)
					continue
				}
				cells[k] = string(s.appendValue(make([]byte, 0, 2*bytesPerCell), points.Row(at)[slot]))
				if s.decimal == ',' {
					cells[k] = strings.Replace(cells[k], ".", ",", 1)
				}
			}
			s.writeRecord(piece, out, cells)
		}
	})
	for i := range pieces {
		if _, err := pieces[i].WriteTo(s.w); err != nil {
			return err
		}
	}
	return nil
}

func (s *textSink) writePlain(buffer *bytes.Buffer, points sample.Matrix) {
	for i := range points.Rows {
		line := buffer.AvailableBuffer()
		for _, slot := range s.slots {
			line = append(s.appendValue(line, points.Row(i)[slot]), byte(s.delimiter))
		}
		line[len(line)-1] = '\n'
		buffer.Write(line)
	}
}

func (s *textSink) finish() error { return nil }

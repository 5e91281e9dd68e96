package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// textSource reads delimited text.
type textSource struct {
	dialect
	records     recordReader
	sinceRecord *countingReader
	last        []string
	lastLine    int

	// Empty rows wait until a filled row shows them to be inside it.
	emptyLines []int
	held       []string // that filled row
	heldLine   int
	emptyRows  EmptyRows
}

func openText(in input) (source, error) {
	text := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 1<<16)
	head, err := readHead(text)
	switch {
	case err != nil:
		return nil, err
	case bytes.IndexByte(head, 0) >= 0:
		return nil, errors.New("it is in no format that is read: UTF-8 text (CSV, TSV), .npy, .npz, Parquet, MATLAB v5, PNG or JPEG")
	case bytes.IndexByte(head, '\n') < 0 && bytes.Count(head, []byte{'\r'}) > 1:
		return nil, errors.New("its lines end in a bare carriage return; save it again as an ordinary CSV, not \"CSV (Macintosh)\"")
	}
	s := &textSource{emptyRows: in.options.EmptyRows}
	if s.dialect, err = detectDialect(head, in.options); err != nil {
		return nil, err
	}
	s.sinceRecord = &countingReader{r: io.MultiReader(bytes.NewReader(head), text), check: func(count int64) error {
		if count > MaxLineBytes {
			return errLongLine
		}
		return nil
	}}
	s.records = newRecordReader(s.sinceRecord, s.delimiter)
	for range s.skip {
		if _, err := s.records.next(); err != nil {
			return nil, quoteError(err)
		}
	}
	return s, nil
}

var errLongLine = fmt.Errorf("a line is over the limit of %d MiB, or a quote is never closed", MaxLineBytes>>20)

// readHead returns the first whole lines: enough to tell the dialect by.
func readHead(text *bufio.Reader) ([]byte, error) {
	const enoughBytes, enoughLines = 1 << 18, 20
	var head []byte
	for lines, lineStart := 0, 0; ; {
		piece, err := text.ReadSlice('\n')
		head = append(head, piece...)
		switch {
		case errors.Is(err, io.EOF):
			return head, nil
		case len(head)-lineStart > MaxLineBytes:
			return nil, errLongLine
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil:
			return nil, err
		}
		if lines, lineStart = lines+1, len(head); len(head) > enoughBytes && (lines >= enoughLines || len(head) > MaxLineBytes) {
			return head, nil
		}
	}
}

func (s *textSource) columns() []Column { return s.fields }

// row returns the next row and the line that it starts on.
func (s *textSource) row() (record []string, line int, err error) {
	for s.held == nil {
		s.sinceRecord.count = 0
		record, empty, err := s.records.nextRow()
		if err != nil {
			return nil, 0, err
		}
		line, _ := s.records.FieldPos(0)
		if !empty || s.emptyRows == AllEmptyRows && len(record) >= s.width {
			s.held, s.heldLine = record, line
		} else if s.emptyRows == InnerEmptyRows && len(record) >= s.width {
			s.emptyLines = append(s.emptyLines, line)
		}
	}
	if len(s.emptyLines) > 0 {
		line, s.emptyLines = s.emptyLines[0], s.emptyLines[1:]
		return make([]string, s.width), line, nil
	}
	record, s.held = s.held, nil
	return record, s.heldLine, nil
}

func (s *textSource) next(rows int) (Batch, error) {
	var records [][]string
	var lines []int
	for start := s.records.InputOffset(); len(records) < rows && s.records.InputOffset()-start < MaxLineBytes; {
		record, line, err := s.row()
		if errors.Is(err, io.EOF) {
			if at := slices.IndexFunc(s.last, totalCell.MatchString); at >= 0 {
				return Batch{}, fmt.Errorf("line %d is labelled %q, and looks like a summary of the others; remove it, or label it otherwise", s.lastLine, s.last[at])
			}
			break
		} else if err != nil {
			return Batch{}, quoteError(err)
		}
		if len(record) < s.width || slices.ContainsFunc(record[s.width:], filled) {
			return Batch{}, fmt.Errorf("line %d has %d fields where the table has %d; mend or remove the line, or name the --delimiter", line, len(record), s.width)
		}
		records, lines = append(records, record), append(lines, line)
		s.last, s.lastLine = record, line
	}
	values := sample.NewMatrix(len(records), s.width)
	parallel.Ranges(len(records), 1+4096/s.width, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for k, cell := range records[i][:s.width] {
				values.Data[i*s.width+k] = parseNumber(cell, s.decimal)
			}
		}
	})
	return Batch{Values: values, lines: lines, text: func(row, column int) string { return records[row][column] }}, nil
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
	s := &textSink{w: w, delimiter: ',', decimal: '.', slots: slots(from, features)}
	var header []string
	if text, ok := from.source.(*textSource); ok {
		s.delimiter, s.decimal, header = text.delimiter, text.decimal, text.header
	} else if from.Named {
		for _, c := range from.Columns {
			header = append(header, c.Name)
		}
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
	if header == nil {
		return s, nil
	}
	return s, s.writer(w).WriteAll([][]string{header})
}

func (s *textSink) writer(w io.Writer) *csv.Writer {
	out := csv.NewWriter(w)
	out.Comma = s.delimiter
	return out
}

// appendValue writes a gap as an empty cell, except where that would make a blank line or merge with blank delimiters.
func (s *textSink) appendValue(dst []byte, v float64) []byte {
	if math.IsNaN(v) && len(s.slots) > 1 && s.delimiter != ' ' {
		return dst
	}
	return appendNumber(dst, v)
}

func (s *textSink) write(b *Batch, rows []int, points sample.Matrix) error {
	size := 1 + 4096/len(s.slots)
	pieces := make([]bytes.Buffer, (len(rows)+size-1)/size)
	parallel.Ranges(len(rows), size, func(lo, hi int) {
		piece := &pieces[lo/size]
		piece.Grow((hi - lo) * len(s.slots) * 20)
		out, record := s.writer(piece), make([]string, len(s.slots))
		for at := lo; at < hi; at++ {
			if s.plain {
				line := piece.AvailableBuffer()
				for _, slot := range s.slots {
					line = append(s.appendValue(line, points.Row(at)[slot]), byte(s.delimiter))
				}
				line[len(line)-1] = '\n'
				piece.Write(line)
				continue
			}
			for k, slot := range s.slots {
				if slot < 0 {
					record[k] = b.Text(rows[at], k)
					continue
				}
				record[k] = string(s.appendValue(make([]byte, 0, 32), points.Row(at)[slot]))
				if s.decimal == ',' {
					record[k] = strings.Replace(record[k], ".", ",", 1)
				}
			}
			_ = out.Write(record) // a buffer takes everything
		}
		out.Flush()
	})
	for i := range pieces {
		if _, err := pieces[i].WriteTo(s.w); err != nil {
			return err
		}
	}
	return nil
}

func (s *textSink) finish() error { return nil }

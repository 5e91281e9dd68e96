package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// records splits delimited text. It is written here because encoding/csv changes the line ends inside a cell, and knows neither
// the bare carriage returns of Excel for Mac nor the backslashes of R.
type records struct {
	// delimiter is a space for any run of blanks.
	delimiter byte
	// text is what has been taken from the input and not yet split. The input is nil at its end.
	text  string
	input io.Reader
	// lines and bytes count what has been split.
	lines, bytes int
}

// record is one row of cells, which share storage with the text.
type record struct {
	cells []string
	line  int
	// quoted reports that the first cell was in quotes.
	quoted bool
}

// isEmpty reports a row of nothing but delimiters. A lone pair of quotes is a missing value, as pandas writes it.
func (r record) isEmpty() bool {
	if slices.ContainsFunc(r.cells, filled) {
		return false
	}
	return len(r.cells) > 1 || !r.quoted
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

var (
	errLongLine   = fmt.Errorf("a line is over the limit of %d MiB, or a quote is never closed", maxLineBytes>>20)
	errStrayQuote = errors.New("has a stray or unclosed quote; put the whole cell in quotes, and double those inside it")
	errUnfinished = errors.New("the record goes on past the text")
)

// next returns the next record that is not a blank line, with its cells appended to storage. At the end it returns [io.EOF].
func (r *records) next(storage []string) (record, error) {
	for r.text != "" || r.input != nil {
		rec, length, err := r.split(storage)
		switch {
		case errors.Is(err, errUnfinished):
			if err := r.fill(); err != nil {
				return record{}, err
			}
			continue
		case err != nil:
			return record{}, fmt.Errorf("line %d %w", r.lines+1, err)
		}
		raw := r.text[:length]
		rec.line = r.lines + 1
		r.text = r.text[length:]
		r.lines += max(1, strings.Count(raw, "\n"))
		r.bytes += length
		if !utf8.ValidString(raw) {
			for k, cell := range rec.cells {
				rec.cells[k] = toUTF8(cell)
			}
		}
		if len(rec.cells) > 1 || !rec.isEmpty() {
			return rec, nil
		}
	}
	return record{}, io.EOF
}

// nextFilled also skips empty rows.
func (r *records) nextFilled() (record, error) {
	for {
		rec, err := r.next(nil)
		if err != nil || !rec.isEmpty() {
			return rec, err
		}
	}
}

// toUTF8 takes text that is not UTF-8 for Windows-1252, which is what Excel and older instruments write.
func toUTF8(text string) string {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning there
	}
	return text
}

// fill at least doubles the text, so that a long record is split only a few times.
func (r *records) fill() error {
	const leastBytes = 1 << 18
	if len(r.text) > maxLineBytes {
		return errLongLine
	}
	var more strings.Builder
	wanted := max(leastBytes, min(len(r.text), maxLineBytes+1-len(r.text)))
	more.Grow(len(r.text) + wanted)
	more.WriteString(r.text)
	_, err := io.CopyN(&more, r.input, int64(wanted))
	r.text = more.String()
	if err == io.EOF { //nolint:errorlint // CopyN returns it bare, and a decompressor's early end must not pass for it
		r.input = nil
		return nil
	}
	return err
}

// split returns the first record of the text, and its length with its line end.
func (r *records) split(storage []string) (record, int, error) {
	end := lineEnd(r.text)
	if r.input != nil && end+1 >= len(r.text) {
		return record{}, 0, errUnfinished
	}
	line := r.text[:end]
	if r.delimiter != ' ' && strings.IndexByte(line, '"') < 0 {
		cells := storage[len(storage):]
		for {
			at := strings.IndexByte(line, r.delimiter)
			if at < 0 {
				return record{cells: append(cells, line)}, pastLineEnd(r.text, end), nil
			}
			cells = append(cells, line[:at])
			line = line[at+1:]
		}
	}
	if !strings.Contains(line, `\"`) {
		return r.splitQuoted(storage, quoting{bare: true})
	}
	rec, length, err := r.splitQuoted(storage, quoting{})
	if errors.Is(err, errStrayQuote) {
		return r.splitQuoted(storage, quoting{bare: true, backslashes: true})
	}
	return rec, length, err
}

// lineEnd returns the place of the first line end, or the length of the text.
func lineEnd(text string) int {
	const stretch = 4096 // so that a file without one kind of line end is not searched to its end for every line
	for start := 0; start < len(text); start += stretch {
		part := text[start:min(start+stretch, len(text))]
		end := strings.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if at := strings.IndexByte(part, '\r'); at >= 0 {
			end = at
		}
		if end >= 0 {
			return start + end
		}
	}
	return len(text)
}

func pastLineEnd(text string, end int) int {
	if strings.HasPrefix(text[end:], "\r\n") {
		return end + 2
	}
	return min(end+1, len(text))
}

// quoting is what a record may hold besides doubled quotes: bare ones in a cell that is not quoted, and ones after a backslash.
type quoting struct{ bare, backslashes bool }

func (r *records) splitQuoted(storage []string, q quoting) (record, int, error) {
	rec := record{cells: storage[len(storage):]}
	at := 0
	endsLine := func(at int) bool { return at == len(r.text) || r.text[at] == '\n' || r.text[at] == '\r' }
	endsCell := func(at int) bool {
		return endsLine(at) || r.text[at] == r.delimiter || r.delimiter == ' ' && r.text[at] == '\t'
	}
	for {
		start := r.pastBlanks(at)
		if r.delimiter == ' ' {
			at = start
		}
		var cell string
		if strings.HasPrefix(r.text[start:], `"`) {
			var err error
			if cell, at, err = r.unquote(start+1, q); err != nil {
				return rec, 0, err
			}
			if !endsCell(at) && !endsCell(r.pastBlanks(at)) {
				return rec, 0, errStrayQuote
			}
			rec.quoted = rec.quoted || len(rec.cells) == 0
		} else {
			start = at
			for !endsCell(at) {
				at++
			}
			cell = r.text[start:at]
			if !q.bare && strings.Contains(cell, `"`) {
				return rec, 0, errStrayQuote
			}
		}
		rec.cells = append(rec.cells, cell)
		at = r.pastBlanks(at)
		switch {
		case r.input != nil && at+1 >= len(r.text):
			return rec, 0, errUnfinished
		case endsLine(at):
			return rec, pastLineEnd(r.text, at), nil
		case r.delimiter != ' ':
			at++
		}
	}
}

func (r *records) pastBlanks(at int) int {
	for at < len(r.text) && (r.text[at] == ' ' || r.text[at] == '\t' && r.delimiter != '\t') {
		at++
	}
	return at
}

// unquote returns the cell that starts after an opening quote, and the place after its closing one.
func (r *records) unquote(start int, q quoting) (cell string, end int, err error) {
	var pieces []string
	for {
		length := strings.IndexByte(r.text[start:], '"')
		if length < 0 && r.input != nil {
			return "", 0, errUnfinished
		}
		if length < 0 {
			return "", 0, errStrayQuote
		}
		piece := r.text[start : start+length]
		start += length + 1
		switch {
		case q.backslashes && strings.HasSuffix(piece, `\`):
			pieces = append(pieces, piece[:length-1])
		case strings.HasPrefix(r.text[start:], `"`):
			pieces = append(pieces, piece)
			start++
		case pieces == nil:
			return piece, start, nil
		default:
			return strings.Join(append(pieces, piece), `"`), start, nil
		}
	}
}

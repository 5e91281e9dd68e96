package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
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
	records records
	last    record

	emptyRows EmptyRows
	// Empty rows wait until a filled row, which is then held, shows them to be inside the table.
	waiting []int
	held    *record
	// skipped counts the empty rows that were left out.
	skipped int
}

func openText(in input) (source, error) {
	s := &textSource{emptyRows: in.options.EmptyRows}
	s.records.input = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	head, err := s.records.head()
	if err != nil {
		return nil, err
	}
	if strings.IndexByte(head, 0) >= 0 {
		return nil, errors.New("it is in no format that is read: CSV, TSV, .xlsx, .npy, .npz, Parquet, FCS, MATLAB v5, PNG or JPEG")
	}
	if s.dialect, err = detectDialect(head, in.options); err != nil {
		return nil, err
	}
	s.records.delimiter = s.delimiter
	for range s.skip {
		if _, err := s.records.nextFilled(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// head returns the first whole lines, enough to tell the dialect by, and leaves them to be read.
func (r *records) head() (string, error) {
	const enoughLines = 20
	for {
		if err := r.fill(); err != nil || r.input == nil {
			return r.text, err
		}
		whole := r.text[:strings.LastIndexAny(r.text, "\r\n")+1]
		lines := max(strings.Count(whole, "\n"), strings.Count(whole, "\r"))
		if lines >= enoughLines || lines > 0 && len(r.text) > maxLineBytes {
			return whole, nil
		}
	}
}

func (s *textSource) columns() []Column { return s.fields }

// row returns the next row, with its cells appended to storage.
func (s *textSource) row(storage []string) (record, error) {
	for s.held == nil {
		rec, err := s.records.next(storage)
		switch {
		case err != nil:
			s.skipped += len(s.waiting)
			s.waiting = nil
			return rec, err
		case !rec.isEmpty() && s.waiting == nil:
			return rec, nil
		case !rec.isEmpty():
			rec.cells = slices.Clone(rec.cells)
			s.held = new(rec)
		case len(rec.cells) < s.width: // a blank line, in effect
		case s.emptyRows == AllEmptyRows:
			return rec, nil
		case s.emptyRows == InnerEmptyRows:
			s.waiting = append(s.waiting, rec.line)
		default:
			s.skipped++
		}
	}
	if len(s.waiting) > 0 {
		empty := record{cells: make([]string, s.width), line: s.waiting[0]}
		s.waiting = s.waiting[1:]
		return empty, nil
	}
	rec := *s.held
	s.held, s.waiting = nil, nil
	return rec, nil
}

var totalCell = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum|mean|average):?\s*$`)

func (s *textSource) next(rows int) (Batch, error) {
	cells := make([]string, 0, rows*s.width)
	lines := make([]int, 0, rows)
	start := s.records.bytes
	for len(lines) < rows && s.records.bytes-start < maxLineBytes {
		rec, err := s.row(cells)
		if errors.Is(err, io.EOF) {
			if at := slices.IndexFunc(s.last.cells, totalCell.MatchString); at >= 0 {
				const format = "line %d is labelled %q, and looks like a summary of the others; remove it, or label it otherwise"
				return Batch{}, fmt.Errorf(format, s.last.line, s.last.cells[at])
			}
			break
		}
		if err != nil {
			return Batch{}, err
		}
		if len(rec.cells) < s.width || slices.ContainsFunc(rec.cells[s.width:], filled) {
			const format = "line %d has %d fields where the table has %d; mend or remove the line, or name the --delimiter"
			return Batch{}, fmt.Errorf(format, rec.line, len(rec.cells), s.width)
		}
		cells = append(cells, rec.cells[:s.width]...)
		lines = append(lines, rec.line)
		s.last = record{cells: cells[len(cells)-s.width:], line: rec.line}
	}

	const cellsPerTask = 4096
	values := sample.NewMatrix(len(lines), s.width)
	parallel.Ranges(len(cells), cellsPerTask, func(lo, hi int) {
		for at := lo; at < hi; at++ {
			values.Data[at] = s.style.parse(cells[at])
		}
	})
	return Batch{Values: values, lines: lines, text: func(row, column int) string { return cells[row*s.width+column] }}, nil
}

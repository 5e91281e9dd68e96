package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"brenier.example/brenier/sample"
)

// openXlsx reads a sheet as the text that it would be saved as, with every digit of its numbers. Titles, headers and units are then
// found as in any other table.
func openXlsx(in input, whole *io.SectionReader, archive *zip.Reader) (source, error) {
	var inflated int64
	for _, file := range archive.File {
		inflated += inflatedSize(file)
		if inflatesTooFar(whole.Size(), inflated) {
			return nil, errInflates
		}
	}
	limit := max(inflationGrace, maxInflation*whole.Size())
	book, err := excelize.OpenReader(whole, excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	defer book.Close()
	var sheets []string
	for _, name := range book.GetSheetList() {
		visible, _ := book.GetSheetVisible(name)
		if (visible || name == in.member) && len(shownRows(book, name)) > 0 {
			sheets = append(sheets, name)
		}
	}
	chosen, err := chooseMember(sheets, in.member)
	if err != nil {
		return nil, err
	}
	rows, err := book.GetRows(sheets[chosen], excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	spellOut(book, rows, shownRows(book, sheets[chosen]))

	width := 0
	margin := math.MaxInt // the number of empty columns on the left
	for _, row := range rows {
		width = max(width, len(row))
		for k := 0; k < min(len(row), margin); k++ {
			if filled(row[k]) {
				margin = k
			}
		}
	}
	if inflatesTooFar(whole.Size(), int64(len(rows))*int64(width)) {
		return nil, errInflates
	}
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	cells := make([]string, width)
	for _, row := range rows {
		copy(cells, row)
		clear(cells[len(row):])
		if width-margin == 1 && cells[margin] == "" && text.Len() > 0 { // a blank line would vanish
			cells[margin] = "NaN"
		}
		_ = out.Write(cells[min(margin, width):]) // a buffer takes everything
		out.Flush()
	}
	in.Reader = bufio.NewReader(&text)
	in.options.Delimiter = ','
	in.options.storedNumbers = true
	return openText(in)
}

// shownRows returns the first rows of a sheet as a spreadsheet shows them, or nil if they are empty.
func shownRows(book *excelize.File, sheet string) [][]string {
	const mostFilled = 50
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil
	}
	defer rows.Close()
	var shown [][]string
	count := 0
	for count < mostFilled && rows.Next() {
		cells, _ := rows.Columns() // reading the whole sheet will meet the same error
		shown = append(shown, cells)
		if len(cells) > 0 {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	return shown
}

var shownAsDate = regexp.MustCompile(`\d[-/:]\d|\d\.\d+\.\d|(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`)

// spellOut rewrites the dates and truth values, which a sheet stores as numbers, in the columns whose first cells show them.
func spellOut(book *excelize.File, rows, shown [][]string) {
	properties, _ := book.GetWorkbookProps()
	from1904 := properties.Date1904 != nil && *properties.Date1904
	type conversion struct {
		firstRow int
		spell    func(float64) string
	}
	conversions := map[int]conversion{}
	for i, row := range shown[:min(len(shown), len(rows))] {
		for k, cell := range row[:min(len(row), len(rows[i]))] {
			_, known := conversions[k]
			switch {
			case known || cell == rows[i][k] || !finite(pointStyle.parse(rows[i][k])):
			case cell == "TRUE" || cell == "FALSE":
				conversions[k] = conversion{i, func(v float64) string { return strings.ToUpper(strconv.FormatBool(v != 0)) }}
			case shownAsDate.MatchString(cell):
				conversions[k] = conversion{i, func(v float64) string { return spellDate(v, from1904) }}
			}
		}
	}
	showsNumber := func(i, k int) bool {
		if k >= min(len(shown[i]), len(rows[i])) || !finite(pointStyle.parse(rows[i][k])) {
			return false
		}
		return numberCell.MatchString(shown[i][k]) && !shownAsDate.MatchString(shown[i][k])
	}
	for k, c := range conversions {
		// A date in a title says nothing of the numbers under it.
		end := len(rows)
		for i := c.firstRow; i < min(len(shown), len(rows)); i++ {
			if showsNumber(i, k) {
				end = i
				break
			}
		}
		for _, row := range rows[c.firstRow:end] {
			if k < len(row) && finite(pointStyle.parse(row[k])) {
				row[k] = c.spell(pointStyle.parse(row[k]))
			}
		}
	}
}

func spellDate(serial float64, from1904 bool) string {
	moment, err := excelize.ExcelDateToTime(serial, from1904)
	switch {
	case err != nil:
		return string(appendNumber(nil, serial))
	case serial < 1:
		return moment.Format(time.TimeOnly)
	case serial == math.Trunc(serial):
		return moment.Format(time.DateOnly)
	}
	return moment.Format(time.DateTime)
}

// xlsxSink writes one sheet. Text is written as text, and so is never a formula.
type xlsxSink struct {
	w     io.Writer
	book  *excelize.File
	sheet *excelize.StreamWriter
	slots []int
	rows  int
}

func newXlsxSink(w io.Writer, from *Reader, features []int) (s *xlsxSink, err error) {
	s = &xlsxSink{w: w, book: excelize.NewFile(), slots: from.slots(features)}
	if len(s.slots) > excelize.MaxColumns {
		return nil, errSheetFull
	}
	if s.sheet, err = s.book.NewStreamWriter(s.book.GetSheetName(0)); err != nil {
		return nil, err
	}
	for _, row := range from.headingRows() {
		cells := make([]any, len(row))
		for k, cell := range row {
			cells[k] = cell
		}
		if err := s.writeRow(cells); err != nil {
			return nil, err
		}
	}
	return s, nil
}

var errSheetFull = errors.New("a sheet holds 1,048,576 rows of 16,384 columns; write .csv or .parquet")

func (s *xlsxSink) writeRow(cells []any) error {
	s.rows++
	if s.rows > excelize.TotalRows {
		return errSheetFull
	}
	return s.sheet.SetRow("A"+strconv.Itoa(s.rows), cells)
}

func (s *xlsxSink) write(b *Batch, rows []int, points sample.Matrix) error {
	cells := make([]any, len(s.slots))
	for at, i := range rows {
		for k, slot := range s.slots {
			switch {
			case slot < 0:
				cells[k] = sheetCell(b.Text(i, k), b.Values.Row(i)[k])
			case finite(points.Row(at)[slot]):
				cells[k] = points.Row(at)[slot]
			default:
				cells[k] = nil
			}
		}
		if err := s.writeRow(cells); err != nil {
			return err
		}
	}
	return nil
}

// sheetCell keeps as text a code whose zeros or last digits a number would lose.
func sheetCell(text string, v float64) any {
	const exactDigits = 15
	isCode := classify(text) == cellWhole && (len(text) > exactDigits || len(text) > 1 && text[0] == '0')
	switch {
	case text == "":
		return nil
	case finite(v) && !isCode:
		return v
	}
	return text
}

func (s *xlsxSink) finish() error {
	if err := s.sheet.Flush(); err != nil {
		return err
	}
	return s.book.Write(s.w)
}

// Close removes the library's own temporary files.
func (s *xlsxSink) Close() error { return s.book.Close() }

package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// dialect is how a text table is written. It is worked out from the table's first lines.
type dialect struct {
	delimiter, decimal rune
	width              int
	fields             []Column
	header             []string // as written, or nil
	positional         bool     // the header only numbers the columns, as pandas does for an array
	skip               int      // records before the first row of data
}

// recordReader splits text into records.
type recordReader struct {
	*csv.Reader
	blanks bool
}

func newRecordReader(r io.Reader, delimiter rune) recordReader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return recordReader{reader, delimiter == ' '}
}

// next returns the next record that is not blank.
// next skips the records that have nothing in them.
func (r recordReader) next() ([]string, error) {
	for {
		if record, empty, err := r.nextRow(); !empty {
			return record, err
		}
	}
}

// nextRow skips only blank lines. A line of nothing but delimiters is a row, and is reported as empty.
func (r recordReader) nextRow() (record []string, empty bool, err error) {
	for {
		record, err := r.Read()
		if last := len(record) - 1; r.blanks && last > 0 && record[last] == "" {
			record = record[:last]
		}
		// A lone pair of quotes is how a missing value is written in a table of one column.
		if err != nil || slices.ContainsFunc(record, filled) || len(record) == 1 && record[0] == "" && r.quoted() {
			return record, false, err
		}
		if len(record) > 1 && !r.blanks {
			return record, true, nil
		}
	}
}

func (r recordReader) quoted() bool {
	_, column := r.FieldPos(0)
	return column == 1
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

// reading is the start of a table under one guess of its delimiter.
type reading struct {
	delimiter rune
	records   [][]string
	width     int
	// tallies counts each column's cells by kind, over the rows of the usual width.
	tallies [][4]int
	err     error
}

func read(head []byte, delimiter rune) reading {
	const mostRecords, mostCells = 1000, 20_000
	g, reader, widths := reading{delimiter: delimiter}, newRecordReader(bytes.NewReader(head), delimiter), map[int]int{}
	for len(g.records) < mostRecords && (len(g.records) < 20 || len(g.records)*g.width < mostCells) {
		record, err := reader.next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				g.err = err
			}
			break
		}
		g.records = append(g.records, record)
		if widths[len(record)]++; widths[len(record)] >= widths[g.width] {
			g.width = len(record)
		}
	}
	g.tallies = make([][4]int, min(g.width, MaxColumns))
	for i, record := range g.records {
		// In a short table, a header and a title would outvote the data.
		if len(record) == len(g.tallies) && i >= min(len(g.records)/2, 4) {
			for k, cell := range record {
				g.tallies[k][classify(cell)]++
			}
		}
	}
	return g
}

func (g reading) numeric(column int) bool {
	t := g.tallies[column]
	return t[cellWhole]+t[cellFraction] > 0 && t[cellWhole]+t[cellFraction] >= t[cellText]
}

func (g reading) plausible() bool {
	for k := range g.tallies {
		if g.width > MaxColumns || g.width > 1 && g.numeric(k) {
			return true
		}
	}
	return false
}

func detectDialect(head []byte, options Options) (dialect, error) {
	g := guessDelimiter(head, options.Delimiter)
	switch {
	case g.width > MaxColumns:
		return dialect{}, errTooWide
	case len(g.records) == 0 && g.err == nil:
		return dialect{}, errors.New("the file is empty")
	}
	d := dialect{delimiter: g.delimiter, decimal: options.Decimal, width: g.width}
	g.findHeader(&d, options.Header)
	if d.skip == len(g.records) && g.err != nil {
		return d, quoteError(g.err)
	}
	if options.Delimiter == 0 && g.splitsDecimals(d) {
		return d, errors.New("its lines could be two whole numbers, or one number with a decimal comma; say --delimiter , for the first or --delimiter ';' for the second")
	}
	d.fields = g.describe(d)
	var err error
	if d.decimal == 0 {
		d.decimal, err = g.findDecimal(d)
	}
	return d, err
}

func guessDelimiter(head []byte, given rune) reading {
	if given != 0 {
		return read(head, given)
	}
	// Commas come late because they also occur inside numbers.
	for _, delimiter := range "\t;|, " {
		if bytes.ContainsRune(head, delimiter) {
			if g := read(head, delimiter); g.plausible() {
				return g
			}
		}
	}
	return read(head, ',')
}

// findHeader finds the first row of data. The record before it is the header if it is as wide; any others are titles.
func (g reading) findHeader(d *dialect, given *bool) {
	d.skip = slices.IndexFunc(g.records, g.isData)
	if d.skip < 0 {
		d.skip = min(1, len(g.records))
	}
	if d.skip < len(g.records) {
		counts := g.countsColumns(g.records[d.skip])
		if given == nil && d.skip == 0 && counts || given != nil && *given && (d.skip == 0 || len(g.records[d.skip-1]) != g.width) {
			d.skip++
			d.positional = counts && slices.Contains(g.records[d.skip-1][:min(2, g.width)], "0")
		}
	}
	if d.skip == 0 || given != nil && !*given {
		return
	}
	header := slices.Clone(g.records[d.skip-1])
	if header[0] = strings.TrimPrefix(header[0], "# "); header[0] == "#" && len(header) == g.width+1 { // NumPy comments its header out
		header = header[1:]
	}
	if len(header) == g.width-1 && len(header) > 1 && g.tallies[0][cellFraction] == 0 { // R gives row labels no name
		header = slices.Insert(header, 0, "")
	}
	if len(header) == g.width-1 && g.tallies[g.width-1] == [4]int{cellMissing: g.tallies[g.width-1][cellMissing]} { // rows end in a delimiter
		header = append(header, "")
	}
	for len(header) > g.width && !filled(header[len(header)-1]) {
		header = header[:len(header)-1]
	}
	if len(header) == g.width && (g.width == 1 || slices.ContainsFunc(header[1:], filled)) {
		d.header = header
	} else if len(header) > 1 && slices.ContainsFunc(header[1:], filled) && d.skip == 1 && g.delimiter != ' ' && len(header) != g.width {
		d.header, d.width = header, len(header) // the first row will be reported as too short or too long
	}
}

func (g reading) isData(record []string) bool {
	var kinds [4]int
	for k, cell := range record {
		if filled(cell) && (len(record) != g.width || g.numeric(k)) {
			kinds[classify(cell)]++
		}
	}
	if len(record) != g.width {
		return kinds[cellText] == 0 && kinds[cellWhole]+kinds[cellFraction] > 0
	}
	// A row of numbers with one slip in it must give an error, not be taken for names.
	return kinds[cellText] == 0 && kinds != [4]int{} || kinds[cellFraction] >= max(1, kinds[cellText])
}

// countsColumns recognises a header of rising whole numbers (positions, years, wavelengths) above columns of fractions.
func (g reading) countsColumns(record []string) bool {
	if len(record) != g.width {
		return false
	}
	var names []float64
	fractions := true
	for k, cell := range record {
		if g.numeric(k) && (k > 0 || filled(cell)) {
			if classify(cell) != cellWhole || len(names) > 0 && parseNumber(cell, '.') <= names[len(names)-1] {
				return false
			}
			names, fractions = append(names, parseNumber(cell, '.')), fractions && g.tallies[k][cellWhole] == 0
		}
	}
	positions := len(names) > 0 && names[0] == 0 && names[len(names)-1] == float64(len(names)-1)
	return positions && !filled(record[0]) || fractions && (len(names) > 2 || positions && len(names) == 2)
}

// splitsDecimals reports a single column of decimal commas that the comma would cut in two.
func (g reading) splitsDecimals(d dialect) bool {
	if g.delimiter != ',' || g.width != 2 || d.header != nil || d.skip == len(g.records) {
		return false
	}
	suspect := d.skip > 0
	for _, record := range g.records[d.skip:] {
		if len(record) == 2 && !commaDecimal.MatchString(record[0]+","+record[1]) {
			return false
		}
		suspect = suspect || len(record) == 2 && (len(record[1]) > 1 && record[1][0] == '0' || record[0] == "-0")
	}
	return suspect
}

func (g reading) describe(d dialect) []Column {
	columns := make([]Column, d.width)
	for k := range min(d.width, g.width) {
		c, t := &columns[k], g.tallies[k]
		if d.header != nil {
			c.Name = strings.TrimSpace(d.header[k])
		}
		// A named column that starts with only missing values is kept, so that it gives an error and is not lost.
		c.Numeric = g.numeric(k) || c.Name != "" && (t[cellText] == 0 || d.skip == len(g.records))
		c.whole = t[cellFraction] == 0
		unnamedLabels := d.header != nil && c.Name == "" && k == 0
		if unnamedLabels || t[cellFraction] == 0 && (indexName.MatchString(c.Name) || g.holdsCompactDates(d, k)) {
			c.Numeric = false
		}
	}
	return columns
}

func (g reading) holdsCompactDates(d dialect, column int) bool {
	return d.skip < len(g.records) && !slices.ContainsFunc(g.records[d.skip:], func(record []string) bool {
		return len(record) == g.width && !compactDate.MatchString(record[column])
	})
}

func (g reading) findDecimal(d dialect) (rune, error) {
	commas, points, sure, example := 0, 0, g.delimiter == ';', ""
	for _, record := range g.records[d.skip:] {
		for k, cell := range record[:min(len(record), d.width)] {
			switch cell = strings.TrimSpace(cell); {
			case !d.fields[k].Numeric:
			case strings.Contains(cell, ",") && commaDecimal.MatchString(cell):
				commas, sure, example = commas+1, sure || !commaThousands.MatchString(cell), cmp.Or(example, cell)
			case points < len(g.records) && pointDecimal.MatchString(cell):
				points++
			}
		}
	}
	if commas <= points {
		return '.', nil
	}
	if !sure {
		return 0, fmt.Errorf("the comma in %q could be a decimal mark or a thousands separator; say --decimal , or save the file without separators", example)
	}
	return ',', nil
}

func quoteError(err error) error {
	if fault := new(csv.ParseError); errors.As(err, &fault) {
		return fmt.Errorf("line %d has a stray or unclosed quote; put the whole cell in quotes, and double those inside it", fault.StartLine)
	}
	return err
}

package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// dialect is how a text table is written. It is worked out from the table's first lines.
type dialect struct {
	delimiter byte
	style     numberStyle
	width     int
	fields    []Column
	heading
}

// reading is the start of a table under one guess of its delimiter.
type reading struct {
	delimiter byte
	records   []record
	// width is that of most records, and irregular counts the others.
	width, irregular int
	// tallies counts each column's cells by kind, over the rows of the usual width, and digits the characters in those that are numbers.
	tallies [][cellKinds]int
	digits  int
	err     error
}

func read(head string, delimiter byte) reading {
	g := reading{delimiter: delimiter}
	reader := records{delimiter: delimiter, text: head}
	widths := map[int]int{}
	for len(g.records) < FirstRows(g.width) {
		rec, err := reader.nextFilled()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				g.err = err
			}
			break
		}
		g.records = append(g.records, rec)
		widths[len(rec.cells)]++
		if widths[len(rec.cells)] >= widths[g.width] {
			g.width = len(rec.cells)
		}
	}
	g.irregular = len(g.records) - widths[g.width]
	g.tallies = make([][cellKinds]int, min(g.width, maxColumns))
	// In a short table, a header and a title would outvote the data.
	const mostPassedOver = 4
	for _, rec := range g.records[min(len(g.records)/2, mostPassedOver):] {
		for k := 0; len(rec.cells) == len(g.tallies) && k < g.width; k++ {
			kind := classify(rec.cells[k])
			g.tallies[k][kind]++
			if kind == cellWhole || kind == cellFraction {
				g.digits += len(strings.Trim(rec.cells[k], ", \t"))
			}
		}
	}
	return g
}

func (g reading) numeric(column int) bool {
	numbers := g.tallies[column][cellWhole] + g.tallies[column][cellFraction]
	return numbers > 0 && numbers >= g.tallies[column][cellText]
}

func (g reading) plausible() bool {
	for k := range g.tallies {
		if g.width > maxColumns || g.width > 1 && g.numeric(k) {
			return true
		}
	}
	return false
}

// guessDelimiter prefers the reading whose records agree best in their widths, and then the one that finds most of the numbers.
// A character inside a text cell fails one or the other. Commas and blanks come last, because they also occur inside numbers.
func guessDelimiter(head string, given byte) reading {
	if given != 0 {
		return read(head, given)
	}
	var readings []reading
	for _, delimiter := range []byte("\t;|, ") {
		if strings.IndexByte(head, delimiter) < 0 || delimiter == ' ' && readings != nil {
			continue
		}
		if g := read(head, delimiter); g.plausible() {
			readings = append(readings, g)
		}
	}
	if readings == nil {
		return read(head, ',')
	}
	return slices.MinFunc(readings, func(a, b reading) int {
		return cmp.Or(a.misfits()-b.misfits(), b.digits*len(a.records)-a.digits*len(b.records))
	})
}

// misfits counts the records of the wrong width, but for a header that R has written without a name for its row labels.
func (g reading) misfits() int {
	if g.width > 2 && len(g.records[0].cells) == g.width-1 {
		return g.irregular - 1
	}
	return g.irregular
}

func detectDialect(head string, options Options) (d dialect, err error) {
	g := guessDelimiter(head, options.Delimiter)
	switch {
	case g.width > maxColumns:
		return d, errTooWide
	case len(g.records) == 0 && g.err == nil:
		return d, errors.New("the file is empty")
	}
	d = dialect{delimiter: g.delimiter, width: g.width}
	if d.heading, err = g.findHeading(options.Header); err != nil {
		return d, err
	}
	if d.header != nil {
		d.width = len(d.header) // if that is not the rows' width, the first of them will be reported
	}
	if d.skip == len(g.records) && g.err != nil {
		return d, g.err
	}
	if options.Delimiter == 0 && g.splitsDecimals(d) {
		return d, errors.New("its lines could be two whole numbers, or one number with a decimal comma; " +
			"say --delimiter , for the first or --delimiter ';' for the second")
	}
	switch {
	case options.Decimal != 0:
		d.style = numberStyle{decimal: options.Decimal, sure: true}
	case options.storedNumbers:
		d.style = pointStyle
	default:
		d.style, err = g.findStyle(d)
	}
	d.fields = g.describe(d)
	return d, err
}

// splitsDecimals reports a single column of decimal commas that the comma would cut in two.
func (g reading) splitsDecimals(d dialect) bool {
	twoNames := d.header != nil && len(g.records[d.skip-1].cells) > 1
	if g.delimiter != ',' || g.width != 2 || twoNames || d.skip == len(g.records) {
		return false
	}
	suspect := d.skip > 0
	for _, rec := range g.records[d.skip:] {
		if len(rec.cells) != 2 {
			continue
		}
		before, after := rec.cells[0], rec.cells[1]
		if rec.quoted || !commaDecimal.MatchString(before+","+after) {
			return false
		}
		suspect = suspect || len(after) > 1 && after[0] == '0' || before == "-0"
	}
	return suspect
}

// cellsOf returns a column's cells in the rows of data.
func (g reading) cellsOf(column int, d dialect) (cells []string) {
	for _, rec := range g.records[d.skip:] {
		if len(rec.cells) == g.width {
			cells = append(cells, strings.TrimSpace(rec.cells[column]))
		}
	}
	return cells
}

func (g reading) describe(d dialect) []Column {
	columns := make([]Column, d.width)
	for k := range min(d.width, g.width) {
		name := ""
		if d.header != nil {
			name = strings.TrimSpace(d.header[k])
		}
		var values []float64
		text := false
		for _, cell := range g.cellsOf(k, d) {
			v := d.style.parse(cell)
			if math.IsNaN(v) && classify(cell) != cellMissing {
				text = true
				v = 0.5 // it is neither missing nor whole, and will give an error if it is read as a number
			}
			values = append(values, v)
		}
		columns[k] = NumberColumn(name, values)
		columns[k].whole = g.tallies[k][cellFraction] == 0
		unnamedLabels := d.header != nil && name == "" && k == 0
		textLabels := text && columns[k].whole && indexName.MatchString(name)
		if unnamedLabels || textLabels || text && !g.numeric(k) {
			columns[k].Numeric = false
		}
	}
	return columns
}

// findStyle takes the decimal mark from the numbers that can be read only one way.
func (g reading) findStyle(d dialect) (numberStyle, error) {
	points, commas := numberStyle{decimal: '.', sure: true}, numberStyle{decimal: ',', sure: true}
	var forPoints, forCommas int
	var withPoint, withComma string // examples that can be read both ways
	pointBesideWhole := false
	for k := range g.width {
		if !g.numeric(k) {
			continue
		}
		for _, cell := range g.cellsOf(k, d) {
			if !strings.ContainsAny(cell, ".,") {
				continue
			}
			asPoint, asComma := finite(points.parse(cell)), finite(commas.parse(cell))
			switch {
			case asPoint && asComma && strings.Contains(cell, ","):
				withComma = cmp.Or(withComma, cell)
			case asPoint && asComma:
				withPoint = cmp.Or(withPoint, cell)
				pointBesideWhole = pointBesideWhole || g.tallies[k][cellWhole] > 0
			case asPoint:
				forPoints++
			case asComma:
				forCommas++
			}
		}
	}
	// Semicolons part the cells where commas are decimal marks, and points are then thousands separators.
	continental := g.delimiter == ';'
	const ambiguous = "the mark in %q could be a decimal one or a thousands separator; say --decimal . or --decimal , for this file"
	switch {
	case forCommas > forPoints:
		return commas, nil
	case forPoints > 0:
		return points, nil
	case withPoint != "" && (continental || pointBesideWhole && g.delimiter == '\t'):
		return points, fmt.Errorf(ambiguous, withPoint)
	case withComma != "" && continental:
		return numberStyle{decimal: ','}, nil
	case withComma != "":
		return points, fmt.Errorf(ambiguous, withComma)
	}
	return numberStyle{decimal: '.', wary: continental}, nil
}

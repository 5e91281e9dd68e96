package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

// heading is what stands above a text table's rows of data.
type heading struct {
	// header and units are as written, or nil.
	header, units []string
	// positional reports that the header only numbers the columns, as pandas does for an array.
	positional bool
	// skip counts the records before the first row of data.
	skip int
}

// ErrHeaderOrRow reports a first line that only the user can place.
var ErrHeaderOrRow = errors.New("its first line counts from 0, so it could be the header that pandas gives an array, or a row; " +
	"say --header yes or --header no")

// findHeading finds the first row of data. The record before it is the header if it is as wide, or else the units under the header.
// Any others are titles.
func (g reading) findHeading(given *bool) (h heading, err error) {
	h.skip = g.firstData()
	if h.skip < len(g.records) {
		first := g.records[h.skip].cells
		lacksHeader := h.skip == 0 || len(g.records[h.skip-1].cells) != g.width
		numbered := g.namesByNumber(first)
		switch {
		case given != nil && *given && lacksHeader, given == nil && h.skip == 0 && numbered:
			h.skip++
			h.positional = countsFromZero(first)
		case given == nil && h.skip == 0 && g.mayBePandasHeader(first):
			return h, ErrHeaderOrRow
		}
	}
	if h.skip == 0 || given != nil && !*given {
		return h, nil
	}

	above := g.records[h.skip-1]
	if h.skip > 1 && g.isUnits(g.records[h.skip-2], above) {
		h.units = above.cells
		above = g.records[h.skip-2]
	}
	header := g.widen(above.cells, h.skip)
	named := len(header) > 1 && slices.ContainsFunc(header[1:], filled)
	fits := len(header) == g.width && (g.width == 1 || named)
	if fits || named && h.skip == 1 && g.delimiter != ' ' {
		h.header = header
	}
	return h, nil
}

// firstData returns the number of the first record of data. Right under a header, that may have nothing but a label.
func (g reading) firstData() int {
	first := slices.IndexFunc(g.records, func(rec record) bool { return g.isData(rec.cells) })
	if first < 0 {
		return min(1, len(g.records))
	}
	start := first
	for start > 0 && g.countNamed(g.records[start-1].cells) == 0 && len(g.records[start-1].cells) == g.width {
		start--
	}
	if start > 0 && g.countNamed(g.records[start-1].cells) == g.countNamed(slices.Repeat([]string{"name"}, g.width)) {
		return start
	}
	return first
}

// countNamed counts the numeric columns in which a record of the usual width has something.
func (g reading) countNamed(cells []string) (count int) {
	for k := 0; len(cells) == g.width && k < g.width; k++ {
		if g.numeric(k) && filled(cells[k]) {
			count++
		}
	}
	return count
}

func (g reading) isData(cells []string) bool {
	var kinds [cellKinds]int
	for k, cell := range cells {
		if filled(cell) && (len(cells) != g.width || g.numeric(k)) {
			kinds[classify(cell)]++
		}
	}
	if len(cells) != g.width {
		return kinds[cellText] == 0 && kinds[cellWhole]+kinds[cellFraction] > 0
	}
	// A row of numbers with one slip in it must give an error, not be taken for names.
	return kinds[cellText] == 0 && kinds != [cellKinds]int{} || kinds[cellFraction] >= max(1, kinds[cellText])
}

// widen gives a header the cells that some programs leave out, and takes away those that they add.
func (g reading) widen(cells []string, firstData int) []string {
	header := slices.Clone(cells)
	header[0] = strings.TrimPrefix(header[0], "# ") // NumPy comments its header out
	if header[0] == "#" && len(header) == g.width+1 {
		header = header[1:]
	}
	if len(header) == g.width-1 && firstData < len(g.records) {
		last := g.tallies[g.width-1]
		// R gives row labels no name. Above a single column, only their quotes or their count tell that name from a title.
		row := g.records[firstData]
		rowLabels := g.tallies[0][cellFraction] == 0 && (len(header) > 1 || row.quoted || g.countsRows(firstData))
		switch {
		case last == [cellKinds]int{cellMissing: last[cellMissing]} && !row.quoted: // the rows end in a delimiter
			header = append(header, "")
		case rowLabels:
			header = slices.Insert(header, 0, "")
		}
	}
	for len(header) > g.width && !filled(header[len(header)-1]) {
		header = header[:len(header)-1]
	}
	return header
}

func (g reading) countsRows(firstData int) bool {
	for i, rec := range g.records[firstData:] {
		if rec.cells[0] != strconv.Itoa(i+1) {
			return false
		}
	}
	return true
}

// unitCell matches what is in brackets, what has the signs of a unit, and the usual units that are plain words.
var unitCell = regexp.MustCompile(`^([\[(].*[\])]|\S{0,6}[°%‰µμ²³^/]\S{0,8}|-|1|(?i:deg ?[cf]?|degrees?|days?|years?|yr|counts?|units?|` +
	`[kcmun]?m|[kmun]?g|[mun]?s|sec|min|hr?|[hkm]?pa|m?bar|mmhg|[mud]?l|[km]?[vw]|k?j|k?hz|[kcf]|pp[mb]|usd|eur|a\.?u\.?)( .*-\d)?)$`)

// isUnits reports whether a record holds the units of the one right above it: it looks like units, or could not be names.
func (g reading) isUnits(upper, lower record) bool {
	if len(upper.cells) != g.width || len(lower.cells) != g.width || lower.line != upper.line+1 {
		return false
	}
	var names, units []string
	for k := range g.width {
		if g.numeric(k) && (k > 0 || filled(upper.cells[k])) {
			names = append(names, strings.TrimSpace(upper.cells[k]))
			units = append(units, strings.TrimSpace(lower.cells[k]))
		}
	}
	couldName := func(cells []string) bool { return !slices.Contains(cells, "") && sample.CheckDistinct(cells) == nil }
	others := slices.DeleteFunc(slices.Clone(units), unitCell.MatchString)
	return couldName(names) && (!couldName(units) || 2*len(others) <= len(units))
}

// countsFromZero reports whether cells are 0, 1, 2 and so on, after an empty one if the rows have labels.
func countsFromZero(cells []string) bool {
	if len(cells) > 1 && !filled(cells[0]) {
		cells = cells[1:]
	}
	for k, cell := range cells {
		if strings.TrimSpace(cell) != strconv.Itoa(k) {
			return false
		}
	}
	return true
}

// namesByNumber recognises a header of rising whole numbers (positions, years, wavelengths) above columns of fractions.
func (g reading) namesByNumber(cells []string) bool {
	if len(cells) != g.width {
		return false
	}
	var names []float64
	fractions := true
	for k, cell := range cells {
		if !g.numeric(k) || k == 0 && !filled(cell) {
			continue
		}
		name := pointStyle.parse(cell)
		if classify(cell) != cellWhole || len(names) > 0 && name <= names[len(names)-1] {
			return false
		}
		names = append(names, name)
		fractions = fractions && g.tallies[k][cellWhole] == 0
	}
	if countsFromZero(cells) {
		return !filled(cells[0]) || fractions && len(names) > 1
	}
	return fractions && len(names) > 2
}

// mayBePandasHeader rules that out where a column mixes 0 with 0.5, since pandas would write 0.0 there.
func (g reading) mayBePandasHeader(cells []string) bool {
	mixes := func(tally [cellKinds]int) bool { return tally[cellWhole] > 0 && tally[cellFraction] > 0 }
	return len(g.records) > 1 && len(cells) == g.width && countsFromZero(cells) && !slices.ContainsFunc(g.tallies, mixes)
}

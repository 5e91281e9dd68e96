package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

// Column describes one column.
type Column struct {
	// Name is empty in a file without names.
	Name string
	// Numeric marks a column that is a coordinate unless the user says otherwise. Text, dates and row labels are not.
	Numeric bool
	// Alias, unless empty, also finds the column. It is a channel's marker, or the list that the column is one place of.
	Alias string

	// whole marks a column that starts with only whole numbers, which may be codes such as 00123.
	whole bool
	// blank marks one that starts with only missing values.
	blank bool
}

// indexName matches the names that pandas, R and people give to row labels.
var indexName = regexp.MustCompile(`(?i)^(unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|index|id|\.\.\.1)$`)

// FirstRows returns how many rows of a table are looked at to describe its columns.
func FirstRows(columns int) int {
	const mostRows, fewestRows, mostCells = 1000, 20, 20_000
	return min(max(mostCells/max(columns, 1), fewestRows), mostRows)
}

// NumberColumn describes a column of numbers from its name and first values, of which the missing ones are NaN.
// It is the one rule for every format, and for Python's frames.
func NumberColumn(name string, first []float64) Column {
	c := Column{Name: name, whole: true, blank: len(first) > 0}
	dates := len(first) > 0
	for _, v := range first {
		if !math.IsNaN(v) {
			c.blank = false
			c.whole = c.whole && v == math.Trunc(v)
			dates = dates && isCompactDate(v)
		}
	}
	labelsRows := c.whole && (dates || indexName.MatchString(name))
	c.Numeric = !c.blank && !labelsRows
	return c
}

// isCompactDate recognises a date such as 20200131.
func isCompactDate(v float64) bool {
	const earliest, latest = 1800_00_00, 2200_00_00
	month, day := int(v)/100%100, int(v)%100
	return v > earliest && v < latest && month >= 1 && month <= 12 && day >= 1 && day <= 31
}

// Header is a table's columns. It chooses the coordinates among them.
type Header struct {
	// Name is the table as the user named it.
	Name    string
	Columns []Column
	// Named reports whether the columns have names to match by.
	Named bool

	names *sample.Names
}

func (h *Header) index() sample.Names {
	if h.names == nil {
		var names []string
		for k := 0; h.Named && k < len(h.Columns); k++ {
			names = append(names, h.Columns[k].Name)
		}
		h.names = new(sample.NewNames(names, len(h.Columns)))
	}
	return *h.names
}

// Find is [sample.Names.Find], and also knows the aliases.
func (h *Header) Find(word string) ([]int, error) {
	found, err := h.index().Find(word)
	if err != nil {
		return nil, fmt.Errorf("%s %w", h.Name, err)
	}
	if found != nil || word == "" {
		return found, nil
	}
	for k, c := range h.Columns {
		if strings.EqualFold(c.Alias, word) {
			found = append(found, k)
		}
	}
	return found, nil
}

// Features returns the columns that the words name or, if there are no words, every numeric column not excluded.
func (h *Header) Features(words []string, excluded ...int) ([]int, error) {
	var features []int
	for _, word := range words {
		found, err := h.Find(word)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no column %q; its columns are %s", h.Name, word, h.List(nil))
		}
		features = append(features, found...)
	}
	allBlank := !slices.ContainsFunc(h.Columns, func(c Column) bool { return !c.blank }) // the fault is then the missing values
	for k, c := range h.Columns {
		if words == nil && (c.Numeric || allBlank) && !slices.Contains(excluded, k) {
			features = append(features, k)
		}
	}
	if features == nil {
		return nil, fmt.Errorf("%s has no numeric column; each row should be one point, and --delimiter names an unusual separator", h.Name)
	}
	labels := make([]string, len(features))
	for place, k := range features {
		labels[place] = strings.Trim(h.label(k), `"`)
	}
	if err := sample.CheckDistinct(labels); err != nil {
		return nil, fmt.Errorf("%s %w", h.Name, err)
	}
	return features, nil
}

// FeaturesFor returns the columns for a map that takes dim, in its order. It matches the map's names if there are names on
// both sides. Words choose the columns in their place, and are put in the map's order if they are its names.
func (h *Header) FeaturesFor(names []string, dim int, words []string, excluded ...int) ([]int, error) {
	if names != nil && h.Named && words == nil {
		return h.named(names)
	}
	features, err := h.Features(words, excluded...)
	if err != nil {
		return nil, err
	}
	if len(features) != dim {
		return nil, fmt.Errorf("%s has %d numeric columns, but the model takes %d; choose them with --columns", h.Name, len(features), dim)
	}
	byName, _ := h.named(names) // other names leave the order as it was given
	if slices.Equal(slices.Sorted(slices.Values(byName)), slices.Sorted(slices.Values(features))) {
		return byName, nil
	}
	return features, nil
}

func (h *Header) named(names []string) ([]int, error) {
	features := make([]int, len(names))
	taken := make([]bool, len(h.Columns))
	for place, name := range names {
		k, err := h.index().Place(name)
		if err != nil {
			return nil, fmt.Errorf("%s %w", h.Name, err)
		}
		if k < 0 || taken[k] {
			const advice = "rename them, or list them in the model's order with --columns"
			return nil, fmt.Errorf("%s has no column %q, which the model needs; its columns are %s; %s", h.Name, name, h.List(nil), advice)
		}
		features[place] = k
		taken[k] = true
	}
	return features, nil
}

// Names returns the names of the given columns, or nil if the table has none.
func (h *Header) Names(columns []int) []string {
	var names []string
	for _, k := range columns {
		if h.Named {
			names = append(names, h.Columns[k].Name)
		}
	}
	return names
}

// List names, for a message, the first few columns that are not among the given ones.
func (h *Header) List(except []int) string {
	const most = 12
	var labels []string
	for k, place := range h.slots(except) {
		if place < 0 && (!h.Columns[k].blank || h.Columns[k].Name != "") {
			labels = append(labels, h.label(k))
		}
	}
	if len(labels) > most {
		labels = append(labels[:most], "…")
	}
	return strings.Join(labels, ", ")
}

// label names a column in a message.
func (h *Header) label(column int) string {
	if name := h.Columns[column].Name; name != "" {
		return strconv.Quote(name)
	}
	return strconv.Itoa(column + 1)
}

// slots gives each column its place among the features, or −1.
func (h *Header) slots(features []int) []int {
	places := slices.Repeat([]int{-1}, len(h.Columns))
	for place, k := range features {
		places[k] = place
	}
	return places
}

// numericColumns describes an array's columns, which are all coordinates.
func numericColumns(n int) []Column { return slices.Repeat([]Column{{Numeric: true}}, n) }

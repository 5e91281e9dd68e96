package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

var columnRange = regexp.MustCompile(`^(\d+)(?:-(\d+))?$`)

// Find returns the columns that a user's word stands for: a name, a position counted from 1, or a range of positions such as 2-5.
// It returns none if the table has no such column.
func (r *Reader) Find(word string) ([]int, error) {
	if r.byName == nil {
		r.byName = map[string][]int{}
		for k := 0; r.Named && k < len(r.Columns); k++ {
			name := strings.ToLower(r.Columns[k].Name)
			r.byName[name] = append(r.byName[name], k)
		}
	}
	found := slices.Clone(r.byName[strings.ToLower(word)])
	if len(found) > 1 { // case matters only where it tells columns apart
		found = slices.DeleteFunc(found, func(k int) bool { return r.Columns[k].Name != word })
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%s has two columns named %q; rename one", r.Name, word)
	}
	if bounds := columnRange.FindStringSubmatch(word); len(found) == 0 && bounds != nil {
		first, _ := strconv.Atoi(bounds[1])
		last, _ := strconv.Atoi(bounds[2])
		for k := first; first >= 1 && max(first, last) <= len(r.Columns) && k <= max(first, last); k++ {
			found = append(found, k-1)
		}
	}
	return found, nil
}

// Features returns the columns that the words name or, if there are no words, every numeric column not excluded.
func (r *Reader) Features(words []string, excluded ...int) ([]int, error) {
	var features []int
	for _, word := range words {
		found, err := r.Find(word)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no column %q; its columns are %s", r.Name, word, r.List(nil))
		}
		features = append(features, found...)
	}
	for k, c := range r.Columns {
		if words == nil && c.Numeric && !slices.Contains(excluded, k) {
			features = append(features, k)
		}
	}
	if features == nil {
		return nil, fmt.Errorf("%s has no numeric column; each row should be one point, and --delimiter names an unusual separator", r.Name)
	}
	seen := map[string]bool{}
	for _, k := range features {
		if seen[r.label(k)] {
			return nil, fmt.Errorf("%s has the column %s twice among the features; rename one, or choose with --columns", r.Name, r.label(k))
		}
		seen[r.label(k)] = true
	}
	return features, nil
}

// Names returns the names of the given columns, or nil if the table has none.
func (r *Reader) Names(columns []int) []string {
	var names []string
	for _, k := range columns {
		if r.Named {
			names = append(names, r.Columns[k].Name)
		}
	}
	return names
}

// List names, for a message, the first few columns that are not among the given ones.
func (r *Reader) List(except []int) string {
	const most = 12
	var labels []string
	for k, place := range slots(r, except) {
		if place < 0 {
			labels = append(labels, r.label(k))
		}
	}
	if len(labels) > most {
		labels = append(labels[:most], "…")
	}
	return strings.Join(labels, ", ")
}

// Extract returns the given columns of a batch, and the rows that they come from.
// A cell that is not a finite number is an error; with dropMissing, the row of a missing one is left out.
func (r *Reader) Extract(b *Batch, columns []int, dropMissing bool) (points sample.Matrix, rows []int, err error) {
	rows = make([]int, 0, b.Values.Rows)
	// A sum is finite only if every term is, and then a table of nothing but coordinates needs no copy.
	if sum := floats.Sum(b.Values.Data); !math.IsNaN(sum-sum) && isEvery(columns, b.Values.Cols) {
		for i := range b.Values.Rows {
			rows = append(rows, i)
		}
		return b.Values, rows, nil
	}
	points = sample.NewMatrix(b.Values.Rows, len(columns))
	for i := range b.Values.Rows {
		from, to, complete := b.Values.Row(i), points.Row(len(rows)), true
		for place, k := range columns {
			if to[place] = from[k]; math.IsNaN(from[k] - from[k]) {
				if complete = false; !dropMissing || math.IsNaN(from[k]) && classify(b.Text(i, k)) != cellMissing {
					return points, nil, r.badCell(b, i, k)
				}
			}
		}
		if complete {
			rows = append(rows, i)
		}
	}
	return points.Slice(0, len(rows)), rows, nil
}

// Points is [Reader.Extract] with a row for every row of the batch. If gaps are allowed, a row that has one is all NaN.
func (r *Reader) Points(b *Batch, columns []int, allowGaps bool) (sample.Matrix, error) {
	complete, rows, err := r.Extract(b, columns, allowGaps)
	if err != nil || len(rows) == b.Values.Rows {
		return complete, err
	}
	points := sample.NewMatrix(b.Values.Rows, len(columns))
	floats.AddConst(math.NaN(), points.Data)
	points.Put(rows, complete)
	return points, nil
}

// isEvery reports whether columns are all of a table's, in their order.
func isEvery(columns []int, count int) bool {
	for place, k := range columns {
		if k != place {
			return false
		}
	}
	return len(columns) == count
}

func (r *Reader) badCell(b *Batch, row, column int) error {
	place := fmt.Sprintf("%s: row %d", r.Name, b.First+row+1)
	if b.lines != nil {
		place += fmt.Sprintf(" (line %d)", b.lines[row])
	}
	place += ", column " + r.label(column)
	const remedy = "fill it in, or leave such rows out with --drop-missing"
	switch text, v := b.Text(row, column), b.Values.Row(row)[column]; {
	case math.IsInf(v, 0):
		return fmt.Errorf("%s is infinite; %s", place, remedy)
	case !filled(text) && b.lines != nil:
		return fmt.Errorf("%s is empty; %s", place, remedy)
	case classify(text) == cellMissing:
		return fmt.Errorf("%s is missing (NaN); %s", place, remedy)
	default:
		return fmt.Errorf("%s holds %.40q, which is not a plain number with this file's decimal mark; remove units and thousands separators, or choose other --columns", place, text)
	}
}

// slots gives each column its place among the features, or −1.
func slots(from *Reader, features []int) []int {
	places := slices.Repeat([]int{-1}, len(from.Columns))
	for place, k := range features {
		places[k] = place
	}
	return places
}

package table

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Extract returns the given columns of a batch, and the rows that they come from.
// A cell that is not a finite number is an error; with dropMissing, the row of a missing one is left out.
func (r *Reader) Extract(b *Batch, columns []int, dropMissing bool) (points sample.Matrix, rows []int, err error) {
	rows = make([]int, 0, b.Values.Rows)
	// A sum is finite only if every term is, and then a table of nothing but coordinates needs no copy.
	if isEvery(columns, b.Values.Cols) && finite(floats.Sum(b.Values.Data)) {
		for i := range b.Values.Rows {
			rows = append(rows, i)
		}
		return b.Values, rows, nil
	}
	points = sample.NewMatrix(b.Values.Rows, len(columns))
	for i := range b.Values.Rows {
		from, to := b.Values.Row(i), points.Row(len(rows))
		complete := true
		for place, k := range columns {
			to[place] = from[k]
			if finite(from[k]) {
				continue
			}
			complete = false
			if !dropMissing || math.IsNaN(from[k]) && classify(b.Text(i, k)) != cellMissing {
				return points, nil, r.badCell(b, i, k)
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
	text := b.Text(row, column)
	switch {
	case math.IsInf(b.Values.Row(row)[column], 0):
		return fmt.Errorf("%s is infinite; %s", place, remedy)
	case !filled(text) && b.lines != nil:
		return fmt.Errorf("%s is empty; %s", place, remedy)
	case classify(text) == cellMissing:
		return fmt.Errorf("%s is missing (NaN); %s", place, remedy)
	case eitherWay.MatchString(text):
		return fmt.Errorf("%s holds %q, whose mark could be a decimal one or a thousands separator; say --decimal . or --decimal ,", place, text)
	default:
		const advice = "remove units and signs of currency, or choose other --columns"
		return fmt.Errorf("%s holds %.40q, which is not a plain number with this file's decimal mark; %s", place, text, advice)
	}
}

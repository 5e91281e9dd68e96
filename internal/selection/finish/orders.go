package finish

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// ordersOf finds the pairs of columns that every row of both samples keeps in order, where independent columns would not.
func ordersOf(inputs, outputs sample.Set) [][2]int {
	const mostColumns, mostRows = 2000, 2000
	d := outputs.Cols
	if d > mostColumns {
		return nil
	}
	// Among d² pairs, this many rows in order by chance would be a one in thousands.
	needed := 8 + 2*math.Log(float64(d))
	columns := make([]int, d)
	means := outputs.Mean()
	for k := range columns {
		columns[k] = k
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(means[a], means[b]) })

	step := 1 + outputs.Rows/mostRows
	sorted := make([][]float64, d)
	parallel.For(d, func(k int) {
		for i := 0; i < outputs.Rows; i += step {
			sorted[k] = append(sorted[k], outputs.Row(i)[k])
		}
		slices.Sort(sorted[k])
	})
	ending := make([][][2]int, d)
	parallel.For(d, func(at int) {
		upper := columns[at]
		for _, lower := range columns[:at] {
			if keeps(outputs.Matrix, lower, upper) && keeps(inputs.Matrix, lower, upper) &&
				chanceOver(sorted[lower], sorted[upper])*float64(outputs.Rows) >= needed {
				ending[at] = append(ending[at], [2]int{lower, upper})
			}
		}
	})
	return slices.Concat(ending...)
}

func keeps(points sample.Matrix, lower, upper int) bool {
	for at := 0; at < len(points.Data); at += points.Cols {
		if points.Data[at+lower] > points.Data[at+upper] {
			return false
		}
	}
	return true
}

// chanceOver returns the chance that one of the sorted values a exceeds one of the sorted values b.
func chanceOver(a, b []float64) float64 {
	under := make([]float64, len(a))
	for i, j := 0, 0; i < len(a); i++ {
		for j < len(b) && b[j] < a[i] {
			j++
		}
		under[i] = float64(j) / float64(len(b))
	}
	return floats.Sum(under) / float64(len(a))
}

// order mends a row that breaks an order. The highest ordered row under it and the lowest over it both keep every order,
// and so does their mean. Where a column has atoms or whole numbers, which a mean would spoil, the lower row is taken.
func (r *Rules) order(row, raised []float64) {
	if !slices.ContainsFunc(r.Orders, func(o [2]int) bool { return row[o[0]] > row[o[1]] }) {
		return
	}
	copy(raised, row)
	exact := false
	for _, o := range r.Orders {
		raised[o[1]] = max(raised[o[1]], raised[o[0]])
		for _, k := range o {
			exact = exact || r.Columns[k].Coarse || r.Columns[k].Whole
		}
	}
	for _, o := range slices.Backward(r.Orders) {
		row[o[0]] = min(row[o[0]], row[o[1]])
	}
	for k, c := range r.Columns {
		if !exact {
			row[k] = (row[k] + raised[k]) / 2
		}
		row[k] = min(max(row[k], c.Low), c.High)
	}
}

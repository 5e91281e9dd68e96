package prepare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// grossOutliers marks the rows beyond an empty shell: each is over ten times as far from the median as every other row,
// and together they hold at most 1% of the mass, or are a handful among many. A long tail has no such shell, and is kept.
// It returns nil if there are none.
func grossOutliers(s sample.Set) []bool {
	const fewestRows, shell, share, handful = 20, 10, 0.01, 5
	if s.Rows < fewestRows {
		return nil
	}
	centre, distances := median(s.Matrix), make([]float64, s.Rows)
	for i := range distances {
		square := 0.0
		for k, v := range s.Row(i) {
			square += (v - centre[k]) * (v - centre[k])
		}
		distances[i] = math.Sqrt(square)
	}
	if inner := floats.Max(distances) / shell; floats.Count(func(v float64) bool { return v >= inner }, distances) > s.Rows/2 {
		return nil
	}
	order := make([]int, s.Rows)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(distances[b], distances[a]) })
	total, beyond, count := floats.Sum(s.Weights), 0.0, 0
	for k, i := range order[:s.Rows/2] {
		beyond += s.Weights[i] / total
		if beyond > share && (k >= handful || beyond > 1.0/fewestRows+1e-9) {
			break
		}
		if next := distances[order[k+1]]; next > 0 && distances[i] > shell*next {
			count = k + 1
		}
	}
	if count == 0 {
		return nil
	}
	far := make([]bool, s.Rows)
	for _, i := range order[:count] {
		far[i] = true
	}
	return far
}

// median returns each column's median over a few hundred evenly spaced rows.
func median(m sample.Matrix) []float64 {
	centre, column := make([]float64, m.Cols), make([]float64, min(m.Rows, 255))
	for k := range centre {
		for i := range column {
			column[i] = m.Row(i * m.Rows / len(column))[k]
		}
		slices.Sort(column)
		centre[k] = column[len(column)/2]
	}
	return centre
}

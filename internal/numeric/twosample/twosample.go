// Package twosample measures how far two samples are from coming from one distribution.
package twosample

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

const (
	mostRows = 500
	// With the real labelling these make 80, so that the fourth largest is exceeded by chance one time in twenty.
	shuffles, floorRank = 79, 4
)

// Distance returns the maximum mean discrepancy (Gretton et al. 2012) between two samples whose columns have a mean variance near 1,
// and the level that it exceeds one time in twenty when their labels are shuffled. The kernel is exp(−2|a − b|²/d).
func Distance(a, b sample.Set, rng *rand.Rand) (distance, floor float64) {
	a, b = spreadAtoms(a.Thin(mostRows, rng)), spreadAtoms(b.Thin(mostRows, rng))
	n, d := a.Rows+b.Rows, a.Cols
	if min(a.Rows, b.Rows) < 2 {
		return 0, 0
	}
	points, weights := slices.Concat(a.Data, b.Data), slices.Concat(a.Weights, b.Weights)
	floats.Scale(math.Sqrt(4*math.Log2E/float64(d)), points)
	packed, bias := kernel.Pack[float32](n, d, points), kernel.NewBias[float32](n)
	for i := range n {
		bias[i] = -kernel.Dot(packed.Row(i), packed.Row(i)) / 2
	}
	labels := labellings(weights, a.Rows, rng)
	panels, products := kernel.NewPanels(packed), kernel.NewMat[float32](n, labels.Cols)
	parallel.Ranges(n, 4*kernel.TileRows, func(lo, hi int) {
		tile := kernel.Borrow[float32](hi-lo, n)
		defer tile.Release()
		panels.Dots(tile.Mat, packed.Slice(lo, hi), bias)
		for i := range tile.Rows {
			kernel.Exp2(tile.Row(i), tile.Row(i), max(-bias[lo+i], kernel.Max(tile.Row(i))))
		}
		kernel.Mul(products.Slice(lo, hi), tile.Mat, labels, nil)
	})
	squares := make([]float32, kernel.Padded[float32](labels.Cols))
	for i := range n {
		kernel.MultiplyAdd(squares, products.Row(i), labels.Row(i), squares)
	}
	slices.Sort(squares[1:labels.Cols])
	root := func(square float32) float64 { return math.Sqrt(max(0, float64(square))) }
	return root(squares[0]), root(squares[labels.Cols-floorRank])
}

// labellings has a column of signed weights for the real labelling, and then one for each shuffle.
func labellings(weights []float64, firsts int, rng *rand.Rand) kernel.Mat[float32] {
	labels, order := kernel.NewMat[float32](len(weights), 1+shuffles), make([]int, len(weights))
	for i := range order {
		order[i] = i
	}
	for k := range labels.Cols {
		for side, rows := range [][]int{order[:firsts], order[firsts:]} {
			total := 0.0
			for _, i := range rows {
				total += weights[i]
			}
			for _, i := range rows {
				labels.Data[i*labels.Stride+k] = float32(float64(1-2*side) * weights[i] / total)
			}
		}
		rng.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	}
	return labels
}

// spreadAtoms repeats each point that stands for many draws, so that a shuffle can part them.
func spreadAtoms(s sample.Set) sample.Set {
	var rows []int
	s.Weights = slices.Clone(s.Weights)
	for i, w := range s.Weights {
		copies := 1
		if s.Draws != nil {
			copies = max(1, int(min(s.Draws[i], w*mostRows)))
		}
		rows, s.Weights[i] = append(rows, slices.Repeat([]int{i}, copies)...), w/float64(copies)
	}
	return s.Subset(rows)
}

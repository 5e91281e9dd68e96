package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Nearest returns the number of each point's nearest centre.
func Nearest(points, centres sample.Matrix) []int32 {
	const rowsPerTask = 256
	nearest := make([]int32, points.Rows)
	packed := linalg.Pack(linalg.Transpose(centres))
	bias := make([]float64, centres.Rows)
	for c := range bias {
		bias[c] = -floats.Dot(centres.Row(c), centres.Row(c)) / 2
	}
	parallel.Ranges(points.Rows, rowsPerTask, func(lo, hi int) {
		scores := sample.NewMatrix(hi-lo, centres.Rows)
		linalg.MulInto(scores, points.Slice(lo, hi), packed)
		for i := range scores.Rows {
			floats.Add(scores.Row(i), bias)
			nearest[lo+i] = int32(floats.MaxIdx(scores.Row(i)))
		}
	})
	return nearest
}

// Centres returns the centroids of at most count cells that cover the points.
func Centres(points sample.Matrix, count int, rng *rand.Rand) sample.Matrix {
	return centroids(points, kMeans(points, count, rng))
}

// kMeans cuts the points into at most count cells by Lloyd's method, and returns the rows of each.
func kMeans(points sample.Matrix, count int, rng *rand.Rand) [][]int {
	const rounds = 6
	cells := membersOf(Nearest(points, seed(points, count, rng)))
	for range rounds {
		cells = membersOf(Nearest(points, centroids(points, cells)))
	}
	return cells
}

// seed picks each centre with a chance in proportion to its squared distance from the earlier ones (Arthur and Vassilvitskii 2007).
func seed(points sample.Matrix, count int, rng *rand.Rand) sample.Matrix {
	chosen := []int{rng.IntN(points.Rows)}
	lengths := make([]float64, points.Rows)
	for i := range lengths {
		lengths[i] = floats.Dot(points.Row(i), points.Row(i))
	}
	squares := slices.Repeat([]float64{math.Inf(1)}, points.Rows)
	cumulative := make([]float64, points.Rows)
	for len(chosen) < count {
		last := chosen[len(chosen)-1]
		for i := range squares {
			square := lengths[i] + lengths[last] - 2*floats.Dot(points.Row(i), points.Row(last))
			squares[i] = min(squares[i], max(square, 0))
		}
		floats.CumSum(cumulative, squares)
		next, _ := slices.BinarySearch(cumulative, rng.Float64()*cumulative[points.Rows-1])
		chosen = append(chosen, next)
	}
	return points.Take(chosen)
}

// Members lists the rows of each of count cells, given each row's. A negative number is no cell.
func Members(cellOf []int32, count int) [][]int {
	cells := make([][]int, count)
	for i, c := range cellOf {
		if c >= 0 {
			cells[c] = append(cells[c], i)
		}
	}
	return cells
}

// membersOf lists the rows of each cell that has any.
func membersOf(cellOf []int32) [][]int {
	cells := Members(cellOf, int(slices.Max(cellOf))+1)
	return slices.DeleteFunc(cells, func(rows []int) bool { return rows == nil })
}

func centroids(points sample.Matrix, cells [][]int) sample.Matrix {
	centres := sample.NewMatrix(len(cells), points.Cols)
	for c, rows := range cells {
		for _, i := range rows {
			floats.AddScaled(centres.Row(c), 1/float64(len(rows)), points.Row(i))
		}
	}
	return centres
}

// Package pairs searches all pairs of two sets of points for the few with a large score, without storing the scores.
package pairs

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Top returns, for each row aᵢ, the j whose score aᵢ·bⱼ + bias[j] exceeds floor[i]; or, where there are over 2k of them,
// only the best k to 2k. A nil floor admits everything. It also returns each row's best score.
func Top(a, b sample.Matrix, bias, floor []float64, k int) (found [][]int32, best []float64) {
	const tile = 2 * kernel.TileRows
	const rowsPerTask = 8 * tile
	panels := kernel.NewPanels(linalg.View(b))
	padded := kernel.NewBias[float64](b.Rows)
	copy(padded, bias)
	found, best = make([][]int32, a.Rows), make([]float64, a.Rows)
	parallel.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		scores := kernel.Borrow[float64](tile, b.Rows)
		defer scores.Release()
		mask := kernel.NewMask(b.Rows)
		var columns []int32
		window := 1.0
		for ; lo < hi; lo += tile {
			rows := a.Slice(lo, min(lo+tile, hi))
			panels.Dots(scores.Slice(0, rows.Rows), linalg.View(rows), padded)
			for r := range rows.Rows {
				i := lo + r
				row := scores.Row(r)
				least := kernel.Absent / 2 // admits everything but the padding
				if floor != nil {
					least = floor[i]
				}
				best[i] = kernel.Max(row)
				if best[i] <= least {
					continue
				}
				if kernel.Above(mask, row, least) > 2*k {
					window = narrow(mask, row, best[i], best[i]-least, window, k)
				}
				start := len(columns)
				columns = mask.AppendTo(columns)
				columns = columns[:min(len(columns), start+4*k)] // only ties get this far
				found[i] = columns[start:len(columns):len(columns)]
			}
		}
	})
	return found, best
}

// Near returns, for each row of a, about k to 2k rows of b that lie near it, in no order. It is for points of about unit scale.
// Where many are equally near it may miss the nearest, which [Nearest] never does.
func Near(a, b sample.Matrix, k int) [][]int32 {
	bias := make([]float64, b.Rows)
	for j := range bias {
		bias[j] = -floats.Dot(b.Row(j), b.Row(j)) / 2
	}
	found, _ := Top(a, b, bias, nil, k)
	return found
}

// narrow leaves in mask the k to 2k entries nearest the row's best, and returns the width of the window that holds them.
// It starts from the last row's window, which is usually close.
func narrow(mask kernel.Mask, row []float64, best, wide, window float64, k int) float64 {
	const mostTries, growth = 60, 1.5
	tight := 0.0
	for range mostTries {
		if !(window > tight && window < wide) {
			window = (tight + wide) / 2
		}
		switch count := kernel.Above(mask, row, best-window); {
		case count > 2*k:
			wide, window = window, window/2
		case count < k:
			tight, window = window, window*growth
		default:
			return window
		}
	}
	kernel.Above(mask, row, best-wide)
	return wide
}

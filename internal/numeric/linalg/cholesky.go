package linalg

import "math"

// These routines serve the solvers' many tiny systems, where a general library's overhead would dominate.
// A factor lies in the lower triangle of a matrix with the given stride, and its diagonal is stored inverted.

// Cholesky overwrites the lower triangle of the n×n matrix a with its factor, and reports whether a is positive definite.
func Cholesky(a []float64, n int) bool {
	for i := range n {
		if !CholeskyRow(a, n, i, 0) {
			return false
		}
	}
	return true
}

// CholeskyRow extends the factor in the first i rows of a by row i.
// It raises the pivot to floor if it is under that, and reports whether it is then positive.
func CholeskyRow(a []float64, stride, i int, floor float64) bool {
	row := a[i*stride : i*stride+i+1]
	forwardSolve(a, stride, row[:i])
	pivot := row[i]
	for _, v := range row[:i] {
		pivot -= v * v
	}
	pivot = max(pivot, floor)
	row[i] = 1 / math.Sqrt(pivot)
	return pivot > 0
}

func forwardSolve(factor []float64, stride int, b []float64) {
	for i, sum := range b {
		row := factor[i*stride : i*stride+i+1]
		for k, v := range b[:i] {
			sum -= v * row[k]
		}
		b[i] = sum * row[i]
	}
}

// CholeskySolve replaces b by a⁻¹b, given the factor of a.
func CholeskySolve(factor []float64, stride int, b []float64) {
	forwardSolve(factor, stride, b)
	for i := len(b) - 1; i >= 0; i-- {
		row := factor[i*stride : i*stride+i+1]
		x := b[i] * row[i]
		b[i] = x
		for k, v := range row[:i] {
			b[k] -= v * x
		}
	}
}

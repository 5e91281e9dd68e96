// Package sample holds points and weighted samples.
//
// Points are the rows of a dense, row-major [Matrix]. Throughout Brenier, functions do not modify
// their inputs, and outputs must not share storage with inputs.
package sample

import (
	"fmt"
	"slices"
)

// Matrix is Rows points of Cols coordinates each, stored row after row in Data.
type Matrix struct {
	Rows, Cols int
	Data       []float64
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix { return Matrix{rows, cols, make([]float64, rows*cols)} }

// FromRows copies rows, which must all have the same length, into a matrix.
func FromRows(rows [][]float64) (Matrix, error) {
	if len(rows) == 0 {
		return Matrix{}, nil
	}
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return Matrix{}, fmt.Errorf("row %d has %d values, but row 1 has %d", i+1, len(row), len(rows[0]))
		}
	}
	return Matrix{len(rows), len(rows[0]), slices.Concat(rows...)}, nil
}

// Concat returns the rows of a and then those of b.
func Concat(a, b Matrix) Matrix {
	return Matrix{a.Rows + b.Rows, a.Cols, slices.Concat(a.Data, b.Data)}
}

// Row returns point i, sharing storage.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Cols : (i+1)*m.Cols : (i+1)*m.Cols] }

// Column returns a copy of coordinate k of every point.
func (m Matrix) Column(k int) []float64 {
	values := make([]float64, m.Rows)
	for i := range values {
		values[i] = m.Data[i*m.Cols+k]
	}
	return values
}

// Slice returns rows lo to hi, sharing storage.
func (m Matrix) Slice(lo, hi int) Matrix {
	return Matrix{hi - lo, m.Cols, m.Data[lo*m.Cols : hi*m.Cols]}
}

// Clone returns a copy.
func (m Matrix) Clone() Matrix { return Matrix{m.Rows, m.Cols, slices.Clone(m.Data)} }

// Take returns a copy of the given rows.
func (m Matrix) Take(rows []int) Matrix {
	out := NewMatrix(len(rows), m.Cols)
	for k, i := range rows {
		copy(out.Row(k), m.Row(i))
	}
	return out
}

// Put copies the rows of from into the given rows of m, undoing [Matrix.Take].
func (m Matrix) Put(rows []int, from Matrix) {
	for k, i := range rows {
		copy(m.Row(i), from.Row(k))
	}
}

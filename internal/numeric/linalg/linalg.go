// Package linalg applies the kernels' fast products to unpadded matrices, and wraps the factorisations in use.
package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// View presents m as the left factor of a kernel product.
func View(m sample.Matrix) kernel.Mat[float64] { return kernel.View(m.Rows, m.Cols, m.Data) }

// Pack returns m as the right factor of a kernel product.
func Pack(m sample.Matrix) kernel.Mat[float64] { return kernel.Pack[float64](m.Rows, m.Cols, m.Data) }

// Dense presents m to gonum, sharing storage.
func Dense(m sample.Matrix) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }

// FromDense returns a copy of a gonum matrix.
func FromDense(m mat.Matrix) sample.Matrix {
	out := sample.NewMatrix(m.Dims())
	Dense(out).Copy(m)
	return out
}

// MulInto sets dst = a·b on the calling goroutine. dst may be a.
func MulInto(dst, a sample.Matrix, b kernel.Mat[float64]) { throughScratch(dst, a, b, nil) }

// AffineInto sets dst = a·b, plus the padded row offset in every row, on the calling goroutine. dst must not be a.
func AffineInto(dst, a sample.Matrix, b kernel.Mat[float64], offset []float64) {
	if kernel.Stride[float64](dst.Cols) == dst.Cols { // it is laid out as the kernel would have it
		kernel.Mul(View(dst), View(a), b, offset)
		return
	}
	throughScratch(dst, a, b, offset)
}

func throughScratch(dst, a sample.Matrix, b kernel.Mat[float64], offset []float64) {
	product := kernel.Borrow[float64](a.Rows, b.Cols)
	defer product.Release()
	kernel.Mul(product.Mat, View(a), b, offset)
	product.Unpack(dst.Data)
}

const rowsPerTask = 16 * kernel.TileRows

// Mul returns a·b.
func Mul(a, b sample.Matrix) sample.Matrix {
	out := sample.NewMatrix(a.Rows, b.Cols)
	packed := Pack(b)
	parallel.Ranges(a.Rows, rowsPerTask, func(lo, hi int) { MulInto(out.Slice(lo, hi), a.Slice(lo, hi), packed) })
	return out
}

// Transpose returns mᵀ.
func Transpose(m sample.Matrix) sample.Matrix {
	out := sample.NewMatrix(m.Cols, m.Rows)
	kernel.Transpose(View(out), View(m))
	return out
}

// Cross returns aᵀ·b.
func Cross(a, b sample.Matrix) sample.Matrix {
	product := kernel.NewMat[float64](a.Cols, b.Cols)
	const block = 4096
	for first := 0; first < a.Rows; first += block {
		last := min(first+block, a.Rows)
		left, right := View(a.Slice(first, last)), Pack(b.Slice(first, last))
		parallel.Ranges(a.Cols, rowsPerTask/2, func(lo, hi int) {
			kernel.TransposedMulAdd(product.Slice(lo, hi), left.Columns(lo, hi), right)
		})
	}
	out := sample.NewMatrix(a.Cols, b.Cols)
	product.Unpack(out.Data)
	return out
}

// Deviations returns the rows √weight·(point − mean), whose cross product is the covariance.
func Deviations(s sample.Set, mean []float64) sample.Matrix {
	out := sample.NewMatrix(s.Rows, s.Cols)
	for i, w := range s.Weights {
		floats.Scale(math.Sqrt(w), floats.SubTo(out.Row(i), s.Row(i), mean))
	}
	return out
}

// ScaleRows multiplies row i of m by factor(i), in place, and returns m.
func ScaleRows(m sample.Matrix, factor func(i int) float64) sample.Matrix {
	for i := range m.Rows {
		floats.Scale(factor(i), m.Row(i))
	}
	return m
}

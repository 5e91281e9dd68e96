package potential

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// Form is a symmetric positive definite matrix that knows its inverse. It is a multiple of the identity,
// a dense matrix, or, where the dimension is too high for that, a dense core on a subspace and a multiple of the identity off it.
type Form struct {
	rest        float64       // the multiple of the identity; zero for a dense form
	core, basis sample.Matrix // either may be empty
	inverse     *Form
	norm        func() float64 // the greatest eigenvalue, estimated once

	packedCore, packedBasis, packedBasisT kernel.Mat[float64]
}

// ScalarForm returns scale times the identity.
func ScalarForm(scale float64) *Form { return pairUp(&Form{rest: scale}, &Form{rest: 1 / scale}) }

// DenseForm returns the form of a matrix. The caller supplies the inverse, since it usually has a more accurate route to it.
func DenseForm(matrix, inverse sample.Matrix) *Form {
	return pairUp(&Form{core: matrix}, &Form{core: inverse})
}

// Embed returns the form that acts as the dense form a on the span of the orthonormal rows of basis,
// and as rest times the identity off it.
func (a *Form) Embed(basis sample.Matrix, rest float64) *Form {
	return pairUp(&Form{rest: rest, core: a.core, basis: basis}, &Form{rest: 1 / rest, core: a.inverse.core, basis: basis})
}

// pairUp makes two forms each other's inverse, prepares both for products, and returns the first.
func pairUp(a, b *Form) *Form {
	a.inverse, b.inverse = b, a
	a.packedBasis = linalg.Pack(a.basis)
	a.packedBasisT = a.packedBasis.Transposed()
	b.packedBasis, b.packedBasisT = a.packedBasis, a.packedBasisT
	for _, f := range []*Form{a, b} {
		f.norm = sync.OnceValue(f.estimateNorm)
		f.packedCore = linalg.Pack(f.core)
		for i := range f.core.Rows {
			f.packedCore.Row(i)[i] -= f.rest
		}
	}
	return a
}

// Inverse returns the inverse matrix.
func (a *Form) Inverse() *Form { return a.inverse }

// Apply multiplies each row of x by the matrix. dst may be x.
func (a *Form) Apply(dst, x sample.Matrix) {
	switch {
	case a.core.Rows == 0:
		floats.ScaleTo(dst.Data, a.rest, x.Data)
	case a.basis.Rows == 0:
		linalg.MulInto(dst, x, a.packedCore)
	default:
		inside := kernel.Borrow[float64](x.Rows, a.basis.Rows)
		turned := kernel.Borrow[float64](x.Rows, a.basis.Rows)
		lifted := kernel.Borrow[float64](x.Rows, x.Cols)
		kernel.Mul(inside.Mat, linalg.View(x), a.packedBasisT, nil)
		kernel.Mul(turned.Mat, inside.Mat, a.packedCore, nil)
		kernel.Mul(lifted.Mat, turned.Mat, a.packedBasis, nil)
		for i := range x.Rows {
			floats.AddScaledTo(dst.Row(i), lifted.Row(i)[:x.Cols], a.rest, x.Row(i))
		}
		inside.Release()
		turned.Release()
		lifted.Release()
	}
}

// MeanSquare returns the weighted mean of v·Av over the points v of a sample.
func (a *Form) MeanSquare(s sample.Set) float64 {
	products := sample.NewMatrix(s.Rows, s.Cols)
	a.Apply(products, s.Matrix)
	mean := 0.0
	for i, w := range s.Weights {
		mean += w * floats.Dot(s.Row(i), products.Row(i))
	}
	return mean
}

// IsDense reports that the form keeps its whole matrix.
func (a *Form) IsDense() bool { return a.rest == 0 }

// scalar returns the multiple of the identity that the form is, if it is one.
func (a *Form) scalar() (scale float64, ok bool) { return a.rest, a.core.Rows == 0 }

// Matrix returns the form as a dense matrix of the given dimension, which must not be modified.
func (a *Form) Matrix(dim int) sample.Matrix {
	if a.IsDense() {
		return a.core
	}
	m := sample.NewMatrix(dim, dim)
	for i := range dim {
		m.Row(i)[i] = 1
	}
	a.Apply(m, m)
	return m
}

func (a *Form) record(r *Record) {
	if a.rest != 0 {
		r.Numbers = map[string]float64{"rest": a.rest}
	}
	if a.core.Rows > 0 {
		r.Arrays["core"], r.Arrays["inverse"] = a.core, a.inverse.core
	}
	if a.basis.Rows > 0 {
		r.Arrays["basis"] = a.basis
	}
}

func restoreForm(r *Reader, dim int) *Form {
	if _, dense := r.Arrays["core"]; !dense {
		return ScalarForm(r.Positive("rest"))
	}
	var basis sample.Matrix
	var rest float64
	rank := dim
	if _, embedded := r.Arrays["basis"]; embedded {
		basis = r.Array("basis", AnyLength, dim)
		rest = r.Positive("rest")
		rank = basis.Rows
	}
	core, inverse := r.Array("core", rank, rank), r.Array("inverse", rank, rank)
	switch {
	case r.Err != nil:
		return nil
	case basis.Rows > 0:
		return DenseForm(core, inverse).Embed(basis, rest)
	}
	return DenseForm(core, inverse)
}

// Spectrum estimates the least and greatest eigenvalues, by power iteration on the inverse and on the matrix.
func (a *Form) Spectrum() (least, greatest float64) { return 1 / a.inverse.norm(), a.norm() }

func (a *Form) estimateNorm() float64 {
	if a.core.Rows == 0 {
		return a.rest
	}
	const powerSteps = 60
	v := sample.NewMatrix(1, max(a.core.Cols, a.basis.Cols))
	for k := range v.Data {
		v.Data[k] = math.Sin(float64(k + 1))
	}
	length := 0.0
	for range powerSteps {
		a.Apply(v, v)
		length = floats.Norm(v.Data, 2)
		floats.Scale(1/length, v.Data)
	}
	return length
}

package linalg

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"brenier.example/brenier/sample"
)

// errFactorisation reports a matrix that could not be factorised, which only overflow should cause.
var errFactorisation = errors.New("a matrix factorisation did not converge")

// Eigen returns the eigenvalues of a symmetric matrix in increasing order, and its eigenvectors as rows.
func Eigen(m sample.Matrix) (values []float64, vectors sample.Matrix, err error) {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.Rows, m.Data), true) {
		return nil, sample.Matrix{}, errFactorisation
	}
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	return eigen.Values(nil), FromDense(columns.T()), nil
}

// PrincipalAxes returns, as orthonormal rows from the strongest down, at most k directions in which the rows of m vary most.
func PrincipalAxes(m sample.Matrix, k int) (sample.Matrix, error) {
	const (
		exactUpTo              = 400 // columns
		spare                  = 16  // directions carried beyond the k that are wanted
		sweeps                 = 6
		startSeed, startStream = 0, 0
	)
	if m.Cols <= max(exactUpTo, k+spare) {
		return strongestEigenvectors(Gram(m), k)
	}
	// Subspace iteration from a fixed random start, then an exact solve inside the subspace (Halko, Martinsson and Tropp 2011).
	rng := rand.New(rand.NewPCG(startSeed, startStream))
	basis := sample.NewMatrix(min(k, m.Rows)+spare, m.Cols)
	for i := range basis.Data {
		basis.Data[i] = rng.NormFloat64()
	}
	for range sweeps {
		basis = Orthonormalise(Cross(Mul(m, Transpose(basis)), m))
	}
	if basis.Rows == 0 {
		return basis, nil
	}
	scores := Mul(m, Transpose(basis))
	inner, err := strongestEigenvectors(Gram(scores), k)
	if err != nil {
		return inner, err
	}
	return Mul(inner, basis), nil
}

func strongestEigenvectors(m sample.Matrix, k int) (sample.Matrix, error) {
	values, vectors, err := Eigen(m)
	var rows []int
	for i := len(values) - 1; i >= 0 && len(rows) < k; i-- {
		rows = append(rows, i)
	}
	return vectors.Take(rows), err
}

// Orthonormalise runs Gram–Schmidt on the rows, in place, and drops those that depend on earlier ones.
func Orthonormalise(m sample.Matrix) sample.Matrix {
	const dependent = 1e-7 // a row left with no more than this share of its length is dropped
	kept := 0
	for i := range m.Rows {
		row := m.Row(i)
		before := math.Sqrt(floats.Dot(row, row))
		for j := range kept {
			floats.AddScaled(row, -floats.Dot(row, m.Row(j)), m.Row(j))
		}
		length := math.Sqrt(floats.Dot(row, row))
		if length > dependent*before {
			floats.ScaleTo(m.Row(kept), 1/length, row)
			kept++
		}
	}
	return m.Slice(0, kept)
}

// Orthonormal reports whether the rows are unit vectors at right angles.
func Orthonormal(m sample.Matrix) bool {
	const rounding = 1e-6
	if m.Rows > m.Cols {
		return false
	}
	products := Mul(m, Transpose(m))
	for i := range products.Rows {
		products.Row(i)[i]--
	}
	return sample.FirstBeyond(products.Data, rounding) < 0
}

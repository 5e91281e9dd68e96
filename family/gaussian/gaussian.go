// Package gaussian fits the optimal map between the Gaussian approximations of two samples,
// T(x) = m_y + A(x − m_x), where A is the positive definite solution of A·Σx·A = Σy.
package gaussian

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

const (
	// subspaceRank is the size of the dense part of A where a whole matrix is too slow or has too few rows to go by.
	subspaceRank = 192
	denseUpTo    = 1024
	// tinyVariance stands in for no variance at all, relative to the sample's scale.
	tinyVariance = 1e-12
	// leastPivot is the share of a column's variance that is taken to be its own, even if it copies others.
	leastPivot = 1e-8
)

// The rows are halved in the same way whatever the user's seed.
const halvingSeed, halvingStream = 0, 0

// Fit returns the Gaussian map. Covariances are shrunk when there are under ten rows a column, and kept
// invertible when columns are constant or copied. In high dimension the map is isotropic off the leading principal axes.
func Fit(source, target sample.Set) (*potential.Quadratic, error) {
	const (
		rowsPerAxis = 8
		leftOver    = 1e-6 // this share of the energy on the basis counts as off it, so that some always is
	)
	q := &potential.Quadratic{From: source.Mean(), To: target.Mean()}
	nx, ny := source.EffectiveSize(), target.EffectiveSize()
	if IsDense(source, target) {
		var err error
		q.A, err = balance(linalg.Covariance(source, q.From), linalg.Covariance(target, q.To), nx, ny)
		return q, err
	}
	// Principal axes flatter the rows that chose them, so half the rows choose them and the other half measure along them.
	chooseX, x := halves(linalg.Deviations(source, q.From))
	chooseY, y := halves(linalg.Deviations(target, q.To))
	pooled := sample.Concat(chooseX, chooseY)
	basis, err := linalg.PrincipalAxes(pooled, min(subspaceRank, int(min(nx, ny)/rowsPerAxis)))
	if err != nil || basis.Rows == 0 {
		return Isotropic(source, target), err
	}
	insideX, insideY := linalg.Mul(x, linalg.Transpose(basis)), linalg.Mul(y, linalg.Transpose(basis))
	core, err := balance(linalg.Gram(insideX), linalg.Gram(insideY), nx/2, ny/2)
	if err != nil {
		return nil, err
	}
	left := func(all, inside sample.Matrix) float64 { return energy(all) - (1-leftOver)*energy(inside) }
	q.A = core.Embed(basis, slope(left(x, insideX), left(y, insideY)))
	return q, nil
}

// IsDense reports whether [Fit] gives these samples a whole matrix.
func IsDense(source, target sample.Set) bool {
	d := source.Cols
	return d <= 2*subspaceRank || d <= denseUpTo && min(source.EffectiveSize(), target.EffectiveSize()) >= 2*float64(d)
}

// halves shuffles the rows first, since their order may follow a pattern.
func halves(m sample.Matrix) (first, second sample.Matrix) {
	order := rand.New(rand.NewPCG(halvingSeed, halvingStream)).Perm(m.Rows)
	cut := (m.Rows + 1) / 2
	return m.Take(order[:cut]), m.Take(order[cut:])
}

// Isotropic returns the best map that is a translation with one scale factor.
func Isotropic(source, target sample.Set) *potential.Quadratic {
	from, to := source.Mean(), target.Mean()
	a := slope(floats.Sum(source.Variances(from)), floats.Sum(target.Variances(to)))
	return &potential.Quadratic{A: potential.ScalarForm(a), From: from, To: to}
}

func energy(m sample.Matrix) float64 { return floats.Dot(m.Data, m.Data) }

func slope(sourceVariance, targetVariance float64) float64 {
	if sourceVariance <= tinyVariance*tinyVariance*targetVariance {
		return 1
	}
	return max(math.Sqrt(targetVariance/sourceVariance), tinyVariance)
}

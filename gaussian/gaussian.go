// Package gaussian fits the optimal map between the Gaussian approximations of two samples,
// T(x) = m_y + A(x − m_x), where A is the positive definite solution of A·Σx·A = Σy.
package gaussian

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/linalg"
	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

const (
	// subspaceRank is the size of the dense part of A where a whole matrix is too slow or has too few rows to go by.
	subspaceRank = 192
	denseUpTo    = 1024
	// tinyVariance stands in for no variance at all, relative to the sample's scale.
	tinyVariance = 1e-12
)

// Fit returns the Gaussian map. Covariances are shrunk when there are under ten rows a column, and kept
// invertible when columns are constant or copied. In high dimension the map is isotropic off the leading principal axes.
func Fit(source, target sample.Set) (*potential.Quadratic, error) {
	q := &potential.Quadratic{From: source.Mean(), To: target.Mean()}
	nx, ny, d := source.EffectiveSize(), target.EffectiveSize(), source.Cols
	if d <= 2*subspaceRank || d <= denseUpTo && min(nx, ny) >= 2*float64(d) {
		var err error
		q.A, err = balance(linalg.Covariance(source, q.From), linalg.Covariance(target, q.To), nx, ny)
		return q, err
	}
	// Principal axes flatter the rows that chose them, so half the rows choose them and the other half measure along them.
	chooseX, x := halves(linalg.Deviations(source, q.From))
	chooseY, y := halves(linalg.Deviations(target, q.To))
	pooled := sample.Matrix{Rows: chooseX.Rows + chooseY.Rows, Cols: d, Data: slices.Concat(chooseX.Data, chooseY.Data)}
	basis, err := linalg.PrincipalAxes(pooled, min(subspaceRank, int(min(nx, ny)/8)))
	if err != nil || basis.Rows == 0 {
		return Isotropic(source, target), err
	}
	insideX, insideY := linalg.Mul(x, linalg.Transpose(basis)), linalg.Mul(y, linalg.Transpose(basis))
	core, err := balance(linalg.Gram(insideX), linalg.Gram(insideY), nx/2, ny/2)
	if err != nil {
		return nil, err
	}
	left := func(all, inside sample.Matrix) float64 { return energy(all) - (1-1e-6)*energy(inside) }
	q.A = core.Embed(basis, slope(left(x, insideX), left(y, insideY)))
	return q, nil
}

func halves(m sample.Matrix) (even, odd sample.Matrix) {
	var rows [2][]int
	for i := range m.Rows {
		rows[i%2] = append(rows[i%2], i)
	}
	return m.Take(rows[0]), m.Take(rows[1])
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

// balance solves A·Σx·A = Σy. With Σx = FxᵀFx, Σy = FyᵀFy, and Fx·Fyᵀ = Q·H for an orthogonal Q and a positive definite H,
// A = Fyᵀ·H⁻¹·Fy. Unlike the usual formula in square roots, this does not square the spread of the columns' scales.
func balance(covX, covY sample.Matrix, nx, ny float64) (*potential.Form, error) {
	fillConstantColumns(covX, covY)
	// With the widest columns first, the narrow ones' entries in the triangular factors meet only each other, and keep their digits.
	sizes, order, back := make([]float64, covX.Rows), make([]int, covX.Rows), make([]int, covX.Rows)
	for k := range sizes {
		sizes[k] = -covX.Row(k)[k] * covY.Row(k)[k]
	}
	floats.ArgsortStable(sizes, order)
	for place, k := range order {
		back[k] = place
	}
	permute := func(m sample.Matrix, order []int) sample.Matrix { return linalg.Transpose(m.Take(order)).Take(order) }
	var factors, maps [2]sample.Matrix
	parallel.For(2, func(k int) { factors[k] = factor(permute([]sample.Matrix{covX, covY}[k], order), []float64{nx, ny}[k]) })
	product := linalg.Mul(factors[0], linalg.Transpose(factors[1]))
	q, err := linalg.Polar(product)
	if err != nil {
		return nil, err
	}
	middles := [2]sample.Matrix{linalg.Mul(product, linalg.Transpose(q)), linalg.Cross(q, product)}
	parallel.For(2, func(k int) {
		_, root := linalg.Factor(middles[k], factors[k], 1e-15)
		maps[k] = permute(linalg.Gram(root), back)
	})
	return potential.DenseForm(maps[1], maps[0]), nil
}

// fillConstantColumns gives constant columns a variance. One that is constant in the source gets the slope 1,
// since the data say nothing about it; one that is constant in the target alone gets a slope near 0.
func fillConstantColumns(covX, covY sample.Matrix) {
	total := 0.0
	for k := range covX.Rows {
		total += covX.Row(k)[k] + covY.Row(k)[k]
	}
	typical := total / float64(2*covX.Rows)
	if typical == 0 {
		typical = 1
	}
	constant := func(variance float64) bool { return variance <= 1e-26*typical }
	for k := range covX.Rows {
		vx, vy := &covX.Row(k)[k], &covY.Row(k)[k]
		switch {
		case constant(*vx) && constant(*vy):
			*vx, *vy = typical, typical
		case constant(*vx):
			*vx = *vy
		case constant(*vy):
			*vy = *vx * tinyVariance * 1e-4
		}
	}
}

// factor returns F such that FᵀF is the covariance, shrunk and made invertible on the scale of its own columns.
func factor(covariance sample.Matrix, n float64) sample.Matrix {
	d := covariance.Rows
	deviations := make([]float64, d)
	for k := range d {
		deviations[k] = math.Sqrt(covariance.Row(k)[k])
	}
	correlation := linalg.ScaleRows(covariance.Clone(), func(i int) float64 { return 1 / deviations[i] })
	for i := range d {
		floats.Div(correlation.Row(i), deviations)
	}
	shrink := shrinkage(correlation, n)
	floats.Scale(1-shrink, correlation.Data)
	for i := range d {
		correlation.Row(i)[i] = 1
	}
	f, _ := linalg.Factor(correlation, sample.Matrix{}, 1e-8)
	for i := range d {
		floats.Mul(f.Row(i), deviations)
	}
	return f
}

// shrinkage is how far to pull a correlation matrix towards the identity: the share of its off-diagonal
// energy that is noise (Schäfer and Strimmer 2005, with normal-theory variances), fading to none at ten rows a column.
func shrinkage(correlation sample.Matrix, n float64) float64 {
	d := correlation.Rows
	fade := min(1, (10-n/float64(d))/5)
	if fade <= 0 || d == 1 {
		return 0
	}
	noise, signal := 0.0, 0.0
	for i := range d {
		for _, r := range correlation.Row(i)[:i] {
			noise += (1 - r*r) * (1 - r*r) / max(n-1, 1)
			signal += r * r
		}
	}
	if noise >= signal {
		return fade
	}
	return fade * max(noise/signal, 0.01)
}

// Family is the "gaussian" family: the full map and its isotropic case.
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "gaussian" }

// Keys implements [family.Family].
func (Family) Keys() []family.Key {
	return []family.Key{{Name: "covariance", Choices: []string{"full", "isotropic"}}}
}

// Grid implements [family.Family].
func (Family) Grid(given family.Params, _ *family.Data) []family.Params {
	if len(given) > 0 {
		return []family.Params{given}
	}
	return []family.Params{{"covariance": "full"}, {"covariance": "isotropic"}}
}

// Fit implements [family.Family].
func (Family) Fit(_ context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	if params.Choice("covariance") == "isotropic" {
		return family.Result{Potential: Isotropic(data.Source, data.Target)}, nil
	}
	return family.Result{Potential: data.Gaussian}, nil
}

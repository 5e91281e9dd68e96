package gaussian

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// balance solves A·Σx·A = Σy. With Σx = FxᵀFx, Σy = FyᵀFy, and Fx·Fyᵀ = Q·H for an orthogonal Q and a positive definite H,
// A = Fyᵀ·H⁻¹·Fy. Unlike the usual formula in square roots, this does not square the spread of the columns' scales.
func balance(covX, covY sample.Matrix, nx, ny float64) (*potential.Form, error) {
	const leastMiddlePivot = 1e-15
	fillConstantColumns(covX, covY)
	// With the widest columns first, the narrow ones' entries in the triangular factors meet only each other, and keep their digits.
	sizes := make([]float64, covX.Rows)
	order, back := make([]int, covX.Rows), make([]int, covX.Rows)
	for k := range sizes {
		sizes[k] = -covX.Row(k)[k] * covY.Row(k)[k]
	}
	floats.ArgsortStable(sizes, order)
	for place, k := range order {
		back[k] = place
	}
	permute := func(m sample.Matrix, order []int) sample.Matrix { return linalg.Transpose(m.Take(order)).Take(order) }
	var factors, maps [2]sample.Matrix
	covariances, rows := [2]sample.Matrix{covX, covY}, [2]float64{nx, ny}
	parallel.For(2, func(k int) { factors[k] = factor(permute(covariances[k], order), rows[k]) })
	product := linalg.Mul(factors[0], linalg.Transpose(factors[1]))
	q, err := linalg.Polar(product)
	if err != nil {
		return nil, err
	}
	middles := [2]sample.Matrix{linalg.Mul(product, linalg.Transpose(q)), linalg.Cross(q, product)}
	parallel.For(2, func(k int) {
		_, root := linalg.Factor(middles[k], factors[k], leastMiddlePivot)
		maps[k] = linalg.Gram(root)
	})
	tameFlatDirections(maps[1], maps[0], factors[0])
	return potential.DenseForm(permute(maps[1], back), permute(maps[0], back)), nil
}

// tameFlatDirections gives the slope 1 to each direction in which the source is flat, as it is with a copied column, and the target is not.
// Matching the target there would blow up the least noise in new points. The source's own images do not change.
func tameFlatDirections(a, inverse, source sample.Matrix) {
	const (
		steep  = 100
		margin = 1.01 // for a pivot that was raised to leastPivot, and then rounded
	)
	d := a.Rows
	variances := sample.Set{Matrix: source, Weights: slices.Repeat([]float64{1}, d)}.Variances(make([]float64, d))
	var flats, pulls [][]float64
	for i := range d {
		if pivot := source.Row(i)[i]; pivot*pivot > margin*leastPivot*variances[i] {
			continue
		}
		flat, pulled := make([]float64, d), make([]float64, d)
		flat[i] = 1
		for k := i - 1; k >= 0; k-- {
			flat[k] = -floats.Dot(source.Row(k), flat) / source.Row(k)[k]
		}
		for k, earlier := range flats { // directions that are orthogonal under the inverse can be changed one by one
			floats.AddScaled(flat, -floats.Dot(flat, pulls[k])/floats.Dot(earlier, pulls[k]), earlier)
		}
		floats.Scale(1/floats.Norm(flat, 2), flat)
		for k := range d {
			pulled[k] = floats.Dot(inverse.Row(k), flat)
		}
		if floats.Dot(flat, pulled) > 0 {
			flats, pulls = append(flats, flat), append(pulls, pulled)
		}
	}
	for at, flat := range flats {
		c := floats.Dot(flat, pulls[at])
		if !(c < 1.0/steep) {
			continue
		}
		// A rank-one change to the matrix and, by Sherman and Morrison, to its inverse.
		for k := range d {
			floats.AddScaled(a.Row(k), (1-1/c)*flat[k], flat)
			floats.AddScaled(inverse.Row(k), (1-c)/c/c*pulls[at][k], pulls[at])
		}
	}
}

// fillConstantColumns gives constant columns a variance. One that is constant in the source gets the slope 1,
// since the data say nothing about it; one that is constant in the target alone gets a slope near 0.
func fillConstantColumns(covX, covY sample.Matrix) {
	const (
		constantUnder = 1e-26 // of the typical variance
		collapse      = 1e-4  // of tinyVariance, for a column that is constant in the target alone
	)
	total := 0.0
	for k := range covX.Rows {
		total += covX.Row(k)[k] + covY.Row(k)[k]
	}
	typical := total / float64(2*covX.Rows)
	if typical == 0 {
		typical = 1
	}
	constant := func(variance float64) bool { return variance <= constantUnder*typical }
	for k := range covX.Rows {
		vx, vy := &covX.Row(k)[k], &covY.Row(k)[k]
		switch {
		case constant(*vx) && constant(*vy):
			*vx, *vy = typical, typical
		case constant(*vx):
			*vx = *vy
		case constant(*vy):
			*vy = *vx * tinyVariance * collapse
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
	f, _ := linalg.Factor(correlation, sample.Matrix{}, leastPivot)
	for i := range d {
		floats.Mul(f.Row(i), deviations)
	}
	return f
}

// shrinkage is how far to pull a correlation matrix towards the identity: the share of its off-diagonal
// energy that is noise (Schäfer and Strimmer 2005, with normal-theory variances), fading to none at ten rows a column.
func shrinkage(correlation sample.Matrix, n float64) float64 {
	const (
		noneFrom, fadeOver = 10, 5 // in rows a column
		leastShare         = 0.01
	)
	d := correlation.Rows
	fade := min(1, (noneFrom-n/float64(d))/fadeOver)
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
	return fade * max(noise/signal, leastShare)
}

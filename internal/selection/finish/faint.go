// Package finish makes the last changes to a stacked map, which the criterion could not see the need of.
package finish

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// RestoreFaint adds a quadratic to f that gives each faint column the target's mean and variance, where f leaves it too narrow,
// and returns the columns changed. A column is faint if it holds so little of the variance that J hardly sees it;
// entropic maps blur such a column away at no cost to their score. The samples' columns should have a mean variance of 1.
func RestoreFaint(ctx context.Context, f potential.Potential, source, target sample.Set) (potential.Potential, []int, error) {
	const faint, narrow, mostRows, mostColumns = 0.05, 0.95, 4000, 512
	source = source.Thin(mostRows, rand.New(rand.NewPCG(0, 6)))
	from, to := source.Mean(), target.Mean()
	spreadX, spreadY := source.Variances(from), target.Variances(to)
	var candidates []int
	for k := range from {
		if size := math.Sqrt(spreadX[k] * spreadY[k]); size > 0 && size < faint {
			candidates = append(candidates, k)
		}
	}
	if candidates == nil {
		return f, nil, nil
	}
	images := source
	var err error
	if _, images.Matrix, err = potential.Evaluate(ctx, potential.Fast(f), source.Matrix); err != nil {
		return nil, nil, err
	}
	centre := images.Mean()
	spread, shift := images.Variances(centre), make([]float64, len(from))
	var columns []int
	var slopes []float64
	for _, k := range candidates {
		if spread[k] >= narrow*spreadY[k] || len(columns) == mostColumns {
			continue
		}
		covariance := 0.0
		for i, w := range source.Weights {
			covariance += w * (source.Row(i)[k] - from[k]) * (images.Row(i)[k] - centre[k])
		}
		// The positive root of Var(image + slope·x) = Var(y).
		slopes = append(slopes, (math.Sqrt(covariance*covariance+spreadX[k]*(spreadY[k]-spread[k]))-covariance)/spreadX[k])
		columns, shift[k] = append(columns, k), to[k]-centre[k]
	}
	if columns == nil {
		return f, nil, nil
	}
	n := len(columns)
	basis, core, inverse := sample.NewMatrix(n, len(from)), sample.NewMatrix(n, n), sample.NewMatrix(n, n)
	for at, k := range columns {
		basis.Row(at)[k], core.Row(at)[at], inverse.Row(at)[at] = 1, slopes[at], 1/slopes[at]
	}
	extra := &potential.Quadratic{A: potential.DenseForm(core, inverse).Embed(basis, 1e-12*floats.Min(slopes)), From: from, To: shift}
	return potential.Sum(potential.Term{Weight: 1, Potential: f}, potential.Term{Weight: 1, Potential: extra}), columns, nil
}

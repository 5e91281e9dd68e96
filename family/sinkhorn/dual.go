package sinkhorn

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// FromDual returns the potential of an entropic plan that was computed elsewhere:
// f(x) = ε·log Σⱼ exp((x·yⱼ − |yⱼ|²/2)/ε + hⱼ), up to a constant. A target without mass has hⱼ = −∞.
func FromDual(eps float64, targets sample.Matrix, h []float64) (potential.Potential, error) {
	if !(eps > 0) || math.IsInf(eps, 0) || len(h) != targets.Rows {
		return nil, errors.New("a dual needs a positive ε, and one value for each target point")
	}
	var rows []int
	for j, v := range h {
		if !math.IsInf(v, -1) {
			rows = append(rows, j)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("the dual gives no target any mass; its solver may have underflowed")
	}
	// About the targets' centre the logits stay small, wherever the data lie.
	targets = targets.Take(rows)
	shift := sample.Uniform(targets).Mean()
	bias := make([]float64, len(rows))
	floats.Scale(-1, shift)
	for k, j := range rows {
		y := targets.Row(k)
		floats.Add(y, shift)
		bias[k] = h[j] - floats.Dot(y, y)/(2*eps)
	}
	if !finite(floats.Sum(bias)) {
		return nil, errors.New("the dual or its targets are not finite; its solver may have diverged")
	}
	floats.AddConst(-floats.Max(bias), bias)
	centring := potential.Affine{Scale: 1, Shift: shift}
	return potential.Reframe(New(eps, targets, bias), centring, centring), nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// RoughDual estimates the dual of unregularised transport, to start an exact solver from. It is a loose fit at
// an ε near the squared spacing of the points.
func RoughDual(ctx context.Context, source, target sample.Set) ([]float64, error) {
	const leastEps, spacingShare, tolerance = 0.002, 0.2, 0.02
	deviation := func(s sample.Set) float64 { return floats.Norm(s.Data, 2) / math.Sqrt(float64(len(s.Data))) }
	scale := deviation(source) * deviation(target)
	if scale == 0 {
		return make([]float64, target.Rows), nil
	}
	d := float64(source.Cols)
	eps := scale * max(leastEps, spacingShare*math.Sqrt(d)*math.Pow(float64(min(source.Rows, target.Rows)), -2/d))
	origin := make([]float64, source.Cols)
	guide := &potential.Quadratic{A: potential.ScalarForm(deviation(target) / deviation(source)), From: origin, To: origin}
	fit, err := Fit(ctx, source, target, Settings{Eps: eps, Tolerance: tolerance, Guide: guide})
	if err != nil {
		return nil, err
	}
	return fit.Potential.Dual(target.Weights), nil
}

package sinkhorn

import (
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
	shift, bias := sample.Uniform(targets).Mean(), make([]float64, len(rows))
	floats.Scale(-1, shift)
	for k, j := range rows {
		y := targets.Row(k)
		floats.Add(y, shift)
		bias[k] = h[j] - floats.Dot(y, y)/(2*eps)
	}
	if total := floats.Sum(bias); math.IsNaN(total - total) {
		return nil, errors.New("the dual or its targets are not finite; its solver may have diverged")
	}
	floats.AddConst(-floats.Max(bias), bias)
	centring := potential.Affine{Scale: 1, Shift: shift}
	return potential.Reframe(New(eps, targets, bias), centring, centring), nil
}

package sinkhorn_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/sinkhorn"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func TestUnbalancedPlansMatchPOT(t *testing.T) {
	type reference struct {
		Eps, Rho             float64
		Source, Target, Plan Rows
		A, B                 []float64
	}
	weighted := func(points Rows, weights []float64) sample.Set {
		return sample.Set{Matrix: points.Matrix, Weights: floats.ScaleTo(make([]float64, len(weights)), 1/floats.Sum(weights), weights)}
	}
	EachPath(t, func(t *testing.T) {
		for k, c := range Cases[reference](t, "testdata/unbalanced.json") {
			source, target := weighted(c.Source, c.A), weighted(c.Target, c.B)
			got := Must(sinkhorn.FitUnbalanced(t.Context(), source, target, sinkhorn.UnbalancedSettings{Eps: c.Eps, Rho: c.Rho, Tolerance: 1e-5}))
			miss, logits := 0.0, make([]float64, target.Rows)
			for i := range source.Rows {
				for j := range logits {
					logits[j] = floats.Dot(source.Row(i), target.Row(j))/c.Eps + got.Bias[j]
				}
				total := floats.LogSumExp(logits)
				for j, logit := range logits {
					miss += math.Abs(got.SourceMass[i]*math.Exp(logit-total) - c.Plan.Row(i)[j])
				}
			}
			if !got.Converged || miss > 1e-4*floats.Sum(c.Plan.Data) {
				t.Errorf("case %d: the plan of mass %.3g is off by %.2g in all; converged=%v", k, floats.Sum(c.Plan.Data), miss, got.Converged)
			}
		}
	})
}

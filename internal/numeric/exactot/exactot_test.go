package exactot

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/sinkhorn"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

// A feasible plan that meets a feasible dual is optimal, whatever produced either.
func TestPlansAreFeasibleWithNoDualityGap(t *testing.T) {
	for seed := range 120 {
		rng, d := Rand(seed), []int{1, 2, 3, 8, 50}[seed%5]
		n, m := 1+rng.IntN(300), 1+rng.IntN(300)
		if seed%4 == 0 {
			m = n
		}
		x, y := Normal(rng, n, d), Affine(Normal(rng, m, d), math.Pow(10, float64(seed%7-3)), 0)
		for i := 0; seed%3 == 0 && i < len(x.Data); i++ { // a lattice is full of ties and copies
			x.Data[i], y.Data[i%len(y.Data)] = math.Round(x.Data[i]), math.Round(y.Data[i%len(y.Data)])
		}
		source, target := sample.Uniform(x), sample.Uniform(y)
		if seed%2 == 1 {
			source, target = Weighted(rng, x), Weighted(rng, y)
		}
		plan := Must(Solve(t.Context(), source, target, sinkhorn.RoughDual))
		sent, received, primal, dual := make([]float64, n), make([]float64, m), 0.0, floats.Dot(plan.Dual, target.Weights)
		for _, move := range plan.Moves {
			sent[move.From] += move.Mass
			received[move.To] += move.Mass
			primal += move.Mass * floats.Dot(x.Row(move.From), y.Row(move.To))
		}
		for i, w := range source.Weights {
			best := math.Inf(-1)
			for j := range m {
				best = max(best, floats.Dot(x.Row(i), y.Row(j))-plan.Dual[j])
			}
			dual += w * best
		}
		Close(t, "source marginal", sent, source.Weights, 1e-11)
		Close(t, "target marginal", received, target.Weights, 1e-11)
		Close(t, "primal against dual", []float64{primal}, []float64{dual}, 1e-9)
	}
}

package sinkhorn

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

type goldenCase struct {
	Eps, Delta               float64
	Source, Target, Gradient Rows
	SourceWeights            []float64 `json:"source_weights"`
	TargetWeights            []float64 `json:"target_weights"`
	QueryX                   Rows      `json:"query_x"`
	QueryY                   Rows      `json:"query_y"`
	Value, Conjugate         []float64
	ConjugateGradient        Rows `json:"conjugate_gradient"`
}

func TestAgainstPOTAndSciPy(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for _, c := range Cases[goldenCase](t, "testdata/sinkhorn.json") {
			source, target := sample.Set{
				Matrix:  c.Source.Matrix,
				Weights: c.SourceWeights,
			}, sample.Set{
				Matrix:  c.Target.Matrix,
				Weights: c.TargetWeights,
			}
			fit, d := Must(Fit(t.Context(), source, target, Settings{Eps: c.Eps, Tolerance: 1e-12})), source.Cols
			if !fit.Converged {
				t.Fatalf("d=%d: stalled at %g", d, fit.MarginalError)
			}
			atOrigin, _ := Eval(fit.Potential, sample.NewMatrix(1, d))
			value, gradient := Eval(fit.Potential, c.QueryX.Matrix)
			floats.AddConst(-atOrigin[0], value)
			Close(t, "value", value, c.Value, 1e-6)
			Close(t, "gradient", gradient.Data, c.Gradient.Data, 1e-6)

			ridge := Scaling(d, c.Delta)
			f := potential.Sum(potential.Term{Weight: 1, Potential: fit.Potential}, potential.Term{Weight: 1, Potential: ridge})
			solver := potential.Solver{Guide: Scaling(d, 1), Floor: ridge.A, Gap: 1e-17}
			conjugates := Must(solver.Solve(t.Context(), f, c.QueryY.Matrix, sample.Matrix{}))
			floats.AddConst(atOrigin[0], conjugates.Value)
			Close(t, "conjugate", conjugates.Value, c.Conjugate, 1e-6)
			Close(t, "conjugate's gradient", conjugates.Point.Data, c.ConjugateGradient.Data, 1e-6)
		}
	})
}

// marginalError recomputes the error of a fit with none of the solver's code.
func marginalError(p *Potential, source, target sample.Set) float64 {
	mass, logits := make([]float64, target.Rows), make([]float64, target.Rows)
	dual := p.Dual(target.Weights)
	for i, w := range source.Weights {
		for j := range logits {
			logits[j] = (floats.Dot(source.Row(i), target.Row(j))-dual[j])/p.eps + math.Log(target.Weights[j])
		}
		total := floats.LogSumExp(logits)
		for j, logit := range logits {
			mass[j] += w * math.Exp(logit-total)
		}
	}
	return floats.Distance(mass, target.Weights, 1)
}

func TestConvergedMeansWithinTolerance(t *testing.T) {
	for seed := range 24 {
		rng, d := Rand(seed), []int{1, 2, 8, 40}[seed%4]
		source, target := Weighted(rng, Normal(rng, 20+rng.IntN(200), d)), Weighted(rng, Normal(rng, 20+rng.IntN(200), d))
		tolerance := []float64{1e-3, 1e-5, 1e-8}[seed%3]
		var neighbour *Potential
		for _, eps := range []float64{2, 0.2, 0.02} {
			fit := Must(Fit(t.Context(), source, target, Settings{Eps: eps, Tolerance: tolerance, Neighbour: neighbour}))
			if actual := marginalError(
				fit.Potential,
				source,
				target,
			); fit.Converged && actual > tolerance ||
				!fit.Converged && (eps > 0.1 || tolerance > 1e-4) {
				t.Errorf("seed %d, eps %v: converged=%v with the error %g for the tolerance %g", seed, eps, fit.Converged, actual, tolerance)
			}
			neighbour = fit.Potential
		}
	}
}

func TestUnreachableToleranceStalls(t *testing.T) {
	rng := Rand(1)
	fit := Must(Fit(t.Context(), sample.Uniform(Normal(rng, 50, 2)), sample.Uniform(Normal(rng, 40, 2)), Settings{Eps: 0.1, Tolerance: 1e-30}))
	if fit.Converged || fit.MarginalError > 1e-10 {
		t.Errorf("converged=%v at %g", fit.Converged, fit.MarginalError)
	}
}

func TestFastTwinAgreesNearAndFar(t *testing.T) {
	rng := Rand(2)
	p := New(0.05, Normal(rng, 300, 5), Normal(rng, 1, 300).Data)
	CheckGradient(t, p, Normal(rng, 20, 5), 1e-6, 1e-6)
	for _, scale := range []float64{1, 40, 1e9} {
		x := Affine(Normal(rng, 50, 5), scale, 0)
		_, exact := Eval(p, x)
		_, fast := Eval(p.Fast(), x)
		Close(t, "fast gradient", fast.Data, exact.Data, 1e-3)
	}
}

// In low dimension the solver starts from condensed samples and skips far pairs.
func TestLargeFitsInLowDimensionAreWithinTolerance(t *testing.T) {
	for d := 1; d <= 4; d++ {
		rng := Rand(d)
		source, target := Weighted(rng, Normal(rng, 2100, d)), Weighted(rng, Normal(rng, 2500, d))
		for i, v := range target.Data {
			target.Data[i] = math.Tanh(3 * v)
		}
		var neighbour *Potential
		for _, eps := range []float64{0.3, 0.004} {
			fit := Must(Fit(t.Context(), source, target, Settings{Eps: eps, Neighbour: neighbour}))
			if actual := marginalError(fit.Potential, source, target); !fit.Converged || actual > DefaultTolerance {
				t.Errorf("d=%d, eps %v: converged=%v with the error %g", d, eps, fit.Converged, actual)
			}
			neighbour = fit.Potential
		}
	}
}

package potential_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/marginal"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// randomBends has pieces that are steep, gentle and, if flat, flat.
func randomBends(rng *rand.Rand, dim int, flat bool) potential.Potential {
	curves := make([]marginal.Curve, dim)
	for k := range curves {
		x, y := -3.0, -3.0
		for range 2 + rng.IntN(12) {
			curves[k].X, curves[k].Y = append(curves[k].X, x), append(curves[k].Y, y)
			x += 0.01 + rng.Float64()
			if !flat || rng.IntN(2) == 0 {
				y += math.Exp(rng.NormFloat64() - 1)
			}
		}
	}
	return potential.ColumnWise(curves)
}

func TestColumnWiseConjugatesMeetFenchelsEquality(t *testing.T) {
	for seed := range 20 {
		rng := Rand(seed)
		f, x := randomBends(rng, 5, false), Affine(Normal(rng, 50, 5), 3, 0)
		CheckGradient(t, f, x, 1e-7, 1e-4)
		values, y := Eval(f, x)
		conjugates, back := Eval(f.(potential.Invertible).Conjugate(), y)
		Close(t, "there and back", back.Data, x.Data, 1e-9)
		for i := range values {
			Close(t, "f + f*", []float64{values[i] + conjugates[i]}, []float64{floats.Dot(x.Row(i), y.Row(i))}, 1e-9)
		}
	}
}

func TestAMixIsItsSum(t *testing.T) {
	for seed := range 20 {
		rng := Rand(seed)
		scaling := &potential.Quadratic{A: potential.ScalarForm(0.7), From: Normal(rng, 1, 3).Data, To: Normal(rng, 1, 3).Data}
		terms := []potential.Term{
			{Weight: 0.5, Potential: randomBends(rng, 3, true)},
			{Weight: 0.2, Potential: scaling},
			{Weight: 0.3, Potential: randomBends(rng, 3, true)},
		}
		mix, x := potential.Mix(terms...), Affine(Normal(rng, 50, 3), 4, 0)
		values, images := Eval(mix, x)
		wantValues, wantImages := Eval(potential.Sum(terms...), x)
		Close(t, "the values", values, wantValues, 1e-9)
		Close(t, "the images", images.Data, wantImages.Data, 1e-9)
		if _, exact := mix.(potential.Invertible); !exact {
			t.Error("the mix has no exact conjugate")
		}
	}
}

func TestFlatAndSteepColumnsAreInvertedInAFewSteps(t *testing.T) {
	const rows, dim, share = 40, 60, 0.05
	rng := Rand(1)
	g := Must(gaussian.Fit(sample.Uniform(Normal(rng, 700, dim)), sample.Uniform(Normal(rng, 700, dim))))
	f := potential.Sum(potential.Term{Weight: 1 - share, Potential: randomBends(rng, dim, true)}, potential.Term{Weight: share, Potential: g})
	x := Normal(rng, rows, dim)
	_, y := Eval(f, x)
	got := Must(potential.Solver{Guide: g, Floor: g.A, FloorScale: share, Gap: 1e-10}.Solve(t.Context(), f, y, sample.Matrix{}))
	Close(t, "the preimages", got.Point.Data, x.Data, 1e-4)
	if got.Evaluations > 4*rows {
		t.Errorf("the line search took %d evaluations", got.Evaluations)
	}
}

package potential_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/marginal"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

func isotropic(seed, d int, slope float64) *potential.Quadratic {
	ends := Normal(Rand(seed), 2, d)
	return &potential.Quadratic{A: potential.ScalarForm(slope), From: ends.Row(0), To: ends.Row(1)}
}

// alongTwoAxes has the same axes whatever the seed.
func alongTwoAxes(seed, d int) potential.Potential {
	kink := 1 + float64(seed)
	curves := []marginal.Curve{
		{X: []float64{-1, 0.3, 1}, Y: []float64{-2, 0, kink}},
		{X: []float64{-1, 0, 2}, Y: []float64{0, kink, kink + 1}},
	}
	return potential.AlongAxes(linalg.Orthonormalise(Normal(Rand(0), 2, d)), potential.ColumnWise(curves), isotropic(seed, d, 0.7))
}

func TestAPotentialAlongAxesKnowsItsDerivativesAndItsConjugate(t *testing.T) {
	for _, d := range []int{2, 5} {
		f, x := alongTwoAxes(1, d), Normal(Rand(2), 30, d)
		CheckGradient(t, f, x, 1e-6, 1e-6)

		values, images := Eval(f, x)
		conjugates, back := Eval(f.(potential.Invertible).Conjugate(), images)
		Close(t, "the preimages", back.Data, x.Data, 1e-10)
		for i := range x.Rows {
			Close(t, "Fenchel's equality", []float64{values[i] + conjugates[i]}, []float64{floats.Dot(x.Row(i), images.Row(i))}, 1e-10)
		}

		const step = 1e-7
		hessians := sample.NewMatrix(x.Rows, d*d)
		f.(potential.Curved).EvalHessian(x, values, images, hessians)
		for i := range x.Rows {
			x.Row(i)[0] += step
		}
		_, ahead := Eval(f, x)
		for i := range x.Rows {
			floats.Sub(ahead.Row(i), images.Row(i))
			floats.Scale(1/step, ahead.Row(i))
			Close(t, "the Hessian's first row", hessians.Row(i)[:d], ahead.Row(i), 1e-5)
		}
	}
}

func TestAMixAlongTheSameAxesIsTheirSumAndIsExact(t *testing.T) {
	const d = 4
	terms := []potential.Term{
		{Weight: 0.2, Potential: isotropic(3, d, 2)},
		{Weight: 0.5, Potential: alongTwoAxes(1, d)},
		{Weight: 0.3, Potential: alongTwoAxes(2, d)},
	}
	mixed, x := potential.Mix(terms...), Normal(Rand(4), 30, d)
	values, images := Eval(mixed, x)
	wantValues, wantImages := Eval(potential.Sum(terms...), x)
	Close(t, "the values", values, wantValues, 1e-10)
	Close(t, "the images", images.Data, wantImages.Data, 1e-10)
	if _, exact := mixed.(potential.Invertible); !exact {
		t.Error("the mix has no exact conjugate")
	}
}

// On the line, x ↦ x − 3 left of 0 and x ↦ 2x + 1 right of it. The target's gate lies at −3.5, inside the left piece's range.
func TestAPiecewisePotentialIsSolvedWithinItsPieces(t *testing.T) {
	gate := func(left, right float64) potential.Gate {
		return potential.Gate{Centres: sample.Matrix{Rows: 2, Cols: 1, Data: []float64{left, right}}, Pieces: []int32{0, 1}}
	}
	line := func(slope, offset float64) *potential.Quadratic {
		return &potential.Quadratic{A: potential.ScalarForm(slope), From: []float64{0}, To: []float64{offset}}
	}
	p := &potential.Piecewise{
		Source: gate(-5, 5),
		Target: gate(-12, 5),
		Maps:   []*potential.Quadratic{line(1, -3), line(2, 1)},
		Levels: []float64{4, 7},
	}
	f := potential.Sum(potential.Term{Weight: 0.99, Potential: p}, potential.Term{Weight: 0.01, Potential: Scaling(1, 1)})
	x := sample.Matrix{Rows: 4, Cols: 1, Data: []float64{-6, -0.2, 0.5, 8}}
	values, images := Eval(f, x)
	solver := potential.Solver{Guide: Scaling(1, 1), Floor: potential.ScalarForm(0.01), Gap: 1e-14}
	solved := Must(solver.Solve(t.Context(), f, images, sample.Matrix{}))
	Close(t, "the preimages", solved.Point.Data, x.Data, 1e-6)
	for i, value := range values {
		if miss := value + solved.Value[i] - x.Data[i]*images.Data[i]; math.Abs(miss) > 1e-9 {
			t.Errorf("at %v Fenchel's equality is off by %v", x.Data[i], miss)
		}
	}
}

package potential_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// cosh is Σ cosh(xₖ): 1-strongly convex, with no Hessian, and with the conjugate Σ y·asinh y − √(1+y²).
type cosh struct {
	dim  int
	sign float64
}

func (c cosh) Dim() int { return c.dim }

func (c cosh) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	clear(value)
	for i, v := range x.Data {
		value[i/c.dim] += c.sign * math.Cosh(v)
		gradient.Data[i] = c.sign * math.Sinh(v)
	}
}

func TestCertificateBracketsTheConjugateAtEveryStep(t *testing.T) {
	for seed := range 12 {
		d := 1 + seed*3
		y := Affine(Normal(Rand(seed), 60, d), 2, 0)
		for _, steps := range []int{1, 2, 4, 0} {
			solver := potential.Solver{Guide: Scaling(d, 2), Floor: potential.ScalarForm(1), MaxSteps: steps, Gap: 1e-12}
			c := Must(solver.Solve(t.Context(), cosh{d, 1}, y, sample.Matrix{}))
			for i := range y.Rows {
				exact := 0.0
				for _, v := range y.Row(i) {
					exact += v*math.Asinh(v) - math.Hypot(1, v)
				}
				if exact < c.Value[i]-1e-11 || exact > c.Value[i]+c.Gap[i]+1e-11 || steps == 0 && c.Gap[i] > 1e-12 {
					t.Fatalf("d=%d, %d steps: %v is not within %g above %v", d, steps, exact, c.Gap[i], c.Value[i])
				}
			}
		}
	}
}

func TestHardEntropicConjugatesFinishAndIgnoreTheirBatch(t *testing.T) {
	for _, d := range []int{1, 3, 20, 40} {
		rng, ridge := Rand(d), Scaling(d, 0.01)
		entropic := sinkhorn.New(0.02, Normal(rng, 200, d), Normal(rng, 1, 200).Data)
		f := potential.Sum(potential.Term{Weight: 1, Potential: entropic}, potential.Term{Weight: 1, Potential: ridge})
		y, solver := Normal(rng, 100, d), potential.Solver{Guide: Scaling(d, 1), Floor: ridge.A}
		all := Must(solver.Solve(t.Context(), f, y, sample.Matrix{}))
		if worst := floats.Max(all.Gap); worst > potential.DefaultGap {
			t.Errorf("d=%d: a gap of %g is left", d, worst)
		}
		Close(t, "a row alone", Must(solver.Solve(t.Context(), f, y.Slice(70, 71), sample.Matrix{})).Point.Data, all.Point.Row(70), 0)
	}
}

func TestQuadraticConjugatesMeetFenchelsEquality(t *testing.T) {
	rng := Rand(1)
	core := potential.DenseForm(
		sample.Matrix{Rows: 2, Cols: 2, Data: []float64{2, 1, 1, 1}},
		sample.Matrix{Rows: 2, Cols: 2, Data: []float64{1, -1, -1, 2}},
	)
	basis := Must(linalg.PrincipalAxes(Normal(rng, 30, 5), 2))
	for d, form := range map[int]*potential.Form{2: core, 3: potential.ScalarForm(3), 5: core.Embed(basis, 0.25)} {
		plain := &potential.Quadratic{A: form, From: Normal(rng, 1, d).Data, To: Normal(rng, 1, d).Data}
		restored := Must(potential.RestoreQuadratic(Must(plain.Record()), d))
		reframed := potential.Reframe(
			plain,
			potential.Affine{Scale: 3, Shift: Normal(rng, 1, d).Data},
			potential.Affine{Scale: 0.2, Shift: Normal(rng, 1, d).Data},
		)
		for _, f := range []potential.Potential{plain, restored, reframed} {
			x := Normal(rng, 9, d)
			CheckGradient(t, f, x, 1e-4, 1e-7)
			value, y := Eval(f, x)
			conjugate, back := Eval(f.(potential.Invertible).Conjugate(), y)
			Close(t, "inverse", back.Data, x.Data, 1e-11)
			for i := range x.Rows {
				Close(t, "f + f*", []float64{value[i] + conjugate[i]}, []float64{floats.Dot(x.Row(i), y.Row(i))}, 1e-11)
			}
		}
	}
}

func TestCheckConvex(t *testing.T) {
	x := Normal(Rand(1), 50, 3)
	if err := potential.CheckConvex(t.Context(), cosh{3, 1}, x); err != nil {
		t.Error(err)
	}
	if err := potential.CheckConvex(t.Context(), cosh{3, -1}, x); !errors.Is(err, potential.ErrNotConvex) {
		t.Errorf("a concave function gave %v", err)
	}
}

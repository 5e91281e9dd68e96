package ssnb

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

type goldenInterpolant struct {
	Value, Conjugate  []float64
	Gradient          Rows
	ConjugateGradient Rows `json:"conjugate_gradient"`
}

type goldenCase struct {
	Lower             float64 `json:"l"`
	Upper             float64 `json:"L"`
	X, Targets, Z     Rows
	Weights, U        []float64
	Objective         float64
	QueryX            Rows `json:"query_x"`
	QueryY            Rows `json:"query_y"`
	Smallest, Largest goldenInterpolant
}

func TestAgainstAConeSolver(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for _, c := range Cases[goldenCase](t, "testdata/ssnb.json") {
			bounds, name := Bounds{c.Lower, c.Upper}, fmt.Sprintf("n=%d d=%d", c.X.Rows, c.X.Cols)
			knots, converged := newProjector(
				sample.Set{Matrix: c.X.Matrix, Weights: c.Weights},
				bounds,
				1e-10,
			).project(t.Context(), c.Targets.Matrix)
			if !converged {
				t.Errorf("%s: not converged", name)
			}
			objective := 0.0
			for i, w := range c.Weights {
				objective += w * math.Pow(floats.Distance(knots.Gradients.Row(i), c.Targets.Row(i), 2), 2)
			}
			Close(t, name+": z", knots.Gradients.Data, c.Z.Data, 1e-5)
			Close(t, name+": objective", []float64{objective}, []float64{c.Objective}, 1e-6)
			for interpolant, want := range map[Interpolant]goldenInterpolant{Smallest: c.Smallest, Largest: c.Largest} {
				f := newPotential(knotSet{c.X.Matrix, c.Z.Matrix, c.U}, bounds, interpolant)
				value, gradient := Eval(f, c.QueryX.Matrix)
				conjugate, inverse := Eval(f.Conjugate(), c.QueryY.Matrix)
				Close(t, name+": value", value, want.Value, 1e-6)
				Close(t, name+": gradient", gradient.Data, want.Gradient.Data, 1e-5)
				Close(t, name+": conjugate", conjugate, want.Conjugate, 1e-6)
				Close(t, name+": inverse", inverse.Data, want.ConjugateGradient.Data, 1e-5)
				_, atKnots := Eval(newPotential(knots, bounds, interpolant), c.X.Matrix)
				Close(t, name+": our own knots are interpolated", atKnots.Data, c.Z.Data, 1e-4)
			}
		}
	})
}

func TestFittedMapsKeepTheirBoundsAndInvert(t *testing.T) {
	bounds := []Bounds{{0.5, 2}, {0.01, 0.02}, {30, 31}, {1e-3, 1e3}, {0.9, 0.9001}, {0.2, 8}, {1e-6, 1e4}}
	for seed := range 42 {
		rng, d, b := Rand(seed), []int{1, 2, 3, 8, 30, 2}[seed%6], bounds[seed%len(bounds)]
		p, scale := Must(problem.New(problem.Names()[3+seed%4], d, rng)), []float64{1, 1e-4, 1, 1e3, 1}[seed%5]
		x, y := Affine(p.Source(150, rng), scale, 0), Affine(p.Target(110, rng), scale, 0)
		copy(x.Data, x.Slice(100, 130).Data) // duplicates
		name := fmt.Sprintf("seed %d, d=%d, %v", seed, d, b)
		fit := Must(Fit(t.Context(), Weighted(rng, x), Weighted(rng, y), Settings{Bounds: b, Interpolant: Interpolant(seed / 2 % 3)}))
		if !fit.Converged {
			t.Errorf("%s: not converged", name)
		}
		fresh := Affine(p.Source(40, rng), 1.5*scale, 0)
		_, images := Eval(fit.Potential, fresh)
		dx, dy := make([]float64, d), make([]float64, d)
		for i := range fresh.Rows {
			for j := range i {
				floats.SubTo(dx, fresh.Row(i), fresh.Row(j))
				floats.SubTo(dy, images.Row(i), images.Row(j))
				if square := floats.Dot(
					dx,
					dx,
				); floats.Dot(dx, dy) < b.Lower*square*(1-1e-6)-1e-9*scale*scale ||
					floats.Dot(dy, dy) > b.Upper*b.Upper*square*(1+1e-6) {
					t.Fatalf("%s: a pair breaks the bounds", name)
				}
			}
		}
		_, back := Eval(fit.Potential.Conjugate(), images)
		_, again := Eval(fit.Potential, back)
		Close(t, name+": the inverse's images", Affine(again, 1/scale, 0).Data, Affine(images, 1/scale, 0).Data, 1e-5)
		if b.Upper < 1e8*b.Lower { // beyond that, rounding in the images leaves their preimages undetermined
			Close(t, name+": inverse", Affine(back, 1/scale, 0).Data, Affine(fresh, 1/scale, 0).Data, 1e-5)
		}
	}
}

func TestTheLineSolverAgreesWithTheGeneralOne(t *testing.T) {
	for seed := range 10 {
		rng, bounds := Rand(seed), Bounds{0.3, 1 + float64(seed)}
		line, targets := Weighted(rng, Normal(rng, 40, 1)), Normal(rng, 40, 1)
		floats.AddScaled(targets.Data, float64(seed%3), line.Data)
		plane, planeTargets := sample.Set{Matrix: sample.NewMatrix(40, 2), Weights: line.Weights}, sample.NewMatrix(40, 2)
		for i := range 40 {
			plane.Row(i)[0], planeTargets.Row(i)[0] = line.Data[i], targets.Data[i]
		}
		exact, _ := newProjector(line, bounds, 0).project(t.Context(), targets)
		general, _ := newProjector(plane, bounds, 1e-9).project(t.Context(), planeTargets)
		for i, z := range exact.Gradients.Data {
			Close(t, "z", []float64{z, 0}, general.Gradients.Row(i), 1e-4)
		}
	}
}

// Package ssnb fits smooth strongly convex nearest Brenier potentials (Paty, d'Aspremont and Cuturi 2020):
// the l-strongly convex, L-smooth function whose gradient pushes the source closest to the target.
// It needs no cone solver, for fitting or for evaluation.
package ssnb

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Bounds are the least and greatest curvature of a potential: 0 < Lower < Upper.
type Bounds struct{ Lower, Upper float64 }

// knotSet has the values and gradients that a potential takes at some points.
type knotSet struct {
	Points, Gradients sample.Matrix
	Values            []float64
}

// Interpolant chooses among the potentials in the class that pass through the knots (Taylor, Hendrickx and Glineur 2017).
type Interpolant int

// The interpolants.
const (
	Mean     Interpolant = iota // the mean of the other two, which usually has the least error if the bounds are close
	Smallest                    // the one in the paper
	Largest
)

var interpolantNames = []string{"mean", "smallest", "largest"}

// Potential is an interpolant of knots. It respects its bounds even if the knots are slightly inconsistent with them.
type Potential struct {
	potential.Curved
	conjugate   potential.Potential
	knots       knotSet
	bounds      Bounds
	interpolant Interpolant
}

// newPotential returns an interpolant of knots, which it keeps.
func newPotential(knots knotSet, bounds Bounds, interpolant Interpolant) *Potential {
	p := &Potential{knots: knots, bounds: bounds, interpolant: interpolant}
	switch interpolant {
	case Smallest:
		p.Curved, p.conjugate = smallest(knots, bounds)
	case Largest:
		p.Curved, p.conjugate = largest(knots, bounds)
	default:
		low, _ := smallest(knots, bounds)
		high, start := largest(knots, bounds)
		mean := potential.Sum(potential.Term{Weight: 0.5, Potential: low}, potential.Term{Weight: 0.5, Potential: high})
		p.Curved = mean.(potential.Curved)
		p.conjugate = newSolvedConjugate(p.Curved, start, knots, bounds)
	}
	return p
}

// Conjugate implements [potential.Invertible].
func (p *Potential) Conjugate() potential.Potential { return p.conjugate }

// envelope is α|x|²/2 − β·Q(γx), the shape of both extreme interpolants and of their conjugates.
type envelope struct {
	alpha, beta, gamma float64
	qp                 func() *simplexQP
}

func newEnvelope(alpha, beta, gamma float64, vertices sample.Matrix, b []float64, bScale float64) envelope {
	return envelope{alpha, beta, gamma, sync.OnceValue(func() *simplexQP {
		return newSimplexQP(vertices, floats.ScaleTo(make([]float64, len(b)), bScale, b))
	})}
}

// reduced returns the knots of f − Lower·|x|²/2, a convex function that is Upper − Lower smooth.
func (k knotSet) reduced(lower float64) (w sample.Matrix, v []float64) {
	w, v = k.Gradients.Clone(), slices.Clone(k.Values)
	floats.AddScaled(w.Data, -lower, k.Points.Data)
	for j := range v {
		v[j] -= lower * floats.Dot(k.Points.Row(j), k.Points.Row(j)) / 2
	}
	return w, v
}

func smallest(k knotSet, b Bounds) (f, conjugate envelope) {
	w, a := k.reduced(b.Lower)
	width := b.Upper - b.Lower
	for j := range a {
		a[j] += floats.Dot(w.Row(j), w.Row(j))/(2*width) - floats.Dot(w.Row(j), k.Points.Row(j))
	}
	sigma := b.Upper / (b.Lower * width)
	f = newEnvelope(b.Lower, 1/width, width, w, a, -width)
	conjugate = newEnvelope(1/b.Lower, -sigma, width/b.Upper, w, a, -1/sigma)
	return f, conjugate
}

func largest(k knotSet, b Bounds) (f, conjugate envelope) {
	p, offsets := k.reduced(b.Lower)
	width := b.Upper - b.Lower
	for j := range offsets {
		offsets[j] -= floats.Dot(p.Row(j), p.Row(j)) / (2 * width)
	}
	floats.AddScaledTo(p.Data, k.Points.Data, -1/width, p.Data)
	sigma := width * b.Lower / b.Upper
	f = newEnvelope(b.Upper, -width, 1, p, offsets, 1/width)
	conjugate = newEnvelope(1/b.Upper, sigma, 1/b.Lower, p, offsets, 1/sigma)
	return f, conjugate
}

func (e envelope) Dim() int { return e.qp().vertices.Cols }

func (e envelope) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	e.EvalHessian(x, value, gradient, sample.Matrix{})
}

func (e envelope) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	w := e.qp().newWolfe()
	q := make([]float64, x.Cols)
	clear(hessian.Data)
	for i := range x.Rows {
		floats.ScaleTo(q, e.gamma, x.Row(i))
		value[i] = e.alpha*floats.Dot(x.Row(i), x.Row(i))/2 - e.beta*w.solve(q)
		floats.ScaleTo(gradient.Row(i), e.alpha, x.Row(i))
		floats.AddScaled(gradient.Row(i), e.beta*e.gamma, w.point)
		if hessian.Cols > 0 {
			w.addProjection(hessian.Row(i), e.beta*e.gamma*e.gamma)
			for k := range x.Cols {
				hessian.Row(i)[k*x.Cols+k] += e.alpha
			}
		}
	}
}

// solvedConjugate is the conjugate of the mean interpolant, solved from that of the largest.
type solvedConjugate struct {
	f, start potential.Potential
	solver   potential.Solver
}

// newSolvedConjugate solves in units of the knots' size, as the solver expects.
func newSolvedConjugate(f, start potential.Potential, knots knotSet, bounds Bounds) potential.Potential {
	origin := make([]float64, knots.Points.Cols)
	size := func(m sample.Matrix) potential.Affine {
		return potential.Affine{Scale: cmp.Or(floats.Norm(m.Data, 2)/math.Sqrt(float64(len(m.Data))), 1), Shift: origin}
	}
	x, y := size(knots.Points), size(knots.Gradients)
	solver := potential.Solver{
		Guide: &potential.Quadratic{A: potential.ScalarForm(1), From: origin, To: origin},
		Floor: potential.ScalarForm(bounds.Lower * x.Scale / y.Scale),
		Gap:   1e-18,
	}
	solved := solvedConjugate{f: potential.Reframe(f, x, y), start: potential.Reframe(start, y, x), solver: solver}
	x.Scale, y.Scale = 1/x.Scale, 1/y.Scale
	return potential.Reframe(solved, y, x)
}

func (c solvedConjugate) Dim() int { return c.f.Dim() }

func (c solvedConjugate) Eval(y sample.Matrix, value []float64, gradient sample.Matrix) {
	c.start.Eval(y, value, gradient)
	solved, err := c.solver.Solve(context.Background(), c.f, y, gradient)
	copy(gradient.Data, solved.Point.Data)
	for i := range value {
		// An unfinished solve must not pass for an exact one.
		value[i] = solved.Value[i]
		if err != nil || solved.Gap[i] > potential.DefaultGap*max(1, math.Abs(value[i])) {
			value[i], gradient.Row(i)[0] = math.NaN(), math.NaN()
		}
	}
}

// Record implements [potential.Recordable].
func (p *Potential) Record() (potential.Record, error) {
	return potential.Record{
		Kind:    Family{}.Name(),
		Numbers: map[string]float64{"lower": p.bounds.Lower, "upper": p.bounds.Upper, "interpolant": float64(p.interpolant)},
		Arrays:  map[string]sample.Matrix{"points": p.knots.Points, "gradients": p.knots.Gradients, "values": potential.Vector(p.knots.Values)},
	}, nil
}

// Restore implements [family.Restorer].
func (Family) Restore(record potential.Record, dim int) (potential.Potential, error) {
	r := potential.Reader{Record: record}
	points := r.Array("points", potential.AnyLength, dim)
	knots := knotSet{points, r.Array("gradients", points.Rows, dim), r.Array("values", 1, points.Rows).Data}
	bounds := Bounds{r.Positive("lower"), r.Positive("upper")}
	interpolant := Interpolant(r.Numbers["interpolant"])
	r.Require(bounds.Lower < bounds.Upper, "upper")
	r.Require(interpolant >= Mean && interpolant <= Largest, "interpolant")
	if r.Err != nil {
		return nil, r.Err
	}
	return newPotential(knots, bounds, interpolant), nil
}

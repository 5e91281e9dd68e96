package potential

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// splitting solves ∇f(z) = y for f = s + q, where s is column-wise and q is quadratic, by the accelerated proximal gradient method
// (Nesterov 1983; Beck and Teboulle 2009). Curves that are flat in one place and steep in the next stall a line search across
// many columns. Here each step inverts them exactly, so only q's conditioning matters.
type splitting struct {
	quadratic Potential
	// inverse is the conjugate of s + greatest·|z|²/2.
	inverse Potential
	// least and greatest bound q's curvature.
	least, greatest float64
}

// newSplitting returns nil unless f has that form.
func newSplitting(f Potential) *splitting {
	var separable, quadratic []Term
	s := new(splitting)
	for _, t := range flatten(Term{1, f}) {
		q, isQuadratic := t.Potential.(*Quadratic)
		switch {
		case isSeparable(t.Potential):
			separable = append(separable, t)
		case isQuadratic:
			least, greatest := q.A.Spectrum()
			quadratic = append(quadratic, t)
			s.least += t.Weight * least
			s.greatest += t.Weight * greatest
		default:
			return nil
		}
	}
	if separable == nil || quadratic == nil {
		return nil
	}
	origin := make([]float64, f.Dim())
	proximal := Term{s.greatest, &Quadratic{A: ScalarForm(1), From: origin, To: origin}}
	exact, invertible := mergeColumnWise(append(separable, proximal)).(Invertible)
	if !invertible {
		return nil
	}
	s.quadratic = Sum(quadratic...)
	s.inverse = exact.Conjugate()
	return s
}

// flatten lists the terms of nested sums.
func flatten(t Term) []Term {
	nested, isSum := t.Potential.(interface{ parts() []Term })
	if !isSum {
		return []Term{t}
	}
	var terms []Term
	for _, part := range nested.parts() {
		terms = append(terms, flatten(Term{t.Weight * part.Weight, part.Potential})...)
	}
	return terms
}

// improve moves each z towards its solution, until the squared residual is about under the given one.
func (s *splitting) improve(ctx context.Context, y, z sample.Matrix, squaredResidual float64) {
	const mostSteps = 200
	root := math.Sqrt(s.least / s.greatest)
	momentum := (1 - root) / (1 + root)
	ahead := z.Clone()                         // the point after the momentum step
	pulled := sample.NewMatrix(z.Rows, z.Cols) // y − ∇q(ahead) + greatest·ahead
	next := sample.NewMatrix(z.Rows, z.Cols)
	values := make([]float64, z.Rows)
	rows := make([]int, z.Rows)
	for i := range rows {
		rows[i] = i
	}
	// The rows still moving are kept at the top of the work matrices.
	for step := 0; step < mostSteps && len(rows) > 0 && ctx.Err() == nil; step++ {
		n := len(rows)
		s.quadratic.Eval(ahead.Slice(0, n), values[:n], pulled.Slice(0, n))
		for k, i := range rows {
			floats.SubTo(pulled.Row(k), y.Row(i), pulled.Row(k))
			floats.AddScaled(pulled.Row(k), s.greatest, ahead.Row(k))
		}
		s.inverse.Eval(pulled.Slice(0, n), values[:n], next.Slice(0, n))
		moving := rows[:0]
		for k, i := range rows {
			floats.Sub(ahead.Row(k), next.Row(k))
			if s.greatest*s.greatest*floats.Dot(ahead.Row(k), ahead.Row(k)) > squaredResidual {
				to := ahead.Row(len(moving))
				floats.ScaleTo(to, 1+momentum, next.Row(k))
				floats.AddScaled(to, -momentum, z.Row(i))
				moving = append(moving, i)
			}
			copy(z.Row(i), next.Row(k))
		}
		rows = moving
	}
}

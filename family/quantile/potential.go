// Package quantile is column-wise quantile mapping: each column goes through its own increasing curve, from the source's
// quantiles to the target's. In one dimension, and wherever the columns bend alone, that is the optimal map.
package quantile

import (
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Potential is Σₖ φₖ(xₖ), where each φₖ′ is a continuous, piecewise linear curve.
type Potential struct{ columns []column }

type column struct {
	marginal.Curve
	// For each knot, φ there and the slope of the piece that starts there.
	integrals, slopes []float64
}

// New returns the potential whose map is the given curves, which must not jump.
func New(curves []marginal.Curve) *Potential {
	p := &Potential{make([]column, len(curves))}
	for k, curve := range curves {
		c := column{curve, make([]float64, len(curve.X)), make([]float64, len(curve.X)-1)}
		for piece := range c.slopes {
			c.slopes[piece] = curve.Slope(piece)
			c.integrals[piece+1] = c.integrals[piece] + (c.X[piece+1]-c.X[piece])*(c.Y[piece]+c.Y[piece+1])/2
		}
		// φ is zero near the centre, so that its values stay small where most points are.
		centre := c.integrals[curve.Piece(0)]
		for knot := range c.integrals {
			c.integrals[knot] -= centre
		}
		p.columns[k] = c
	}
	return p
}

// Dim implements [potential.Potential].
func (p *Potential) Dim() int { return len(p.columns) }

// Eval implements [potential.Potential].
func (p *Potential) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	p.EvalHessian(x, value, gradient, sample.Matrix{})
}

// EvalHessian implements [potential.Curved].
func (p *Potential) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	clear(value)
	clear(hessian.Data)
	for k := range p.columns {
		c := &p.columns[k]
		for i := range x.Rows {
			v := x.Data[i*x.Cols+k]
			piece := c.Piece(v)
			step := v - c.X[piece]
			image := c.Y[piece] + c.slopes[piece]*step
			gradient.Data[i*x.Cols+k] = image
			value[i] += c.integrals[piece] + step*(c.Y[piece]+image)/2
			if hessian.Cols > 0 {
				hessian.Row(i)[k*x.Cols+k] = c.slopes[piece]
			}
		}
	}
}

// Record implements [potential.Recordable].
func (p *Potential) Record() (potential.Record, error) {
	curves := make([]marginal.Curve, len(p.columns))
	for k, c := range p.columns {
		curves[k] = c.Curve
	}
	return potential.CurvesRecord(Family{}.Name(), curves), nil
}

// Restore implements [family.Restorer].
func (Family) Restore(record potential.Record, dim int) (potential.Potential, error) {
	r := potential.Reader{Record: record}
	curves := r.Curves(dim)
	r.Require(!slices.ContainsFunc(curves, func(c marginal.Curve) bool { return !c.Valid() }), "knots")
	if r.Err != nil {
		return nil, r.Err
	}
	p := New(curves)
	r.Require(!slices.ContainsFunc(p.columns, func(c column) bool { return !(slices.Max(c.slopes) < math.Inf(1)) }), "knots")
	return p, r.Err
}

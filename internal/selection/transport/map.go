// Package transport holds the map that a selection ends in: how it is applied and inverted, and how it is saved.
package transport

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Map is a transport map in the user's coordinates.
type Map struct {
	Frame *prepare.Frame
	// Potential is in the frame's working coordinates. Gaussian is the Gaussian potential of the rows that it was fitted on.
	Potential potential.Potential
	Gaussian  *potential.Quadratic
	// Onto reports that the potential is strongly convex, so that every point has a preimage.
	Onto bool

	// PartsTies adds a trace of the Gaussian map. Rows that are tied in one column then have images in the order that the other
	// columns suggest, even under a shift or a column-wise map, and a curve can give the target's atoms their shares.
	PartsTies bool
	// Recorrelation, unless nil, is an affine map that follows the potential's, in working coordinates.
	Recorrelation *potential.Quadratic
	// Forward and Backward finish the outputs of the map and of its inverse. Both are nil, or neither is.
	Forward, Backward *finish.Rules
	// Calibrated reports that those rules were fitted to the map, and so can draw from the plan.
	Calibrated bool
	// Growth, unless nil, has the growth factors of an unbalanced fit.
	Growth *prepare.Factors
	// Halves has two maps for each replicate, which were fitted on the two halves of the rows.
	Halves []*Map
}

// Moved is a set of points after a map.
type Moved struct {
	Points sample.Matrix
	// Extrapolated lists the rows, counted from 0, that lie far outside the sample that the map was fitted on.
	Extrapolated []int
	// Regularised lists the rows that the map does not reach, for which the regularised map was inverted.
	Regularised []int
}

// Dim returns the number of columns that the map takes and gives.
func (m *Map) Dim() int { return len(m.Frame.Source.Centre) }

var errCannotDraw = errors.New("this model holds one map, exactly as it was fitted, and no plan to draw from; " +
	"fit again with the default candidates, or with stack among them")

// Move transports source points or, for the inverse, target points. draw may be nil.
func (m *Map) Move(ctx context.Context, points sample.Matrix, inverse bool, draw *finish.Draw) (out Moved, err error) {
	if draw != nil && !m.Calibrated {
		return out, errCannotDraw
	}
	if points.Rows == 0 {
		return Moved{Points: sample.Matrix{Cols: m.Dim()}}, nil
	}
	if points.Cols != m.Dim() || len(points.Data) != points.Rows*points.Cols {
		return out, m.check(points)
	}
	out, err = m.moveBlocks(ctx, points, inverse)
	if err != nil {
		return Moved{}, err
	}
	rules := m.Forward
	if inverse {
		rules = m.Backward
	}
	if rules != nil {
		rules.Apply(points, out.Points, draw)
	}
	return out, nil
}

func (m *Map) check(points sample.Matrix) error {
	_, err := sample.Input{Points: points}.Checked("the input", m.Dim(), nil)
	return err
}

// trace is the weight of the Gaussian map that parts ties. It is too little for the opposite direction to mind.
const trace = 1e-5

// Images returns the images of source points, before the forward rules.
func (m *Map) Images(ctx context.Context, points sample.Matrix) (sample.Matrix, error) {
	f := potential.Fast(m.Potential)
	if m.PartsTies {
		f = potential.Sum(potential.Term{Weight: 1 - trace, Potential: f}, potential.Term{Weight: trace, Potential: m.Gaussian})
	}
	_, images, err := potential.Evaluate(ctx, f, m.Frame.Enter(&m.Frame.Source, points))
	if err == nil && m.Recorrelation != nil {
		_, images, err = potential.Evaluate(ctx, m.Recorrelation, images)
	}
	if err != nil {
		return images, err
	}
	return m.Frame.Leave(&m.Frame.Source, &m.Frame.Target, points, images), nil
}

// Preimages undoes the whole forward map, and stops before the backward rules. It also lists the rows that were regularised.
func (m *Map) Preimages(ctx context.Context, points sample.Matrix) (preimages sample.Matrix, regularised []int, err error) {
	if m.Forward != nil {
		points = m.Forward.Undo(points)
	}
	y := m.Frame.Enter(&m.Frame.Target, points)
	if m.Recorrelation != nil {
		if _, y, err = potential.Evaluate(ctx, m.Recorrelation.Conjugate(), y); err != nil {
			return preimages, nil, err
		}
	}
	if preimages, regularised, err = m.solve(ctx, y); err != nil {
		return preimages, nil, err
	}
	if m.PartsTies {
		_, affine, err := potential.Evaluate(ctx, m.Gaussian.Conjugate(), y)
		if err != nil {
			return preimages, nil, err
		}
		floats.Scale(1-trace, preimages.Data)
		floats.AddScaled(preimages.Data, trace, affine.Data)
	}
	return m.Frame.Leave(&m.Frame.Target, &m.Frame.Source, points, preimages), regularised, nil
}

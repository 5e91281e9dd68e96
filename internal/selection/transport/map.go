// Package transport holds the map that a selection ends in: how it is applied and inverted, and how it is saved.
package transport

import (
	"context"
	"fmt"
	"math"

	"brenier.example/brenier/internal/numeric/parallel"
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

// Apply transports source points.
func (m *Map) Apply(ctx context.Context, points sample.Matrix) (Moved, error) {
	return m.move(&m.Frame.Source, &m.Frame.Target, points, func(x sample.Matrix) (sample.Matrix, []int, error) {
		_, images, err := potential.Evaluate(ctx, potential.Fast(m.Potential), x)
		return images, nil, err
	})
}

// Invert transports target points back to the source.
func (m *Map) Invert(ctx context.Context, points sample.Matrix) (Moved, error) {
	return m.move(&m.Frame.Target, &m.Frame.Source, points, func(y sample.Matrix) (sample.Matrix, []int, error) { return m.preimages(ctx, y) })
}

func (m *Map) move(from, to *prepare.Side, points sample.Matrix, move func(sample.Matrix) (sample.Matrix, []int, error)) (Moved, error) {
	if points.Rows == 0 {
		return Moved{Points: sample.Matrix{Cols: m.Dim()}}, nil
	}
	if _, err := (sample.Input{Points: points}).Checked("the input", m.Dim(), nil); err != nil {
		return Moved{}, err
	}
	images, regularised, err := move(m.Frame.Enter(from, points))
	if err != nil {
		return Moved{}, err
	}
	out := Moved{Points: m.Frame.Leave(from, to, points, images), Regularised: regularised}
	unusable := -1
	parallel.For(2, func(check int) {
		if check == 0 {
			out.Extrapolated = from.Outside(points)
		} else {
			unusable = sample.FirstBeyond(out.Points.Data, math.MaxFloat64)
		}
	})
	if unusable >= 0 {
		return Moved{}, fmt.Errorf("the map could not be evaluated at row %d, which may lie too far from the data", unusable/points.Cols+1)
	}
	return out, nil
}

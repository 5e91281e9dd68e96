package brenier

import (
	"context"
	"fmt"
	"math"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/internal/prepare"
	"brenier.example/brenier/potential"
)

// Model is a fitted transport map. Its methods may be called from several goroutines at once.
type Model struct {
	Description

	frame    *prepare.Frame
	gaussian *potential.Quadratic
	f        potential.Potential // in working coordinates
}

// Description is what a model says about itself.
type Description struct {
	// ID, Family and Params identify the candidate.
	ID     string        `json:"id"`
	Family string        `json:"family"`
	Params family.Params `json:"params"`
	// Columns names the coordinates, or is nil.
	Columns []string `json:"columns,omitempty"`
	// Leaderboard is the ranking that chose the model. It is nil for a candidate from a work directory.
	Leaderboard *Leaderboard `json:"leaderboard,omitempty"`

	// Fingerprint, in a work directory, identifies the rows and settings that a candidate was fitted with.
	// Unconverged and Note are its fit's remarks.
	Fingerprint string `json:"fingerprint,omitempty"`
	Unconverged string `json:"unconverged,omitempty"`
	Note        string `json:"note,omitempty"`
}

// Dim returns the number of columns that the map takes and gives.
func (m *Model) Dim() int { return len(m.frame.Source.Centre) }

// Standardized reports whether the map was fitted with [Options.Standardize].
func (m *Model) Standardized() bool { return m.frame.Scales != nil }

// Components returns the number of principal components that the map was fitted on, or zero for all columns.
func (m *Model) Components() int { return m.frame.Basis.Rows }

// Align checks a sample, and puts its columns in the model's order if both have names.
func (m *Model) Align(s Sample) (Sample, error) { return s.check("the sample", m.Dim(), m.Columns) }

// WithPotential returns a copy of the model whose map is the gradient of f, which is in the data's coordinates, as in [Custom].
// With it a program can store the rest of a model whose winner is code.
func (m *Model) WithPotential(f potential.Potential) *Model {
	other := *m
	other.f = (&arena{frame: m.frame}).adopt(f, m.frame.Raw(), m.frame.Raw())
	return &other
}

// Transported is a set of points after a map.
type Transported struct {
	Points Matrix
	// Extrapolated lists the rows, counted from 0, that lie far outside the sample that the map was fitted on.
	Extrapolated []int
	// Regularised lists the rows that the map does not reach, for which [Model.Invert] inverted the regularised map.
	Regularised []int
}

// Apply transports source points. A row's image does not depend on the other rows.
func (m *Model) Apply(ctx context.Context, points Matrix) (Transported, error) {
	return m.transport(&m.frame.Source, &m.frame.Target, points, func(x Matrix) (Matrix, []int, error) {
		_, images, err := potential.Evaluate(ctx, potential.Fast(m.f), x)
		return images, nil, err
	})
}

// Invert transports target points back to the source.
func (m *Model) Invert(ctx context.Context, points Matrix) (Transported, error) {
	return m.transport(&m.frame.Target, &m.frame.Source, points, func(y Matrix) (Matrix, []int, error) { return m.preimages(ctx, y) })
}

func (m *Model) transport(from, to *prepare.Side, points Matrix, move func(Matrix) (Matrix, []int, error)) (Transported, error) {
	if points.Rows == 0 {
		return Transported{Points: Matrix{Cols: m.Dim()}}, nil
	}
	if _, err := (Sample{Points: points}).check("the input", m.Dim(), nil); err != nil {
		return Transported{}, err
	}
	images, regularised, err := move(m.frame.Enter(from, points))
	if err != nil {
		return Transported{}, err
	}
	out := Transported{Points: m.frame.Leave(from, to, points, images), Regularised: regularised}
	unusable := -1
	parallel.For(2, func(check int) {
		if check == 0 {
			out.Extrapolated = from.Outside(points)
		} else {
			unusable = firstBeyond(out.Points.Data, math.MaxFloat64)
		}
	})
	if unusable >= 0 {
		return Transported{}, fmt.Errorf("the map could not be evaluated at row %d, which may lie too far from the data", unusable/points.Cols+1)
	}
	return out, nil
}

// Interpolate returns the points a fraction t of the way along the straight lines from points to their images.
// For t = 1 it returns images itself.
func Interpolate(points, images Matrix, t float64) Matrix {
	if t == 1 {
		return images
	}
	out := images.Clone()
	for i, v := range points.Data {
		out.Data[i] = (1-t)*v + t*out.Data[i]
	}
	return out
}

package transport

import (
	"context"
	"fmt"
	"math"
	"slices"

	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/sample"
)

// Options say how a model moves points. The root package's ApplyOptions explain them.
type Options struct {
	Inverse     bool
	Sample      bool
	Seed        uint64
	FirstRow    int
	KeepMissing bool
	Labels      []string
	To          string
}

// Transport moves points, minding the model's no-data codes. With KeepMissing, a row with a gap comes out as NaN.
func (m Model) Transport(ctx context.Context, points sample.Matrix, o Options) (Moved, error) {
	var draw *finish.Draw
	if o.Sample {
		draw = &finish.Draw{Seed: o.Seed, FirstRow: o.FirstRow}
	}
	points, route, gaps, err := m.admit(points, o)
	if err != nil {
		return Moved{}, err
	}
	moved, err := m.moveByLabel(ctx, points, route, o.Inverse, draw)
	if err != nil || gaps == nil {
		return moved, err
	}
	markGaps(moved.Points, gaps)
	isGap := func(i int) bool { return math.IsNaN(moved.Points.Row(i)[0]) }
	moved.Extrapolated = slices.DeleteFunc(moved.Extrapolated, isGap)
	moved.Regularised = slices.DeleteFunc(moved.Regularised, isGap)
	return moved, nil
}

func markGaps(results sample.Matrix, gaps []int) {
	for _, i := range gaps {
		copy(results.Row(i), slices.Repeat([]float64{math.NaN()}, results.Cols))
	}
}

// admit finds each row's label and the gaps. An ordinary point holds each gap's place, so that the other rows keep their numbers
// and their draws.
func (m Model) admit(points sample.Matrix, o Options) (filled sample.Matrix, route, gaps []int, err error) {
	if route, err = m.route(points.Rows, o); err != nil {
		return points, nil, nil, err
	}
	if gaps, err = m.gaps(points, o); err != nil {
		return points, nil, nil, err
	}
	if gaps != nil {
		points = points.Clone()
	}
	for _, i := range gaps {
		copy(points.Row(i), m.inputSide(o).Centre)
	}
	for i, k := range route {
		if k == noLabel {
			gaps = append(gaps, i)
		}
	}
	return points, route, gaps, nil
}

func (m Model) inputSide(o Options) *prepare.Side {
	if o.Inverse {
		return &m.Frame.Target
	}
	return &m.Frame.Source
}

// gaps lists the rows with a missing value. A no-data code is an error unless gaps are kept, as is one that was never declared.
func (m Model) gaps(points sample.Matrix, o Options) (rows []int, err error) {
	if points.Cols != m.Dim() || len(points.Data) != points.Rows*points.Cols || !o.KeepMissing && m.Missing == nil && !m.Calibrated {
		return nil, nil // there are none, or moving the points will say what is wrong
	}
	side := m.inputSide(o)
	for i := range points.Rows {
		gap := false
		for k, v := range points.Row(i) {
			declared := m.Missing != nil && sample.IsCode(v, m.Missing)
			place := func() string { return fmt.Sprintf("row %d, %s", i+1, prepare.ColumnName(m.Columns, k)) }
			switch {
			case o.KeepMissing && (declared || math.IsNaN(v) || math.IsInf(v, 0)):
				gap = true
			case declared:
				return nil, fmt.Errorf("%s holds the no-data code %v; keep such rows as gaps with --keep-missing", place(), v)
			case m.Calibrated && (v < side.Low[k] || v > side.High[k]) && prepare.LooksLikeCode(v, side.Low[k], side.High[k]):
				return nil, fmt.Errorf("%s holds %v, which looks like a no-data code; declare it with --missing %[2]v", place(), v)
			}
		}
		if gap {
			rows = append(rows, i)
		}
	}
	return rows, nil
}

package transport

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// solve solves ∇f(z) = y in working coordinates. Where that has no solution, as outside the hull of an entropic map's
// targets, it returns the preimage under the regularised map, and lists the row.
func (m *Map) solve(ctx context.Context, y sample.Matrix) (z sample.Matrix, regularised []int, err error) {
	if exact, ok := m.Potential.(potential.Invertible); ok {
		_, z, err = potential.Evaluate(ctx, exact.Conjugate(), y)
		return z, nil, err
	}
	if !m.Onto {
		return m.solveByFading(ctx, y)
	}

	// The forward map is evaluated in single precision, and a residual near its rounding needs no more than that.
	const residual = 3e-5 // in working units
	gap := residual * residual / (2 * semidual.LeastShare)
	solver := potential.Solver{Guide: m.Gaussian, Floor: m.Gaussian.A, FloorScale: semidual.LeastShare, Gap: gap}
	direct, err := solver.Solve(ctx, m.Potential, y, sample.Matrix{})
	if err != nil {
		return z, nil, err
	}
	var stalled []int
	for i, reached := range direct.Gap {
		if !(reached <= gap) {
			stalled = append(stalled, i)
		}
	}
	if stalled == nil {
		return direct.Point, nil, nil
	}
	rest, regularised, err := m.solveByFading(ctx, y.Take(stalled))
	if err != nil {
		return z, nil, err
	}
	direct.Point.Put(stalled, rest)
	return direct.Point, sample.Pick(stalled, regularised), nil
}

// solveByFading blends the map with the Gaussian one, and lets that share fade.
// A preimage that exists settles; one that does not grows as the share's reciprocal.
func (m *Map) solveByFading(ctx context.Context, y sample.Matrix) (z sample.Matrix, regularised []int, err error) {
	const (
		residual            = 1e-7 // in working units
		leastReach, extents = 50, 3
		roughGap            = 1e-6
		gapSlack            = 1e4 // a row has settled if its gap is within this multiple of the one asked for
	)
	reach := leastReach + extents*m.Frame.Extent(&m.Frame.Source) // a preimage beyond this is running off to infinity
	if m.Onto {
		reach = math.Inf(1)
	}
	solve := func(share, gap, reach float64, y, start sample.Matrix) (potential.Conjugates, error) {
		solver := potential.Solver{Guide: m.Gaussian, Floor: m.Gaussian.A, FloorScale: share, Gap: gap / (2 * share), Reach: reach}
		return solver.Solve(ctx, semidual.Blend(m.Potential, m.Gaussian, share), y, start)
	}
	rough, err := solve(semidual.LightShare, roughGap, 0, y, sample.Matrix{})
	if err != nil {
		return z, nil, err
	}
	rows := make([]int, y.Rows)
	path := rough.Point.Clone()
	for i := range rows {
		rows[i] = i
	}
	for _, step := range []struct{ share, gap float64 }{{3e-3, 1e-7}, {1e-5, 1e-10}, {1e-10, residual * residual}} {
		if len(rows) == 0 {
			break
		}
		c, err := solve(step.share, step.gap, reach, y.Take(rows), path.Take(rows))
		if err != nil {
			return z, nil, err
		}
		path.Put(rows, c.Point)
		var settled []int
		for k, i := range rows {
			if floats.Norm(c.Point.Row(k), math.Inf(1)) <= reach && 2*step.share*c.Gap[k] < gapSlack*step.gap {
				settled = append(settled, i)
			}
		}
		rows = settled
	}
	for i := range y.Rows {
		if _, exact := slices.BinarySearch(rows, i); !exact {
			regularised = append(regularised, i)
		}
	}
	blended, err := solve(semidual.LightShare, residual*residual, 0, y.Take(regularised), rough.Point.Take(regularised))
	path.Put(regularised, blended.Point)
	return path, regularised, err
}

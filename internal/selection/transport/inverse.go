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
	const residual = 1e-7                           // in working units
	reach := 50 + 3*m.Frame.Extent(&m.Frame.Source) // a preimage beyond this is running off to infinity
	if m.Onto {
		reach = math.Inf(1)
	}
	if exact, ok := m.Potential.(potential.Invertible); ok {
		_, z, err = potential.Evaluate(ctx, exact.Conjugate(), y)
		return z, nil, err
	}
	solve := func(share, gap, reach float64, y, start sample.Matrix) (potential.Conjugates, error) {
		solver := potential.Solver{Guide: m.Gaussian, Floor: m.Gaussian.A, FloorScale: share, Gap: gap / (2 * share), Reach: reach}
		return solver.Solve(ctx, semidual.Blend(m.Potential, m.Gaussian, share), y, start)
	}
	rough, err := solve(semidual.LightShare, 1e-6, 0, y, sample.Matrix{})
	if err != nil {
		return z, nil, err
	}
	// Let the Gaussian share fade. A preimage that exists settles; one that does not grows as the share's reciprocal.
	rows, path := make([]int, y.Rows), rough.Point.Clone()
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
			if floats.Norm(c.Point.Row(k), math.Inf(1)) <= reach && 2*step.share*c.Gap[k] < 1e4*step.gap {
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

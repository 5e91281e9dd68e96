package finish

import (
	"context"
	"slices"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Continue returns f plus a convex term that is flat over the source's range, and beyond it gives each column the slope that f lacks.
// An entropic map goes flat there, and a network may. The slope wanted is that of the column's tail in the data, or the
// Gaussian map's if that is less. Everything is in working coordinates.
func Continue(ctx context.Context, f potential.Potential, gaussian *potential.Quadratic, rows sample.Pair) (potential.Potential, error) {
	const enough = 0.8 // of the slope wanted
	d := f.Dim()
	edges := edgesOf(rows.Source.Matrix)
	own, err := edges.slopes(ctx, f)
	if err != nil {
		return nil, err
	}
	affine, err := edges.slopes(ctx, gaussian)
	if err != nil {
		return nil, err
	}
	ramps, needed := make([]marginal.Curve, d), make([]bool, d)
	parallel.For(d, func(k int) {
		var lacking [2]float64
		if min(own[0][k]/affine[0][k], own[1][k]/affine[1][k]) < enough {
			tails := marginal.Match(marginal.Of(rows.Source, k), marginal.Of(rows.Target, k), nil).TailSlopes()
			for end, tail := range tails {
				if wanted := min(tail, affine[end][k]); own[end][k] < enough*wanted {
					lacking[end] = max(0, wanted-max(own[end][k], 0))
					needed[k] = true
				}
			}
		}
		low, high := edges.values[0][k], edges.values[1][k]
		step := edges.step(k)
		ramps[k] = marginal.Curve{X: []float64{low - step, low, high, high + step}, Y: []float64{-lacking[0] * step, 0, 0, lacking[1] * step}}
		if low == high {
			ramps[k] = marginal.Curve{X: []float64{low - step, low, low + step}, Y: []float64{-lacking[0] * step, 0, lacking[1] * step}}
		}
	})
	if !slices.Contains(needed, true) {
		return f, nil
	}
	return potential.Mix(potential.Term{Weight: 1, Potential: f}, potential.Term{Weight: 1, Potential: potential.ColumnWise(ramps)}), nil
}

// edges are the ends of a sample's range: for the low end and the high end of each column, the value and its row.
type edges struct {
	points sample.Matrix
	values [2][]float64
	rows   [2][]int
}

func edgesOf(points sample.Matrix) edges {
	e := edges{points: points}
	for end := range 2 {
		e.values[end], e.rows[end] = points.Take([]int{0}).Data, make([]int, points.Cols)
	}
	for i := range points.Rows {
		for k, v := range points.Row(i) {
			if v < e.values[0][k] {
				e.values[0][k], e.rows[0][k] = v, i
			} else if v > e.values[1][k] {
				e.values[1][k], e.rows[1][k] = v, i
			}
		}
	}
	return e
}

// step is the unit of distance beyond an edge: about two deviations of a normal column.
func (e edges) step(k int) float64 {
	if width := e.values[1][k] - e.values[0][k]; width > 0 {
		return width / 3
	}
	return 1
}

// slopes pushes each column's most extreme rows outward, and measures how far that column's image follows.
// It starts one step out, where an entropic map has run out of targets. In wide data one probe pushes several columns at once.
func (e edges) slopes(ctx context.Context, f potential.Potential) (slopes [2][]float64, err error) {
	const fewestProbes, mostProbes, mostValues, steps = 16, 128, 1 << 18, 3
	d := e.points.Cols
	probes := min(d, mostProbes, max(fewestProbes, mostValues/d))
	for end, sign := range []float64{-1, 1} {
		at := e.points.Take(e.rows[end][:probes])
		beyond := at.Clone()
		for k, v := range e.values[end] {
			at.Row(k % probes)[k] = v + sign*e.step(k)
			beyond.Row(k % probes)[k] = v + sign*(1+steps)*e.step(k)
		}
		_, images, err := potential.Evaluate(ctx, potential.Fast(f), sample.Concat(at, beyond))
		if err != nil {
			return slopes, err
		}
		for k := range d {
			rise := images.Row(probes + k%probes)[k] - images.Row(k % probes)[k]
			slopes[end] = append(slopes[end], rise/(sign*steps*e.step(k)))
		}
	}
	return slopes, nil
}

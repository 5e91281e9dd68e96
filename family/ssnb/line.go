package ssnb

import (
	"cmp"
	"context"
	"slices"

	"brenier.example/brenier/sample"
)

// lineProjector is the projection in one dimension: least squares with slopes between the bounds, solved exactly.
type lineProjector struct {
	points sample.Set
	bounds Bounds
}

// kink is a point where the derivative of the cost so far changes its slope.
type kink struct{ at, rise float64 }

// project runs a dynamic programme over the sorted points. The least cost of the points so far, as a function of the last
// gradient, has a piecewise linear derivative. Passing to the next point cuts that at its root and slides the halves apart.
func (p lineProjector) project(_ context.Context, targets sample.Matrix) (knotSet, bool) {
	n, x := p.points.Rows, p.points.Data
	order := make([]int, n)
	roots := make([]float64, n)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(x[a], x[b]) })
	// Each side's kinks are stacked nearest last, and stored less the distance that the side has slid.
	var sides [2][]kink
	var slid [2]float64
	root, slope := 0.0, 0.0
	for k, i := range order {
		if k > 0 {
			sides[0] = append(sides[0], kink{root - slid[0], -slope})
			sides[1] = append(sides[1], kink{root - slid[1], slope})
			gap := x[i] - x[order[k-1]]
			root += p.bounds.Lower * gap
			slope = 0
			slid[0] += p.bounds.Lower * gap
			slid[1] += p.bounds.Upper * gap
		}
		slope += p.points.Weights[i]
		height := p.points.Weights[i] * (root - targets.Data[i])
		side, direction := 0, -1.0
		if height < 0 {
			side, direction = 1, 1
		}
		for len(sides[side]) > 0 {
			last := len(sides[side]) - 1
			next := sides[side][last]
			at := next.at + slid[side]
			if direction*(height+slope*(at-root)) >= 0 {
				break
			}
			height += slope * (at - root)
			root = at
			slope = max(slope+direction*next.rise, p.points.Weights[i])
			sides[side] = sides[side][:last]
			sides[1-side] = append(sides[1-side], kink{at - slid[1-side], next.rise})
		}
		root -= height / slope
		roots[k] = root
	}
	knots := knotSet{p.points.Matrix, sample.NewMatrix(n, 1), make([]float64, n)}
	z := knots.Gradients.Data
	z[order[n-1]] = root
	for k := n - 2; k >= 0; k-- {
		i, after := order[k], order[k+1]
		gap := x[after] - x[i]
		z[i] = min(max(roots[k], z[after]-p.bounds.Upper*gap), z[after]-p.bounds.Lower*gap)
		knots.Values[i] = knots.Values[after] - gap*(z[i]+z[after])/2
	}
	return knots, true
}

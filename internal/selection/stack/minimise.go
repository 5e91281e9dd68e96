package stack

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// objective is J as a function of the weights, on some of the held-out rows.
type objective struct {
	*mixer
	over simplex
	// linear is each member's mean value on the sources, in which J is linear.
	linear  []float64
	batches []*batch
}

// batch is some held-out targets of one fold, whose weights are their shares of the whole objective.
type batch struct {
	fold      int
	targets   sample.Set
	preimages sample.Matrix // from the last evaluation
}

// point is J and its derivatives at some weights.
type point struct {
	weights, gradient []float64
	value             float64
	// metric estimates the Hessian, as if the stack had the Gaussian's curvature everywhere.
	metric sample.Matrix
}

// at uses ∂J/∂wₖ = E fₖ(x) − E fₖ(z), where z are the targets' preimages under the stack.
func (o *objective) at(ctx context.Context, weights []float64, withMetric bool) (point, error) {
	const roughGap, gapPerColumn, fewSteps = 1e-4, 1e-5, 100
	count := len(weights)
	p := point{weights, slices.Clone(o.linear), floats.Dot(weights, o.linear), sample.NewMatrix(count, count)}
	var blend potential.Potential
	for at, b := range o.batches {
		if at == 0 || b.fold != o.batches[at-1].fold {
			blend = potential.Fast(o.blend(weights).OnFold(b.fold))
		}
		g := o.members[o.over.floor].Fits[b.fold].(*potential.Quadratic)
		y := b.targets
		gap := max(roughGap, gapPerColumn*float64(y.Cols))
		solver := potential.Solver{Guide: g, Floor: g.A, FloorScale: weights[o.over.floor], Gap: gap, MaxSteps: fewSteps}
		conjugates, err := solver.Conjugate(ctx, blend, y.Matrix, b.preimages)
		if err != nil {
			return p, err
		}
		b.preimages = conjugates.Point
		p.value += floats.Dot(y.Weights, conjugates.Value)
		misses := sample.NewMatrix(count, len(y.Data))
		for _, k := range o.over.members {
			values, images, err := potential.Evaluate(ctx, potential.Fast(o.members[k].Fits[b.fold]), conjugates.Point)
			if err != nil {
				return p, err
			}
			p.gradient[k] -= floats.Dot(y.Weights, values)
			floats.SubTo(misses.Row(k), images.Data, y.Data)
		}
		for k := 0; withMetric && k < count; k++ {
			scaled := sample.NewMatrix(y.Rows, y.Cols)
			g.A.Inverse().Apply(scaled, sample.Matrix{Rows: y.Rows, Cols: y.Cols, Data: misses.Row(k)})
			linalg.ScaleRows(scaled, func(i int) float64 { return y.Weights[i] })
			for l := range count {
				p.metric.Row(k)[l] += floats.Dot(scaled.Data, misses.Row(l))
			}
		}
	}
	if math.IsNaN(p.value + floats.Sum(p.gradient)) {
		return p, errors.New("a member is not finite at the stack's preimages")
	}
	return p, nil
}

// minimise runs a quasi-Newton method (BFGS) over the simplex. At ctx's deadline it returns the best weights so far.
func (o *objective) minimise(ctx context.Context, start []float64) ([]float64, error) {
	const mostSteps, enoughPerColumn = 20, 2e-6
	enough := enoughPerColumn * float64(o.folds.HeldOut.Source.Cols)
	best, err := o.at(ctx, start, true)
	metric := best.metric
	for steps := 0; err == nil && steps < mostSteps; steps++ {
		weights := o.over.withoutNegligible(best, metric).best(best, metric)
		step := floats.SubTo(make([]float64, len(weights)), weights, best.weights)
		if -floats.Dot(step, best.gradient) < enough {
			break
		}
		var next point
		if next, err = o.at(ctx, weights, false); err != nil {
			break
		}
		// A step that overshoots still teaches the metric, so the next one is shorter.
		updateBFGS(metric, step, floats.SubTo(make([]float64, len(weights)), next.gradient, best.gradient))
		if next.value < best.value {
			best = next
		}
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	return prune(slices.Clone(best.weights)), nil
}

// lightest is the least weight at which a member is worth applying.
const lightest = 0.03

// prune drops the lighter members, in place.
func prune(weights []float64) []float64 {
	floor := floorOf(weights)
	for k, w := range weights {
		if k != floor && w < lightest {
			weights[k] = 0
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

func updateBFGS(metric sample.Matrix, step, change []float64) {
	image := make([]float64, len(step))
	for k := range image {
		image[k] = floats.Dot(metric.Row(k), step)
	}
	predicted, actual := floats.Dot(step, image), floats.Dot(step, change)
	if !(predicted > 0 && actual > 0) {
		return
	}
	for k := range image {
		floats.AddScaled(metric.Row(k), change[k]/actual, change)
		floats.AddScaled(metric.Row(k), -image[k]/predicted, image)
	}
}

// best minimises the quadratic model by moving weight between the two members that disagree most, over and over.
func (s simplex) best(at point, metric sample.Matrix) []float64 {
	weights, slopes := slices.Clone(at.weights), slices.Clone(at.gradient)
	spare := func(k int) float64 {
		if k == s.floor {
			return weights[k] - semidual.LeastShare
		}
		return weights[k]
	}
	const mostMoves = 5000
	const leastSpare, leastDisagreement, leastCurvature = 1e-15, 1e-10, 1e-12
	for range mostMoves {
		to, from := s.floor, -1
		for _, k := range s.members {
			if slopes[k] < slopes[to] {
				to = k
			}
			if spare(k) > leastSpare && (from < 0 || slopes[k] > slopes[from]) {
				from = k
			}
		}
		if slopes[from]-slopes[to] < leastDisagreement {
			break
		}
		curvature := metric.Row(to)[to] + metric.Row(from)[from] - 2*metric.Row(to)[from]
		amount := min(spare(from), (slopes[from]-slopes[to])/max(curvature, leastCurvature))
		weights[to], weights[from] = weights[to]+amount, weights[from]-amount
		floats.AddScaled(slopes, amount, metric.Row(to))
		floats.AddScaled(slopes, -amount, metric.Row(from))
	}
	return weights
}

// withoutNegligible leaves out the members that have no weight and would gain too little to be kept. Every member with any weight
// is evaluated at each step of each conjugate.
func (s simplex) withoutNegligible(at point, metric sample.Matrix) simplex {
	proposed := s.best(at, metric)
	s.members = slices.DeleteFunc(slices.Clone(s.members), func(k int) bool { return at.weights[k] == 0 && proposed[k] < lightest })
	return s
}

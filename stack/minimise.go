package stack

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// objective is J as a function of the weights, over some panels.
type objective struct {
	panels []Panel
	// sourceMeans is each member's mean value on the source, in which J is linear.
	sourceMeans []float64
	preimages   []sample.Matrix
}

// point is J and its derivatives at some weights.
type point struct {
	weights, gradient []float64
	value             float64
	// metric estimates the Hessian, as if the stack had the Gaussian's curvature everywhere.
	metric sample.Matrix
}

func newObjective(ctx context.Context, panels []Panel) (*objective, error) {
	o := &objective{panels, make([]float64, len(panels[0].Members)), make([]sample.Matrix, len(panels))}
	for _, panel := range panels {
		for k, member := range panel.Members {
			values, _, err := potential.Evaluate(ctx, potential.Fast(member), panel.Criterion.Source.Matrix)
			if err != nil {
				return nil, err
			}
			o.sourceMeans[k] += floats.Dot(values, panel.Criterion.Source.Weights) / float64(len(panels))
		}
	}
	return o, nil
}

// at uses ∂J/∂wₖ = E fₖ(x) − E fₖ(z), where z are the targets' preimages under the stack.
func (o *objective) at(ctx context.Context, weights []float64, withMetric bool) (point, error) {
	count, share := len(weights), 1/float64(len(o.panels))
	p := point{weights, slices.Clone(o.sourceMeans), floats.Dot(weights, o.sourceMeans), sample.NewMatrix(count, count)}
	for f, panel := range o.panels {
		g, y := panel.Criterion.Gaussian, panel.Criterion.Target
		solver := potential.Solver{Guide: g, Floor: g.A, FloorScale: weights[0], Gap: 1e-4, MaxSteps: 100}
		conjugates, err := solver.Solve(ctx, potential.Fast(Combine(panel.Members, weights)), y.Matrix, o.preimages[f])
		if err != nil {
			return p, err
		}
		o.preimages[f] = conjugates.Point
		p.value += share * floats.Dot(y.Weights, conjugates.Value)
		misses := sample.NewMatrix(count, len(y.Data))
		for k, member := range panel.Members {
			values, images, err := potential.Evaluate(ctx, potential.Fast(member), conjugates.Point)
			if err != nil {
				return p, err
			}
			p.gradient[k] -= share * floats.Dot(y.Weights, values)
			floats.SubTo(misses.Row(k), images.Data, y.Data)
		}
		for k := 0; withMetric && k < count; k++ {
			scaled := sample.NewMatrix(y.Rows, y.Cols)
			g.A.Inverse().Apply(scaled, sample.Matrix{Rows: y.Rows, Cols: y.Cols, Data: misses.Row(k)})
			linalg.ScaleRows(scaled, func(i int) float64 { return share * y.Weights[i] })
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

// minimise runs a quasi-Newton method over the simplex.
func minimise(ctx context.Context, panels []Panel, start []float64) ([]float64, error) {
	const mostSteps, enough = 20, 2e-6
	o, err := newObjective(ctx, panels)
	if err != nil {
		return nil, err
	}
	at, err := o.at(ctx, start, true)
	if err != nil {
		return nil, err
	}
	metric := at.metric
	for range mostSteps {
		next := bestOnSimplex(at, metric)
		step := floats.SubTo(make([]float64, len(next)), next, at.weights)
		if -floats.Dot(step, at.gradient) < enough*float64(panels[0].Criterion.Source.Cols) {
			break
		}
		trial, err := o.at(ctx, next, false)
		if err != nil {
			return nil, err
		}
		// A step that overshoots still teaches the metric, so the next one is shorter.
		updateBFGS(metric, step, floats.SubTo(make([]float64, len(next)), trial.gradient, at.gradient))
		if trial.value < at.value {
			at = trial
		}
	}
	return prune(slices.Clone(at.weights)), nil
}

// prune drops, in place, the members too light to be worth applying.
func prune(weights []float64) []float64 {
	const lightest = 0.03
	for k, w := range weights {
		if k > 0 && w < lightest {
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

// bestOnSimplex minimises the quadratic model by moving weight between the two members that disagree most, over and over.
func bestOnSimplex(at point, metric sample.Matrix) []float64 {
	weights, slopes := slices.Clone(at.weights), slices.Clone(at.gradient)
	spare := func(k int) float64 {
		if k == 0 {
			return weights[0] - LeastGaussian
		}
		return weights[k]
	}
	for range 5000 {
		to, from := floats.MinIdx(slopes), -1
		for k, slope := range slopes {
			if spare(k) > 1e-15 && (from < 0 || slope > slopes[from]) {
				from = k
			}
		}
		if slopes[from]-slopes[to] < 1e-10 {
			break
		}
		curvature := metric.Row(to)[to] + metric.Row(from)[from] - 2*metric.Row(to)[from]
		amount := min(spare(from), (slopes[from]-slopes[to])/max(curvature, 1e-12))
		weights[to], weights[from] = weights[to]+amount, weights[from]-amount
		floats.AddScaled(slopes, amount, metric.Row(to))
		floats.AddScaled(slopes, -amount, metric.Row(from))
	}
	return weights
}

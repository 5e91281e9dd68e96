package experiment

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

const (
	conjugateDelta     = 0.1  // f has δ·|z|²/2 added
	conjugateTolerance = 1e-3 // on |∇f(z) − y|
	conjugateStream    = 0
)

// Conjugate times three ways to solve ∇f(z) = y for an entropic potential. All start from z = y and use the same kernels.
// The full protocol solves for 1000 targets, and the quick one for 24.
func Conjugate(ctx context.Context, p Protocol) (Outcome, error) {
	const (
		n, d              = 1000, 8
		quickQueries      = 24
		sinkhornTolerance = 1e-5
	)
	queries := quickQueries
	if p.Full {
		queries = n
	}
	rng := rand.New(rand.NewPCG(p.Seed, conjugateStream))
	truth, err := problem.New("tensorised", d, rng)
	if err != nil {
		return Outcome{}, err
	}
	source := sample.Uniform(truth.Source(n, rng))
	target := sample.Uniform(truth.Target(n, rng))
	y := truth.Target(queries, rng)
	width := diameter(target.Matrix)

	origin := make([]float64, d)
	ridge := &potential.Quadratic{A: potential.ScalarForm(conjugateDelta), From: origin, To: origin}
	solver := potential.Solver{
		Guide: &potential.Quadratic{A: potential.ScalarForm(1), From: origin, To: origin},
		Floor: ridge.A,
		Gap:   conjugateTolerance * conjugateTolerance / (2 * conjugateDelta),
	}
	out := Outcome{
		Table:  [][]string{{"eps", "method", "steps a point", "seconds"}},
		Legend: fmt.Sprintf("Conjugates at %d points, to |∇f(z) − y| ≤ %g, with δ = %g.", queries, conjugateTolerance, conjugateDelta),
	}
	lines := []chart.Series{
		{Name: "first order", Colour: chart.Grey, Mark: chart.Line},
		{Name: "damped Newton", Colour: chart.Orange, Mark: chart.Line},
		{Name: "ours", Colour: chart.Green, Mark: chart.Line},
	}
	for _, eps := range []float64{0.1, 0.05, 0.01, 0.005} {
		p.Progress(fmt.Sprint("eps = ", eps))
		fit, err := sinkhorn.Fit(ctx, source, target, sinkhorn.Settings{Eps: eps, Tolerance: sinkhornTolerance})
		if err != nil {
			return out, err
		}
		f := potential.Sum(potential.Term{Weight: 1, Potential: fit.Potential}, potential.Term{Weight: 1, Potential: ridge}).(potential.Curved)
		firstOrder := func() (int, error) {
			smoothness := width*width/eps + conjugateDelta
			return iterate(ctx, f, y, false, func(step, _ []float64) { floats.Scale(1/(2*smoothness), step) })
		}
		dampedNewton := func() (int, error) {
			return iterate(ctx, f, y, true, func(step, hessian []float64) {
				linalg.Cholesky(hessian, d)
				linalg.CholeskySolve(hessian, d, step)
				a := width / eps * floats.Norm(step, 2)
				floats.Scale(math.Log1p(a)/a, step)
			})
		}
		ours := func() (int, error) {
			conjugates, err := solver.Solve(ctx, f, y, y)
			return conjugates.Evaluations, err
		}
		for k, solve := range []func() (int, error){firstOrder, dampedNewton, ours} {
			start := time.Now()
			steps, err := solve()
			if err != nil {
				return out, err
			}
			seconds := time.Since(start).Seconds()
			line := &lines[k]
			line.X = append(line.X, eps)
			line.Y = append(line.Y, seconds)
			perPoint := float64(steps) / float64(queries)
			out.Table = append(out.Table, []string{fmt.Sprint(eps), line.Name, fmt.Sprintf("%.0f", perPoint), fmt.Sprintf("%.3g", seconds)})
		}
	}
	out.Figures = map[string]chart.Plot{
		"conjugate": {Title: "Time to compute conjugates", XLabel: "eps", YLabel: "seconds", LogX: true, LogY: true, Series: lines},
	}
	return out, nil
}

func diameter(points sample.Matrix) float64 {
	longest := 0.0
	for i := range points.Rows {
		for j := range i {
			longest = max(longest, floats.Distance(points.Row(i), points.Row(j), 2))
		}
	}
	return longest
}

// iterate repeats z −= step until each residual is within tolerance. shape turns a residual into a step. It returns the evaluations made.
func iterate(ctx context.Context, f potential.Curved, y sample.Matrix, newton bool, shape func(step, hessian []float64)) (int, error) {
	const rowsPerTask = 12
	var evaluations atomic.Int64
	err := parallel.RangesUntil(ctx, y.Rows, rowsPerTask, func(lo, hi int) {
		n := hi - lo // the rows not yet solved, which are kept at the front
		goal := y.Slice(lo, hi).Clone()
		z := goal.Clone()
		values := make([]float64, n)
		steps := sample.NewMatrix(n, y.Cols)
		hessians := sample.NewMatrix(n, y.Cols*y.Cols)
		for n > 0 && ctx.Err() == nil {
			evaluations.Add(int64(n))
			if newton {
				f.EvalHessian(z.Slice(0, n), values[:n], steps.Slice(0, n), hessians.Slice(0, n))
			} else {
				f.Eval(z.Slice(0, n), values[:n], steps.Slice(0, n))
			}
			left := 0
			for i := range n {
				floats.Sub(steps.Row(i), goal.Row(i))
				if floats.Norm(steps.Row(i), 2) > conjugateTolerance {
					shape(steps.Row(i), hessians.Row(i))
					floats.SubTo(z.Row(left), z.Row(i), steps.Row(i))
					copy(goal.Row(left), goal.Row(i))
					left++
				}
			}
			n = left
		}
	})
	return int(evaluations.Load()), err
}

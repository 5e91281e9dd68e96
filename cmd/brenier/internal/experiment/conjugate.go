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

const conjugateDelta, conjugateTolerance = 0.1, 1e-3

// Conjugate times three ways to solve ∇f(z) = y for an entropic potential. All start from z = y and use the same kernels.
// The full protocol solves for 1000 targets, and the quick one for 24.
func Conjugate(ctx context.Context, p Protocol) (Outcome, error) {
	const n, d = 1000, 8
	rng, queries := rand.New(rand.NewPCG(p.Seed, 0)), map[bool]int{true: n, false: 24}[p.Full]
	truth, err := problem.New("tensorised", d, rng)
	if err != nil {
		return Outcome{}, err
	}
	source, target, y := sample.Uniform(truth.Source(n, rng)), sample.Uniform(truth.Target(n, rng)), truth.Target(queries, rng)
	origin, width := make([]float64, d), diameter(target.Matrix)
	ridge := &potential.Quadratic{A: potential.ScalarForm(conjugateDelta), From: origin, To: origin}
	guide := &potential.Quadratic{A: potential.ScalarForm(1), From: origin, To: origin}
	out := Outcome{
		Table:  [][]string{{"eps", "method", "steps a point", "seconds"}},
		Legend: fmt.Sprintf("Conjugates at %d points, to |∇f(z) − y| ≤ %g, with δ = %g.", queries, conjugateTolerance, conjugateDelta),
	}
	lines := []chart.Series{
		{Name: "first order", Colour: chart.Grey},
		{Name: "damped Newton", Colour: chart.Orange},
		{Name: "ours", Colour: chart.Green},
	}
	for _, eps := range []float64{0.1, 0.05, 0.01, 0.005} {
		p.Progress(fmt.Sprint("eps = ", eps))
		fit, err := sinkhorn.Fit(ctx, source, target, sinkhorn.Settings{Eps: eps, Tolerance: 1e-5})
		if err != nil {
			return out, err
		}
		f := potential.Sum(potential.Term{Weight: 1, Potential: fit.Potential}, potential.Term{Weight: 1, Potential: ridge}).(potential.Curved)
		for k, solve := range []func() (int, error){
			func() (int, error) {
				return iterate(ctx, f, y, false, func(step, _ []float64) { floats.Scale(1/(2*(width*width/eps+conjugateDelta)), step) })
			},
			func() (int, error) {
				return iterate(ctx, f, y, true, func(step, hessian []float64) {
					linalg.Cholesky(hessian, d)
					linalg.CholeskySolve(hessian, d, step)
					a := width / eps * floats.Norm(step, 2)
					floats.Scale(math.Log1p(a)/a, step)
				})
			},
			func() (int, error) {
				c, err := potential.Solver{Guide: guide, Floor: ridge.A, Gap: conjugateTolerance * conjugateTolerance / (2 * conjugateDelta)}.Solve(ctx, f, y, y)
				return c.Evaluations, err
			},
		} {
			start := time.Now()
			steps, err := solve()
			if err != nil {
				return out, err
			}
			seconds := time.Since(start).Seconds()
			lines[k].Mark, lines[k].X, lines[k].Y = chart.Line, append(lines[k].X, eps), append(lines[k].Y, seconds)
			out.Table = append(
				out.Table,
				[]string{fmt.Sprint(eps), lines[k].Name, fmt.Sprintf("%.0f", float64(steps)/float64(queries)), fmt.Sprintf("%.3g", seconds)},
			)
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
	var evaluations atomic.Int64
	err := parallel.RangesUntil(ctx, y.Rows, 12, func(lo, hi int) {
		goal, n := y.Slice(lo, hi).Clone(), hi-lo
		z, values, steps, hessians := goal.Clone(), make([]float64, n), sample.NewMatrix(n, y.Cols), sample.NewMatrix(n, y.Cols*y.Cols)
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

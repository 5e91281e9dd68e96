package sinkhorn

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/softmax"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Fit].
type Settings struct {
	// Eps is the entropic regularisation for the cost |x−y|²/2. It must be positive.
	Eps float64
	// Tolerance is the L1 error allowed in the marginals, whose mass is 1. Zero means [DefaultTolerance].
	Tolerance float64
	// Neighbour, if fitted to the same targets at another ε, is the starting point.
	Neighbour *Potential
	// Guide, if there is no neighbour, is a potential near the solution. Nil means the identity map.
	Guide potential.Invertible
}

// DefaultTolerance is far below the sampling error of the marginals themselves.
const DefaultTolerance = 1e-4

// Result is what [Fit] reached.
type Result struct {
	Potential *Potential
	// MarginalError is the L1 error of the target marginal. The source marginal is exact.
	MarginalError float64
	// Converged is false if the error stalled above the tolerance.
	Converged bool
	// Passes counts the sweeps over all pairs.
	Passes int
}

// Fit solves entropic transport between two samples, which should be about centred, in memory linear in their sizes.
func Fit(ctx context.Context, source, target sample.Set, s Settings) (Result, error) {
	const (
		largestDrop    = 4    // the ratio of successive ε on the way down
		lastDropSlack  = 1.3  // the last ratio may be this much larger
		passingError   = 0.02 // the tolerance on the way down
		preciseUnder   = 5e-6
		smallestUsable = 1e-13
	)
	if !(s.Eps > 0) {
		return Result{}, errors.New("eps must be positive")
	}
	tolerance := cmp.Or(s.Tolerance, DefaultTolerance)
	order := softmax.SupportOrder(target.Matrix)
	if order != nil {
		source, target = source.Subset(softmax.SourceOrder(source.Matrix)), target.Subset(order)
	}
	solver := newSolver(ctx, source, target)
	defer solver.release()
	if s.Eps < smallestUsable*solver.reach {
		return Result{}, errors.New("eps is too small for double precision at the data's scale")
	}
	from, err := s.start(ctx, source, target, solver.reach/float64(source.Cols))
	if err != nil {
		return Result{}, err
	}
	// The dual, in the potential's units, changes little with ε; the biases are it divided by ε.
	eps, dual := from.eps, from.dual
	bias := make([]float64, target.Rows)
	for {
		last := eps <= s.Eps*largestDrop*lastDropSlack
		goal := max(tolerance, passingError)
		eps /= largestDrop
		if last {
			eps, goal = s.Eps, tolerance
		}
		floats.AddScaledTo(bias, solver.logWeights, -1/eps, dual)
		reached := solver.solve(ctx, eps, bias, goal)
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		p := New(eps, target.Matrix, bias)
		if last {
			p.order = order
			p.coarse = from.coarse
			p.precise = tolerance < preciseUnder
			return Result{Potential: p, MarginalError: reached, Converged: reached <= tolerance, Passes: solver.passes}, nil
		}
		dual = p.dual(target.Weights)
	}
}

// Dual returns the entropic conjugate of the potential at its targets, given their weights.
// Both are in the order of the sample that it was fitted on.
func (p *Potential) Dual(weights []float64) []float64 {
	if p.order == nil {
		return p.dual(weights)
	}
	out := make([]float64, len(weights))
	for j, row := range p.order {
		out[j] = weights[row]
	}
	for j, v := range p.dual(out) {
		out[p.order[j]] = v
	}
	return out
}

func (p *Potential) dual(weights []float64) []float64 {
	dual := make([]float64, len(p.bias))
	for j, h := range p.bias {
		dual[j] = p.eps * (math.Log(weights[j]) - h)
	}
	return dual
}

package ssnb

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/numeric/exactot"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Fit].
type Settings struct {
	Bounds
	Interpolant Interpolant
	// Start is the potential whose map gives the first coupling. Nil means the identity map.
	Start potential.Potential
	// Tolerance is how far the knots may break the bounds, relative to the data's spread. Zero means [DefaultTolerance].
	Tolerance float64
}

// DefaultTolerance changes the map far less than sampling does.
const DefaultTolerance = 3e-3

// Result is what [Fit] reached.
type Result struct {
	Potential *Potential
	// Converged is false if the last projection stopped short of the tolerance.
	Converged bool
	// Rounds counts the projections.
	Rounds int
}

// Fit alternates between coupling the images of the source with the target, exactly, and projecting
// the coupling's barycentres onto the class (Paty, d'Aspremont and Cuturi 2020). The samples should be about centred.
func Fit(ctx context.Context, source, target sample.Set, s Settings) (Result, error) {
	const mostRounds, leastGain = 10, 1e-3
	if !(s.Lower > 0 && s.Lower < s.Upper && s.Upper <= s.Lower*widestRatio) {
		return Result{}, fmt.Errorf("the bounds need 0 < l < L ≤ %g·l", widestRatio)
	}
	images := source
	if s.Start != nil {
		var err error
		_, images.Matrix, err = potential.Evaluate(ctx, s.Start, source.Matrix)
		if err != nil {
			return Result{}, err
		}
	}
	var (
		result Result
		knots  knotSet
		plan   exactot.Plan
	)
	projector := newProjector(source, s.Bounds, cmp.Or(s.Tolerance, DefaultTolerance))
	for ; result.Rounds < mostRounds; result.Rounds++ {
		next, err := exactot.Solve(ctx, images, target, sinkhorn.RoughDual)
		if err != nil {
			return Result{}, err
		}
		if result.Rounds > 0 && next.Cost(images, target) >= (1-leastGain)*plan.Cost(images, target) {
			break // the coupling has as good as repeated
		}
		plan = next
		knots, result.Converged = projector.project(ctx, plan.Barycentres(images, target))
		images.Matrix = knots.Gradients
		if floats.HasNaN(images.Data) {
			return Result{}, errors.New("the projection diverged")
		}
	}
	result.Potential = newPotential(knots, s.Bounds, s.Interpolant)
	return result, ctx.Err()
}

// widestRatio keeps the lower bound visible beside the upper in double precision.
const widestRatio = 1e12

// Package semidual computes the criterion of Vacher and Vialard (2022), J(f) = E f(x) + E f*(y), on held-out samples,
// with its uncertainty. Among convex potentials J is least at the optimal one, and its excess bounds the map's error.
package semidual

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Criterion is J on one pair of held-out samples, which should be about centred and of unit scale.
type Criterion struct {
	sample.Pair
	// Gaussian is the Gaussian potential of the training samples.
	Gaussian *potential.Quadratic
	// Ridge, if set, is the paper's regulariser: a quadratic added to each potential that has no exact conjugate.
	// If nil, each potential but a quadratic is blended with Gaussian, in the share up to [MostShare] that scores best.
	Ridge *potential.Quadratic
	// Gap is the accuracy to which conjugates are certified. Zero means [potential.DefaultGap].
	Gap float64
	// Anchor, unless empty, holds source points on which each potential is given the mean zero. A potential's constant
	// cancels in J but not in its terms, so terms from several fits can be pooled only if all have one anchor.
	Anchor sample.Set
}

// Score is J for one potential, with the terms that make it up.
type Score struct {
	// J ≤ the exact value on these samples ≤ J + Slack.
	J, Slack float64
	// Finished reports whether Slack is as small as was asked.
	Finished bool
	// SourceTerms and TargetTerms are f and f* at each held-out point.
	SourceTerms, TargetTerms []float64
	// Preimages are ∇f* at the held-out targets: good starting points for a similar potential.
	Preimages sample.Matrix
	// Anchored has f on the anchor: one slice for each fold that the score covers.
	Anchored [][]float64
}

// Upper returns the certified upper bound on J. Ranking by it counts an unfinished conjugate against its candidate.
func (s Score) Upper() float64 { return s.J + s.Slack }

// ErrNotFinite reports a potential that gave NaN or infinity.
var ErrNotFinite = errors.New("the potential is not finite on the held-out data")

// Score regularises f and evaluates J. start may be empty, or the Preimages of another score.
func (c *Criterion) Score(ctx context.Context, f potential.Potential, start sample.Matrix) (Score, error) {
	_, affine := f.(*potential.Quadratic)
	if c.Ridge == nil && !affine {
		return c.scoreBestBlend(ctx, f, start)
	}
	return c.ScoreAsIs(ctx, f, 0, start)
}

// ScoreAsIs evaluates J, with no further blending, for a potential that has an exact conjugate or is at least as curved as
// share times the Gaussian one. The paper's regulariser, if there is one, applies as in [Criterion.Score].
func (c *Criterion) ScoreAsIs(ctx context.Context, f potential.Potential, share float64, start sample.Matrix) (Score, error) {
	solver := c.solver(c.Gaussian.A, share)
	_, exact := f.(potential.Invertible)
	if c.Ridge != nil && !exact {
		f = potential.Sum(potential.Term{Weight: 1, Potential: f}, potential.Term{Weight: 1, Potential: c.Ridge})
		solver = c.solver(c.Ridge.A, 1)
	}
	conjugates, err := solver.Conjugate(ctx, f, c.Target.Matrix, start)
	if err != nil {
		return Score{}, err
	}
	side, err := c.SourceSide(ctx, f)
	if err != nil {
		return Score{}, err
	}
	return c.total(side, conjugates)
}

func (c *Criterion) gap() float64 { return cmp.Or(c.Gap, potential.DefaultGap) }

func (c *Criterion) solver(floor *potential.Form, scale float64) potential.Solver {
	return potential.Solver{Guide: c.Gaussian, Floor: floor, FloorScale: scale, Gap: c.gap()}
}

// SourceSide is the part of a score that is linear in the potential.
type SourceSide struct {
	// Values are f at the held-out sources, and Anchored f on the anchor.
	Values, Anchored []float64
	// Level is the mean of Anchored.
	Level float64
}

// SourceSide evaluates f on the source and on the anchor.
func (c *Criterion) SourceSide(ctx context.Context, f potential.Potential) (SourceSide, error) {
	values, _, err := potential.Evaluate(ctx, potential.Fast(f), c.Source.Matrix)
	if err != nil {
		return SourceSide{}, err
	}
	anchored, _, err := potential.Evaluate(ctx, potential.Fast(f), c.Anchor.Matrix)
	return SourceSide{values, anchored, floats.Dot(c.Anchor.Weights, anchored)}, err
}

// total takes over the storage of its arguments.
func (c *Criterion) total(side SourceSide, conjugates potential.Conjugates) (Score, error) {
	floats.AddConst(-side.Level, side.Values)
	floats.AddConst(side.Level, conjugates.Value)
	s := Score{
		J:           floats.Dot(c.Source.Weights, side.Values) + floats.Dot(c.Target.Weights, conjugates.Value),
		Slack:       floats.Dot(c.Target.Weights, conjugates.Gap),
		SourceTerms: side.Values,
		TargetTerms: conjugates.Value,
		Preimages:   conjugates.Point,
		Anchored:    [][]float64{side.Anchored},
	}
	if math.IsNaN(s.Upper()) || math.IsInf(s.J, 0) {
		return Score{}, ErrNotFinite
	}
	// A few points may stall on rounding just short of the gap; only their mean matters.
	const allowedGaps = 10
	s.Finished = s.Slack <= allowedGaps*c.gap()*max(1, math.Abs(s.J))
	return s, nil
}

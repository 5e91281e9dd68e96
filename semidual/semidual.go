// Package semidual computes the criterion of Vacher and Vialard (2022), J(f) = E f(x) + E f*(y), on held-out samples,
// with its uncertainty. Among convex potentials J is least at the optimal one, and its excess bounds the map's error.
package semidual

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Criterion is J on one pair of held-out samples, which should be about centred and of unit scale.
type Criterion struct {
	Source, Target sample.Set
	// Gaussian is the Gaussian potential of the training samples.
	Gaussian *potential.Quadratic
	// Ridge, if set, is the paper's regulariser: a quadratic added to each potential that has no exact conjugate.
	// If nil, each potential f is scored as (1−ρ)f + ρ·Gaussian, with ρ = [GaussianShare].
	Ridge *potential.Quadratic
	// Gap is the accuracy to which conjugates are certified. Zero means [potential.DefaultGap].
	Gap float64
}

// GaussianShare is the weight of the Gaussian potential in the default regulariser. A held-out target outside
// an entropic map's range costs its squared distance over twice this share, so with much less, long tails and high dimension
// hand the win to the Gaussian map; with much more, the blend says too little about the candidate.
const GaussianShare = 1.0 / 3

// LightShare is a Gaussian weight that makes a potential invertible and changes its map little.
const LightShare = 0.1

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
}

// ErrNotFinite reports a potential that gave NaN or infinity.
var ErrNotFinite = errors.New("the potential is not finite on the held-out data")

// Score regularises f and evaluates J. start may be empty, or the Preimages of another score.
func (c *Criterion) Score(ctx context.Context, f potential.Potential, start sample.Matrix) (Score, error) {
	if c.Ridge == nil {
		return c.ScoreAsIs(ctx, Blend(f, c.Gaussian, GaussianShare), GaussianShare, start)
	}
	if exact, ok := f.(potential.Invertible); ok {
		values, points, err := potential.Evaluate(ctx, exact.Conjugate(), c.Target.Matrix)
		if err != nil {
			return Score{}, err
		}
		return c.total(ctx, f, potential.Conjugates{Value: values, Gap: make([]float64, len(values)), Point: points})
	}
	ridged := potential.Sum(potential.Term{Weight: 1, Potential: f}, potential.Term{Weight: 1, Potential: c.Ridge})
	return c.solve(ctx, ridged, potential.Solver{Floor: c.Ridge.A}, start)
}

// ScoreAsIs evaluates J for a potential that is already at least as curved as share times the Gaussian one.
func (c *Criterion) ScoreAsIs(ctx context.Context, f potential.Potential, share float64, start sample.Matrix) (Score, error) {
	return c.solve(ctx, f, potential.Solver{Floor: c.Gaussian.A, FloorScale: share}, start)
}

// Blend returns (1−share)·f + share·g.
func Blend(f, g potential.Potential, share float64) potential.Potential {
	return potential.Sum(potential.Term{Weight: 1 - share, Potential: f}, potential.Term{Weight: share, Potential: g})
}

func (c *Criterion) gap() float64 {
	if c.Gap == 0 {
		return potential.DefaultGap
	}
	return c.Gap
}

func (c *Criterion) solve(ctx context.Context, f potential.Potential, solver potential.Solver, start sample.Matrix) (Score, error) {
	solver.Guide, solver.Gap = c.Gaussian, c.gap()
	conjugates, err := solver.Solve(ctx, f, c.Target.Matrix, start)
	if err != nil {
		return Score{}, err
	}
	return c.total(ctx, f, conjugates)
}

func (c *Criterion) total(ctx context.Context, f potential.Potential, conjugates potential.Conjugates) (Score, error) {
	values, _, err := potential.Evaluate(ctx, potential.Fast(f), c.Source.Matrix)
	if err != nil {
		return Score{}, err
	}
	s := Score{
		J:           floats.Dot(c.Source.Weights, values) + floats.Dot(c.Target.Weights, conjugates.Value),
		Slack:       floats.Dot(c.Target.Weights, conjugates.Gap),
		SourceTerms: values, TargetTerms: conjugates.Value, Preimages: conjugates.Point,
	}
	if math.IsNaN(s.J - s.J + s.Slack) {
		return Score{}, ErrNotFinite
	}
	// A few points may stall on rounding just short of the gap; only their mean matters.
	s.Finished = s.Slack <= 10*c.gap()*max(1, math.Abs(s.J))
	return s, nil
}

// Variance returns the sampling variance of a.J − b.J, from the differences point by point.
// Pairing cancels most of the noise that the two scores share. With a zero b it is the variance of a.J itself.
func (c *Criterion) Variance(a, b Score) float64 {
	return meanVariance(c.Source, a.SourceTerms, b.SourceTerms) + meanVariance(c.Target, a.TargetTerms, b.TargetTerms)
}

func meanVariance(s sample.Set, a, b []float64) float64 {
	differences := a
	if b != nil {
		differences = floats.SubTo(make([]float64, len(a)), a, b)
	}
	mean, variance := floats.Dot(s.Weights, differences), 0.0
	for i, v := range differences {
		variance += s.Noise(i) * (v - mean) * (v - mean)
	}
	if n := s.EffectiveSize(); n > 1.5 {
		variance *= n / (n - 1)
	}
	return variance
}

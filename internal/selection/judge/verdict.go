package judge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/twosample"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Case is a winner to pass a verdict on. Its scores are in working units.
type Case struct {
	*prepare.Problem
	Standings race.Standings
	// Score is the winner's, and Map the winner as fitted and finished on the main fold.
	Score semidual.Score
	Map   *transport.Map
	// Curvature may be nil.
	Curvature *leaderboard.Curvature
	Seed      uint64
}

// Verdict measures the winner on held-out rows.
func (c Case) Verdict(ctx context.Context) (*leaderboard.Verdict, error) {
	const mostRows = 500
	v := &leaderboard.Verdict{
		GainOverGaussian:  c.gainOver(stack.Gaussian),
		GainOverIsotropic: c.gainOver(stack.Isotropic),
		GainOverShift:     new(c.gainOver(stack.Shift)),
	}
	if c.Frame.ScalesRest() { // a plain shift would miss that too
		change := c.Frame.Target.Rest - c.Frame.Source.Rest
		v.GainOverShift.Value += change * change / 2
	}
	var err error
	if v.W2Squared, err = c.w2Squared(ctx); err != nil {
		return nil, err
	}
	if c.Curvature != nil {
		v.Bound = c.bound()
	}
	rng := policy.Verdict.Rand(c.Seed, 0)
	test := c.Standings.Folds.Kept[0].Test.Pair
	test.Source = test.Source.Thin(mostRows, rng)
	moved, err := c.Map.Move(ctx, c.HeldOutInUsersUnits(test).Source.Matrix, false, nil)
	if err != nil {
		return nil, err
	}
	images := test.Source.At(c.Frame.Enter(&c.Frame.Target, moved.Points))
	v.Distance, v.NoiseFloor = twosample.Distance(images, test.Target, rng)
	return v, nil
}

// unit converts a difference of J from working units to the data's.
func (c Case) unit() float64 { return c.Frame.Source.Unit * c.Frame.Target.Unit }

func (c Case) gainOver(baseline int) leaderboard.Estimate {
	rival := c.Standings.Find(stack.Baselines()[baseline])
	if !rival.Status.Scored() {
		return leaderboard.Estimate{}
	}
	gain := difference(c.Standings.Folds.HeldOut, rival.Score, c.Score)
	return leaderboard.Estimate{Value: c.unit() * gain.Value, Stderr: c.unit() * gain.Stderr}
}

// w2Squared is E|x|² + E|y|² − 2J, taken about the samples' centres so that a far origin costs no digits.
func (c Case) w2Squared(ctx context.Context) (leaderboard.Estimate, error) {
	raw := c.HeldOutInUsersUnits(c.Standings.Folds.HeldOut)
	units, err := NewUnits(ctx, c.Frame, raw, c.Frame, prepare.Scoring{})
	if err != nil {
		return leaderboard.Estimate{}, err
	}
	score, frame := units.Convert(c.Score), c.Frame.AsAsked()
	shift := frame.Offset(&frame.Target, &frame.Source)
	terms := func(s sample.Set, unit, sign float64, potential []float64) []float64 {
		out := make([]float64, s.Rows)
		for i := range out {
			out[i] = unit*unit*floats.Dot(s.Row(i), s.Row(i)) + 2*sign*unit*floats.Dot(shift, s.Row(i)) - 2*potential[i]
		}
		return out
	}
	rows := frame.EnterPair(raw)
	rows.Source.Labels, rows.Target.Labels = nil, nil // the clusters' shares are estimates too
	estimate := rows.Mean(
		terms(rows.Source, frame.Source.Unit, -1, score.SourceTerms),
		terms(rows.Target, frame.Target.Unit, 1, score.TargetTerms),
	)
	estimate.Value += floats.Dot(shift, shift)
	return reported(estimate), nil
}

// bound takes the oscillation of f and f* over the main fold's held-out rows, and over every candidate, since the best is not known.
func (c Case) bound() *leaderboard.Bound {
	const risk = 0.05
	test := c.Standings.Folds.Kept[0].Test
	oscillation := func(s semidual.Score) float64 {
		source, target := s.SourceTerms[:test.Source.Rows], s.TargetTerms[:test.Target.Rows]
		return c.unit() * max(slices.Max(source)-slices.Min(source), slices.Max(target)-slices.Min(target))
	}
	greatest := oscillation(c.Score)
	for _, r := range c.Standings.Results {
		if r.OK() && !r.Hidden {
			greatest = max(greatest, oscillation(r.Score))
		}
	}
	n := min(test.Source.EffectiveSize(), test.Target.EffectiveSize())
	return &leaderboard.Bound{
		Confidence: 1 - risk,
		Factor:     c.Curvature.Greatest / c.Curvature.Least,
		Additive:   8 * c.Curvature.Greatest * greatest * math.Sqrt(math.Log(4/risk)/(2*n)),
	}
}

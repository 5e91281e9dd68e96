package judge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Case is a winner to pass a verdict on. Its scores are in working units.
type Case struct {
	*prepare.Problem
	Standings race.Standings
	// Score is the winner's, and HeldOut what it made of rows that it had not seen.
	Score   semidual.Score
	HeldOut HeldOut
	// Curvature may be nil.
	Curvature *leaderboard.Curvature
	Seed      uint64
}

// Judgement is a verdict, with what it takes to join it to those on other labels.
type Judgement struct {
	leaderboard.Verdict

	// leastP is the smallest p-value that a miss could have had.
	leastP float64
	// distances has the discrepancy before and after the map, and apart reports that the first is more than chance.
	distances [2]float64
	apart     bool
	// variances has each column's mean squared sampling error, and targetVariance is the target's total variance.
	variances      []float64
	targetVariance float64
}

// Judge measures the samples and the winner.
func (c Case) Judge(ctx context.Context) (*Judgement, error) {
	j := new(Judgement)
	if err := c.compareScores(ctx, &j.Verdict); err != nil {
		return nil, err
	}
	samples := c.Raw
	if c.Growth != nil { // an unbalanced fit compares like with like
		samples = sample.Pair{Source: c.Source.At(c.Raw.Source.Matrix), Target: c.Target.At(c.Raw.Target.Matrix)}
	}
	var differences contrast
	var gaps []float64
	parallel.For(2, func(task int) {
		if task == 0 {
			gaps = j.testMatch(c.HeldOut, c.Columns, c.Seed)
			return
		}
		differences = newContrast(samples, c.Seed)
		j.measureDistances(c.HeldOut, differences.units(), c.Seed)
		asGiven := differences
		if c.Growth != nil {
			asGiven = newContrast(c.Raw, c.Seed)
		}
		j.EffectP = new(asGiven.effectP(c.Raw, c.Seed))
		j.Groups = groupCount(c.Raw)
	})
	j.stateRemoved()
	j.Changes = differences.changes(c.Columns, gaps)
	j.targetVariance = floats.Dot(differences.deviations[1], differences.deviations[1])
	return j, ctx.Err()
}

// StateSamplingError is given the mean squared sampling error of each column's outputs.
func (j *Judgement) StateSamplingError(replicates int, variances []float64) {
	j.variances = variances
	total := floats.Sum(variances)
	j.SamplingError = &leaderboard.SamplingError{Replicates: replicates, MeanSquare: total, Share: total / j.targetVariance}
	for k, change := range j.Changes {
		j.Changes[k].SamplingError = new(math.Sqrt(variances[change.Position-1]))
	}
}

// compareScores fills in what comes from the criterion.
func (c Case) compareScores(ctx context.Context, v *leaderboard.Verdict) (err error) {
	v.GainOverGaussian = c.gainOver(stack.Gaussian)
	v.GainOverIsotropic = c.gainOver(stack.Isotropic)
	v.GainOverShift = new(c.gainOver(stack.Shift))
	if c.Frame.ScalesRest() { // a plain shift would miss that too
		change := c.Frame.Target.Rest - c.Frame.Source.Rest
		v.GainOverShift.Value += change * change / 2
	}
	if c.Curvature != nil {
		v.Bound = c.bound()
	}
	v.W2Squared, err = c.w2Squared(ctx)
	return err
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
	score := units.Convert(c.Score)
	frame := c.Frame.AsAsked()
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

package stack

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// mixer scores blends of the baselines and the shortlist. Weights have an entry for each of those, and most are zero.
type mixer struct {
	folds   *split.Folds
	fitter  *race.Fitter
	members []*race.Result
	// halves divides the held-out rows of the kept folds, once weights have been fitted on them.
	halves split.Partition
	// sources has each member's values on each kept fold's held-out sources.
	sources [][]semidual.SourceSide
}

// trial is a blend and its score.
type trial struct {
	weights []float64
	// byHalf, unless nil, are the weights that score each half of the held-out rows, having been fitted on the other half.
	byHalf [][]float64
	score  semidual.Score
}

// alone returns the trial of one member.
func (m *mixer) alone(member int) trial {
	t := trial{weights: make([]float64, len(m.members)), score: m.members[member].Score}
	t.weights[member] = 1
	return t
}

func (m *mixer) blend(weights []float64) Blend {
	var b Blend
	for k, w := range weights {
		if w > 0 {
			b = append(b, Member{m.members[k], w})
		}
	}
	return b
}

// between returns the blend that goes the given share of the way from a simple trial to a richer one.
func (m *mixer) between(ctx context.Context, simple, rich trial, share float64) (trial, error) {
	switch share {
	case 0:
		return simple, nil
	case 1:
		return rich, nil
	}
	partway := func(to []float64) []float64 {
		weights := floats.ScaleTo(make([]float64, len(to)), 1-share, simple.weights)
		floats.AddScaled(weights, share, to)
		return prune(weights)
	}
	t := trial{weights: partway(rich.weights)}
	for _, weights := range rich.byHalf {
		t.byHalf = append(t.byHalf, partway(weights))
	}
	return m.scored(ctx, t)
}

// scored returns the trial with its score on every fold.
func (m *mixer) scored(ctx context.Context, t trial) (trial, error) {
	scores, errs := make([]semidual.Score, m.folds.Count()), make([]error, m.folds.Count())
	parallel.For(len(m.folds.Kept), func(k int) {
		if t.byHalf == nil {
			scores[k], errs[k] = m.scoreOn(ctx, m.folds.Kept[k].Test, k, t.weights)
		} else {
			scores[k], errs[k] = m.scoreByHalves(ctx, k, t.byHalf)
		}
	})
	err := errors.Join(errs...)
	for k := len(m.folds.Kept); k < len(scores) && err == nil; k++ {
		scores[k], err = m.refitAndScore(ctx, k, t.weights)
	}
	if err == nil {
		t.score = m.folds.Pool(scores)
	}
	return t, err
}

func (m *mixer) scoreOn(ctx context.Context, c *semidual.Criterion, fold int, weights []float64) (semidual.Score, error) {
	fits := make([]potential.Potential, len(m.members))
	for k, member := range m.members {
		fits[k] = member.Fits[fold]
	}
	return m.scoreFits(ctx, *c, fits, weights)
}

// scoreFits needs a fit for each member that has weight.
func (m *mixer) scoreFits(
	ctx context.Context,
	c semidual.Criterion,
	fits []potential.Potential,
	weights []float64,
) (semidual.Score, error) {
	var weighted []potential.Potential
	for k, w := range weights {
		if w > 0 {
			weighted = append(weighted, fits[k])
		}
	}
	floor := floorOf(weights)
	if weights[floor] > 0 {
		c.Gaussian = fits[floor].(*potential.Quadratic)
	}
	return c.ScoreAsIs(ctx, m.blend(weights).Of(weighted), weights[floor], sample.Matrix{})
}

// floorOf returns the baseline that makes a blend strongly convex.
func floorOf(weights []float64) int {
	for _, k := range []int{Gaussian, Shrunk} {
		if weights[k] > 0 {
			return k
		}
	}
	return Isotropic
}

func (m *mixer) scoreByHalves(ctx context.Context, fold int, byHalf [][]float64) (semidual.Score, error) {
	whole := m.folds.Kept[fold].Test
	joined := semidual.Score{
		Finished:    true,
		SourceTerms: make([]float64, whole.Source.Rows),
		TargetTerms: make([]float64, whole.Target.Rows),
		Anchored:    [][]float64{make([]float64, whole.Anchor.Rows)},
	}
	for half, weights := range byHalf {
		rows, shares := m.rowsOf(fold, half)
		part := *whole
		part.Source, part.Target = whole.Source.Subset(rows[0]), whole.Target.Subset(rows[1])
		score, err := m.scoreOn(ctx, &part, fold, weights)
		if err != nil {
			return joined, err
		}
		for at, i := range rows[0] {
			joined.SourceTerms[i] += shares[0][at] * score.SourceTerms[at]
		}
		for at, j := range rows[1] {
			joined.TargetTerms[j] += shares[1][at] * score.TargetTerms[at]
		}
		floats.AddScaled(joined.Anchored[0], 1/float64(len(byHalf)), score.Anchored[0])
		joined.Slack = max(joined.Slack, score.Slack)
		joined.Finished = joined.Finished && score.Finished
	}
	return joined, nil
}

// rowsOf lists, for each side, a kept fold's held-out rows that are in one half, and the share of each that is.
func (m *mixer) rowsOf(fold, half int) (rows [2][]int, shares [2][]float64) {
	for side, s := range m.folds.Kept[fold].Test.Sides() {
		for i := range s.Rows {
			if share := m.halves.Inside(half, side, m.folds.Start(fold)[side]+i); share > 0 {
				rows[side] = append(rows[side], i)
				shares[side] = append(shares[side], share)
			}
		}
	}
	return rows, shares
}

// refitAndScore serves a fold that was not kept. Its rows had no say in the weights, so they need no halves.
func (m *mixer) refitAndScore(ctx context.Context, k int, weights []float64) (semidual.Score, error) {
	fold, err := m.folds.Open(k)
	if err != nil {
		return semidual.Score{}, err
	}
	fits := make([]potential.Potential, len(m.members))
	for at, member := range m.members {
		if weights[at] == 0 {
			continue
		}
		result, err := m.fitter.Fit(ctx, race.Task{Candidate: member.Candidate, Fold: fold}, nil)
		if err != nil {
			return semidual.Score{}, err
		}
		fits[at] = result.Potential
	}
	score, err := m.scoreFits(ctx, *fold.Test, fits, weights)
	score.Preimages = sample.Matrix{}
	return score, err
}

package selection

import (
	"cmp"
	"context"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/numeric/twosample"
	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/sample"
)

// judge passes the verdict on the winner, which is saved as the given map.
func (j *job) judge(
	ctx context.Context,
	winner choice,
	standings race.Standings,
	f *finisher,
	saved *transport.Map,
) (*judge.Judgement, error) {
	heldOut, err := j.moveHeldOut(ctx, standings.Folds, func(k int) (*transport.Map, error) {
		if j.problem.Test != nil {
			return saved, nil
		}
		onFold := j.model(winner.Entry, winner.blend.OnFold(k), standings.Folds.Kept[k].Train)
		return f.finishForward(ctx, *onFold.Map, standings.Folds.TrainingRows(k))
	})
	if err != nil {
		return nil, err
	}
	return judge.Case{
		Problem:   j.problem,
		Standings: standings,
		Score:     winner.Score,
		HeldOut:   heldOut,
		Curvature: j.Curvature,
		Seed:      j.Split.Seed,
	}.Judge(ctx)
}

// moveHeldOut moves each kept fold's held-out sources by that fold's finished map.
func (j *job) moveHeldOut(ctx context.Context, folds *split.Folds, mapOf func(k int) (*transport.Map, error)) (judge.HeldOut, error) {
	count := len(folds.Kept)
	sources, moved, targets := make([]sample.Set, count), make([]sample.Set, count), make([]sample.Set, count)
	shares, errs := make([]float64, count), make([]error, count)
	parallel.For(count, func(k int) {
		rng := policy.Verdict.Rand(j.Split.Seed, policy.MovedRows)
		rows := folds.Kept[k].Test.Thin(twosample.MostRows(j.problem.Raw.Source.Cols), rng)
		rows = j.problem.HeldOutInUsersUnits(rows)
		sources[k], targets[k], shares[k] = rows.Source, rows.Target, folds.Share(k)
		var m *transport.Map
		var images transport.Moved
		m, errs[k] = mapOf(k)
		if errs[k] == nil {
			images, errs[k] = m.Move(ctx, rows.Source.Matrix, false, nil)
		}
		moved[k] = rows.Source.At(images.Points)
	})
	if err := cmp.Or(errs...); err != nil {
		return judge.HeldOut{}, err
	}
	h := judge.HeldOut{Source: sample.Join(sources, shares), Moved: sample.Join(moved, shares), Target: sample.Join(targets, shares)}

	// A map carries the noise of its training rows into the comparison. Where every row is held out once, those noises cancel.
	if count == 1 || count < folds.Count() {
		tested := sample.Pair{Source: h.Source, Target: h.Target}
		if h.Source.Groups != nil || h.Target.Groups != nil { // thinning leaves the groups' noise as it was
			tested = folds.HeldOut
		}
		h.Inflation = 1 + noiseOf(folds.Kept[0].Train.Pair)/noiseOf(tested)
	}
	return h, nil
}

// noiseOf is the variance of the difference of two samples' means, for a feature of variance 1.
func noiseOf(p sample.Pair) float64 { return 1/p.Source.EffectiveSize() + 1/p.Target.EffectiveSize() }

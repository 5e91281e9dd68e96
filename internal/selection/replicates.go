package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// replicate fits the winner on both halves of several splits. It gives those maps to the model, and their spread to the verdict.
// A replicate that cannot be had ends the series, with a note.
func (j *job) replicate(ctx context.Context, winner choice, f *finisher, model transport.Model, verdict *judge.Judgement) error {
	const stage, mostRows = "fitting replicates", 2000
	timed, cancel := j.end.Limit(ctx)
	defer cancel()
	for done := range j.Replicates {
		j.Progress(stage, done, j.Replicates)
		halves, err := j.fitHalves(timed, winner, f, done)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("the budget ran out")
		}
		if err != nil {
			note := fmt.Sprintf("Only %d of the %d replicates were fitted: %v.", done, j.Replicates, err)
			model.Leaderboard.Notes = append(model.Leaderboard.Notes, note)
			break
		}
		model.Halves = append(model.Halves, halves...)
	}
	if model.Halves == nil {
		return nil
	}
	j.Progress(stage, j.Replicates, j.Replicates)

	rows := j.problem.Raw.Source.Thin(mostRows, policy.Replicates.Rand(j.Split.Seed, j.Replicates))
	variances, err := model.Variances(ctx, rows.Matrix)
	if err == nil {
		verdict.StateSamplingError(len(model.Halves)/2, rows.At(variances).Mean())
	}
	return err
}

func (j *job) fitHalves(ctx context.Context, winner choice, f *finisher, replicate int) ([]*transport.Map, error) {
	partition, err := split.Deal(j.problem.Pair, 2, policy.Replicates.Rand(j.Split.Seed, replicate))
	if err != nil {
		return nil, err
	}
	halves, errs := make([]*transport.Map, 2), make([]error, 2)
	parallel.For(2, func(k int) {
		halves[k], errs[k] = j.fitHalf(ctx, winner, f, partition.HeldOut(k), 2*replicate+k)
	})
	return halves, cmp.Or(errs...)
}

// fitHalf fits the winner's members, with their weights and settings, on some of the rows. number counts the halves from 0.
func (j *job) fitHalf(ctx context.Context, winner choice, f *finisher, rows sample.Pair, number int) (*transport.Map, error) {
	settings := j.Split
	settings.Seed += 1 + uint64(number) // a network's random start is noise too
	data, err := split.Training(j.problem, rows, settings)
	if err != nil {
		return nil, err
	}
	fits := make([]potential.Potential, len(winner.blend))
	for k, member := range winner.blend {
		task := race.Task{Candidate: member.Candidate, Fold: split.Fold{Train: data}}
		switch own := member.Family.(type) {
		case givenFamily:
			return nil, errors.New("a custom potential cannot be fitted again")
		case borrowedFamily:
			var found bool
			task.Candidate.Family, found = own.onHalf(number)
			if !found {
				return nil, errors.New("the pooled map has no more")
			}
		}
		result, err := new(race.Fitter).Fit(ctx, task, nil)
		if err != nil {
			return nil, err
		}
		fits[k] = result.Potential
	}
	m := j.model(winner.Entry, winner.blend.Of(fits), data).Map
	m.Growth = nil
	if m.Frame.Basis.Rows > 0 { // off the basis a map moves one centre to the other, so there the half needs its own
		frame, raw := *m.Frame, j.problem.InUsersUnits(rows)
		frame.Source.Centre = m.Frame.CentreOffBasis(&m.Frame.Source, raw.Source.Mean())
		frame.Target.Centre = m.Frame.CentreOffBasis(&m.Frame.Target, raw.Target.Mean())
		m.Frame = &frame
	}
	return f.finishForward(ctx, *m, rows)
}

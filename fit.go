package brenier

import (
	"cmp"
	"context"
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/potential"
)

// Fit fits the candidates, ranks them on held-out rows, and returns the best map. The model's Leaderboard has the ranking.
// One candidate's failure does not end the run; if none finishes, the error is a [*NoWinnerError].
func Fit(ctx context.Context, source, target Sample, options Options) (*Model, error) {
	specs, err := options.specs()
	if err != nil {
		return nil, err
	}
	j, err := newJob(source, target, options)
	if err != nil {
		return nil, err
	}
	round := &contest.Round{Progress: options.progress("fitting and scoring")}
	if round.Folds, err = j.folds(); err != nil {
		return nil, err
	}
	if round.Entries, err = j.entries(specs, round.Folds[0].Train); err != nil {
		return nil, err
	}
	if options.Workdir != "" {
		if round.Store, err = newWorkdir(j); err != nil {
			return nil, err
		}
	}
	if err := round.Run(ctx); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	winner := contest.Best(round.Entries)
	board := j.rank(round.Folds, round.Entries, winner)
	board.Seed, board.Samples = j.seed, j.summaries
	if winner == nil {
		return nil, &NoWinnerError{board}
	}
	f, data := winner.Fits[0], round.Folds[0].Train
	if !j.hasTestSamples() {
		board.Folds = len(round.Folds)
		round.Progress = nil
		refit, all, err := j.refit(ctx, round, winner)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			board.Notes = append(board.Notes, fmt.Sprintf("The map is the one fitted on the training rows, because its refit on all rows failed: %v.", err))
		default:
			f, data, board.Refitted = refit, all, true
		}
	}
	model := j.model(winner, f, data)
	model.Leaderboard = board
	return model, nil
}

func (j *job) entries(specs []contest.Spec, data *family.Data) ([]*contest.Entry, error) {
	entries, err := contest.Enter(specs, data)
	for _, c := range j.options.Custom {
		f := j.adopt(c.Potential, j.frame.Raw(), j.frame.Raw())
		entries = contest.Add(entries, &contest.Entry{ID: c.Name, Family: fitted{"custom", f, true}, Pinned: true})
	}
	return entries, err
}

func (j *job) refit(ctx context.Context, round *contest.Round, winner *contest.Entry) (potential.Potential, *family.Data, error) {
	progress := j.options.progress("refitting on all rows")
	progress(0, 1)
	defer progress(1, 1)
	all, err := j.training(j.clouds[0].Set, j.clouds[1].Set)
	if err != nil {
		return nil, nil, err
	}
	result, err := round.Fit(ctx, winner, contest.Fold{Name: "refit", Train: all}, nil)
	if err == nil && result.Unconverged != "" {
		err = fmt.Errorf("%s", result.Unconverged)
	}
	return result.Potential, all, err
}

func (j *job) model(e *contest.Entry, f potential.Potential, data *family.Data) *Model {
	return &Model{
		Description: Description{ID: e.ID, Family: e.Family.Name(), Params: e.Params.Over(nil), Columns: j.columns},
		frame:       j.frame, gaussian: data.Gaussian, f: f,
	}
}

package brenier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/potential"
)

// refit fits the winner, or each member of a winning stack, on every row. Where that fails or outruns the budget,
// the fit on the training rows stands in, and the leaderboard says so.
func (j *job) refit(ctx context.Context, round *contest.Round, winner *contest.Entry, board *Leaderboard) (*Model, error) {
	all, err := j.training(j.clouds[0].Set, j.clouds[1].Set)
	if err != nil {
		return nil, err
	}
	// A light member of a stack does not repay extra effort, nor, when it has already seen many rows, a refit.
	const lightWeight, manyRows = 0.2, 20_000
	plain := all.Like(all.Source, all.Target)
	all.Final = j.options.Budget == 0 || time.Since(j.started) < j.options.Budget/3
	members := []contest.Member{{Entry: winner, Weight: 1}}
	if winner.IsStack() {
		members = winner.Members[1:]
	}
	var tasks []contest.Task
	fits := map[*contest.Entry]potential.Potential{}
	for _, m := range members {
		task := contest.Task{Entry: m.Entry, Fold: contest.Fold{Name: "refit", Train: all}}
		if fits[m.Entry] = m.Entry.Fits[0]; m.Weight < lightWeight {
			task.Fold.Train = plain
		}
		if m.Weight >= lightWeight || min(all.Source.Rows, all.Target.Rows) < manyRows {
			tasks = append(tasks, task)
		}
	}
	final := &contest.Round{Store: round.Store, Deadline: j.deadline(0.95), Progress: func(done, total int) {
		j.options.progress("refitting on all rows", done, total)
	}}
	results, errs, storeErr := final.FitAll(ctx, tasks)
	if err := cmp.Or(ctx.Err(), storeErr); err != nil {
		return nil, err
	}
	board.Refitted = true
	for k, task := range tasks {
		if reason := shortfall(results[k], errs[k]); reason != "" {
			board.Refitted = false
			board.Notes = append(board.Notes, fmt.Sprintf("%s is as fitted on the training rows: in its refit on all rows, %s.", task.Entry.ID, reason))
		} else {
			fits[task.Entry] = results[k].Potential
		}
	}
	if winner.IsStack() {
		return j.model(winner, winner.Combine(all.Gaussian, func(e *contest.Entry) potential.Potential { return fits[e] }), all), nil
	}
	return j.model(winner, fits[winner], all), nil
}

func shortfall(result family.Result, err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the budget ran out"
	case err != nil:
		return err.Error()
	}
	return result.Unconverged
}

package brenier

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
	all.Final = true
	entries := []*contest.Entry{winner}
	if winner.IsStack() {
		entries = nil
		for _, m := range winner.Members[1:] {
			entries = append(entries, m.Entry)
		}
	}
	final := &contest.Round{Store: round.Store, Deadline: j.deadline(0.95), Progress: func(done, total int) {
		j.options.progress("refitting on all rows", done, total)
	}}
	results, errs, storeErr := final.FitAll(ctx, entries, contest.Fold{Name: "refit", Train: all})
	if err := cmp.Or(ctx.Err(), storeErr); err != nil {
		return nil, err
	}
	fits := map[*contest.Entry]potential.Potential{}
	board.Refitted = true
	for k, e := range entries {
		fits[e] = results[k].Potential
		if reason := shortfall(results[k], errs[k]); reason != "" {
			fits[e], board.Refitted = e.Fits[0], false
			board.Notes = append(board.Notes, fmt.Sprintf("%s is as fitted on the training rows: in its refit on all rows, %s.", e.ID, reason))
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

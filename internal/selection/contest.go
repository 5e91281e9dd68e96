package selection

import (
	"context"
	"fmt"
	"slices"

	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
)

// choice is a map that could be saved.
type choice struct {
	judge.Entry
	blend stack.Blend
	// stacked reports that stacking led to it, and so that it is finished and not saved exactly as fitted.
	stacked bool
}

// contest is everything that belongs on the leaderboard.
type contest struct {
	race.Standings
	listed []*race.Result
	// stack is nil if it does not compete.
	stack *stack.Result
}

func newContest(standings race.Standings, stacked *stack.Result) contest {
	c := contest{Standings: standings, stack: stacked}
	c.listed = slices.DeleteFunc(slices.Clone(standings.Results), func(r *race.Result) bool { return r.Hidden })
	_, found := c.winner()
	if !found && slices.ContainsFunc(c.listed, func(r *race.Result) bool { return r.OutOfTime }) {
		// A budget promises a map, and this one is always ready.
		c.listed = append(c.listed, standings.Find(stack.Baselines()[stack.Gaussian]))
	}
	return c
}

func entryOf(r *race.Result) judge.Entry {
	return judge.Entry{ID: r.ID, Family: r.Family.Name(), Params: r.Params, Performance: r.Performance}
}

func stackEntry(r *stack.Result) judge.Entry {
	return judge.Entry{ID: stack.Name, Family: stack.Name, Params: r.Params(), Performance: r.Performance}
}

func alone(r *race.Result) choice {
	return choice{Entry: entryOf(r), blend: stack.Blend{{Result: r, Weight: 1}}}
}

// winner returns the stack if it competes, and otherwise the candidate with the least score. The stack has already taken what
// held-out rows confirm of every candidate that it admits, so any lead that one of those has is noise, or a tear.
func (c contest) winner() (winner choice, found bool) {
	if c.stack == nil || !c.stack.OK() {
		best := race.Best(c.listed, race.Any)
		if best == nil {
			return choice{}, false
		}
		return alone(best), true
	}
	outsider := race.Best(c.listed, func(r *race.Result) bool { return !stack.Admits(r) })
	if outsider != nil && outsider.Score.Upper() < c.stack.Score.Upper() {
		return alone(outsider), true
	}
	winner = choice{stackEntry(c.stack), c.stack.Blend, true}
	if only := c.stack.Blend[0]; len(c.stack.Blend) == 1 && !only.Hidden {
		winner.Entry = entryOf(only.Result)
	}
	return winner, true
}

// choices lists what is on the leaderboard.
func (c contest) choices() []choice {
	var all []choice
	for _, r := range c.listed {
		all = append(all, alone(r))
	}
	if c.stack != nil {
		all = append(all, choice{stackEntry(c.stack), c.stack.Blend, true})
	}
	return all
}

func (j *job) leaderboard(ctx context.Context, c contest, winner choice) (*leaderboard.Leaderboard, error) {
	frame := j.problem.Frame
	units, err := judge.NewUnits(ctx, frame, j.problem.HeldOutInUsersUnits(c.Folds.HeldOut), frame, j.Split.Scoring)
	if err != nil {
		return nil, err
	}
	var entries []judge.Entry
	for _, each := range c.choices() {
		each.Score = units.Convert(each.Score)
		entries = append(entries, each.Entry)
	}
	board := judge.Rank(c.Folds.HeldOut, entries, winner.ID)
	board.Delta, board.Seed, board.Samples = j.Split.Delta, j.Split.Seed, j.problem.Summaries
	if j.problem.Test == nil {
		board.Folds = c.Folds.Count()
	}

	note := func(wanted bool, text string) {
		if wanted {
			board.Notes = append(board.Notes, text)
		}
	}
	board.Notes = slices.Clone(j.problem.Notes)
	heldOut := c.Folds.HeldOut
	note(heldOut.Source.GroupCount() == 1 || heldOut.Target.GroupCount() == 1,
		"Only one group was held out, so the standard errors leave out the differences between groups.")
	note(len(j.Custom) > 0 && j.problem.Test == nil,
		"A custom potential that was fitted on these rows has an unfair lead; give test samples that it has not seen.")
	note(c.Points > 0, fmt.Sprintf("The budget allowed a ranking on only %d training points a side.", c.Points))
	if winner.stacked {
		board.Notes = append(board.Notes, c.stack.Remarks...)
	}
	return board, nil
}

func (j *job) candidateModels(c contest) map[string]transport.Model {
	models := map[string]transport.Model{}
	for _, each := range c.choices() {
		if !each.Status.Scored() {
			continue
		}
		m := j.model(each.Entry, each.blend.OnFold(0), c.Folds.Kept[0].Train)
		m.Note, m.Unconverged = each.Note, each.Reason
		models[each.ID] = m
	}
	return models
}

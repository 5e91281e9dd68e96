package brenier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/gaussian"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/stack"
)

// Fit fits the candidates, ranks them on held-out rows, and returns the best map. The model's Leaderboard has the ranking.
// One candidate's failure does not end the run; if none finishes, the error is a [*NoWinnerError].
func Fit(ctx context.Context, source, target Sample, options Options) (*Model, error) {
	j, race, err := prepareRace(source, target, options, time.Now())
	if err != nil {
		return nil, err
	}
	standings, err := runRace(ctx, race)
	if err != nil {
		return nil, err
	}
	winner, board := j.leaderboard(standings)
	if winner == nil {
		return nil, &NoWinnerError{board}
	}
	if board.Verdict, err = j.verdict(ctx, standings.Round, winner); err != nil {
		return nil, err
	}
	model := j.model(winner, winner.Fits[0], standings.Folds[0].Train)
	if !j.hasTestSamples() {
		if model, err = j.refit(ctx, standings.Round, winner, board); err != nil {
			return nil, err
		}
	}
	if model.Leaderboard = board; winner.Family.Name() != "custom" && slices.ContainsFunc(standings.Entries, (*contest.Entry).IsStack) {
		err = j.restoreFaint(ctx, model)
	}
	return model, err
}

// restoreFaint is part of stacking, so a candidate that competed without a stack is saved exactly as it was fitted.
func (j *job) restoreFaint(ctx context.Context, m *Model) error {
	f, columns, err := stack.RestoreFaint(ctx, m.f, j.clouds[0].Set, j.clouds[1].Set)
	if m.f = f; len(columns) > 0 {
		note := fmt.Sprintf("A linear term restores the target's spread in the columns too faint for the score to see (%d of %d).", len(columns), j.frame.Dim())
		m.Leaderboard.Notes = append(m.Leaderboard.Notes, note)
	}
	return err
}

// deadline returns the moment at which the given share of the budget is spent, or zero if there is no budget.
func (j *job) deadline(share float64) time.Time {
	if j.options.Budget == 0 {
		return time.Time{}
	}
	return j.started.Add(time.Duration(share * float64(j.options.Budget)))
}

// prepareRace checks the arguments, splits the samples and enters the candidates.
func prepareRace(source, target Sample, options Options, started time.Time) (*job, *contest.Race, error) {
	specs, err := options.specs()
	if err != nil {
		return nil, nil, err
	}
	j, err := newJob(source, target, options, started)
	if err != nil {
		return nil, nil, err
	}
	race := &contest.Race{Deadline: j.deadline(0.7), Progress: func(rows, done, total int) {
		stage := "fitting and scoring"
		if rows > 0 {
			stage = fmt.Sprintf("racing on %d rows", rows)
		}
		j.options.progress(stage, done, total)
	}}
	if j.hasTestSamples() { // there is no refit to leave time for
		race.Deadline = j.deadline(0.9)
	}
	if race.Folds, err = j.folds(); err != nil {
		return nil, nil, err
	}
	if race.Entries, err = j.entries(specs, race.Folds[0].Train); err == nil && j.options.Workdir != "" {
		race.Store, err = newWorkdir(j)
	}
	return j, race, err
}

func runRace(ctx context.Context, race *contest.Race) (contest.Standings, error) {
	standings, err := race.Run(ctx)
	if err != nil || contest.Best(standings.Competitors()) != nil || !slices.ContainsFunc(standings.Entries, (*contest.Entry).OutOfTime) {
		return standings, err
	}
	// A budget promises a map, and this one is always ready.
	spare := &contest.Round{Folds: standings.Folds}
	spare.Entries, _ = contest.Enter([]contest.Spec{{Family: gaussian.Family{}, Given: []family.Params{{"covariance": "full"}}}}, race.Folds[0].Train)
	standings.Entries = append(standings.Entries, spare.Entries...)
	return standings, cmp.Or(spare.Run(ctx), ctx.Err())
}

func (j *job) entries(specs []contest.Spec, data *family.Data) ([]*contest.Entry, error) {
	entries, err := contest.Enter(specs, data)
	for _, c := range j.options.Custom {
		f := j.adopt(c.Potential, j.frame.Raw(), j.frame.Raw())
		_, unsaved := potential.ToRecord(f)
		entries = contest.Add(entries, &contest.Entry{ID: c.Name, Family: fitted{"custom", f, true}, Pinned: true, Solo: unsaved != nil})
		if entries[len(entries)-1].ID != c.Name {
			return nil, fmt.Errorf("two candidates are named %q; give the custom one another name", c.Name)
		}
	}
	alone := len(entries) == 1 && entries[0].IsStack()
	if alone { // a stack named alone combines the default candidates
		specs, _ = new(Options).specs()
		entries, err = contest.Enter(specs, data)
		for _, e := range entries {
			e.Hidden = !e.IsStack()
		}
	}
	for _, e := range entries {
		if limited, ok := e.Family.(family.Limited); ok && (alone || len(j.options.Candidates) == 0) {
			if e.Reason = limited.Unsuited(data); e.Reason != "" {
				e.Status = Skipped
			}
		}
	}
	return entries, err
}

func (j *job) leaderboard(standings contest.Standings) (*contest.Entry, *Leaderboard) {
	competitors := standings.Competitors()
	winner := contest.Best(competitors)
	board := j.rank(standings.Folds, competitors, winner)
	board.Seed, board.Samples = j.seed, j.summaries
	if !j.hasTestSamples() {
		board.Folds = len(standings.Folds)
	}
	if len(j.options.Custom) > 0 && !j.hasTestSamples() {
		board.Notes = append(board.Notes, "A custom potential that was fitted on these rows has an unfair lead; give test samples that it has not seen.")
	}
	if standings.Rows > 0 {
		board.Notes = append(board.Notes, fmt.Sprintf("The budget allowed a ranking on only %d training points a side.", standings.Rows))
	}
	return winner, board
}

func (j *job) model(e *contest.Entry, f potential.Potential, data *family.Data) *Model {
	return &Model{
		Description: Description{ID: e.ID, Family: e.Family.Name(), Params: e.Params.Over(nil), Columns: j.columns},
		frame:       j.frame, gaussian: data.Gaussian, f: f,
	}
}

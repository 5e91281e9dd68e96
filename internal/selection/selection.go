// Package selection runs the stages that choose a map: prepare, split, race, stack, refit, finish and judge.
// Each is a package below this one, and a function from the last stage's value to a new one.
package selection

import (
	"context"
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/file/workdir"
	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/refit"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Request is a selection to be made. The root package's Options explain its settings.
type Request struct {
	// Inputs are the source, the target, and then the test samples if there are any. They must have passed [prepare.Check].
	Inputs []sample.Input
	// Families are all that may compete, in the order in which a budget is spent.
	Families   []family.Family
	Candidates []string
	Custom     []Custom
	// Label names the column that the inputs' labels came from.
	Label string

	Prepare    prepare.Settings
	Split      split.Settings
	Bounds     []leaderboard.Wall
	Curvature  *leaderboard.Curvature
	Replicates int
	Budget     policy.Budget
	Workdir    string
	// Progress must not be nil.
	Progress func(stage string, done, total int)

	// For one label's rows: the pooled map, unless it is nil, and whether to leave out the slow families.
	lender   *lender
	skipSlow bool
}

// Custom is a potential of the user's, in the data's own coordinates.
type Custom struct {
	Name      string
	Potential potential.Potential
}

// Outcome is a finished selection.
type Outcome struct {
	Winner transport.Model
	// Candidates has, by ID, each scored candidate as fitted on the main fold.
	Candidates map[string]transport.Model

	blend     stack.Blend
	judgement *judge.Judgement
}

// job is a request that has been prepared and split.
type job struct {
	Request
	field      field
	problem    *prepare.Problem
	walls      finish.Walls
	folds      *split.Folds
	candidates []race.Candidate
	store      race.Store // nil without a work directory
	// end is when the whole budget is spent. Budget is then the part of it that comes before the replicates.
	end policy.Deadline
}

// Run makes the selection. If no candidate finishes, the error is a [*leaderboard.NoWinnerError].
func Run(ctx context.Context, r Request) (Outcome, error) {
	if r.hasLabels() {
		return runLabelled(ctx, r)
	}
	j, err := start(ctx, r)
	if err != nil {
		return Outcome{}, err
	}
	return j.run(ctx)
}

func (j *job) run(ctx context.Context) (Outcome, error) {
	standings, err := j.race(ctx)
	if err != nil {
		return Outcome{}, err
	}
	stacked, err := j.stack(ctx, standings)
	if err != nil {
		return Outcome{}, err
	}
	contest := newContest(standings, stacked)
	winner, found := contest.winner()
	board, err := j.leaderboard(ctx, contest, winner)
	if err != nil {
		return Outcome{}, err
	}
	if !found {
		return Outcome{}, &leaderboard.NoWinnerError{Leaderboard: board}
	}

	model, err := j.refit(ctx, winner, standings, board)
	if err != nil {
		return Outcome{}, err
	}
	finisher, err := j.newFinisher(ctx, winner, standings.Folds)
	if err != nil {
		return Outcome{}, err
	}
	if model.Map, err = finisher.saved(ctx, model.Map); err != nil {
		return Outcome{}, err
	}
	describeFinishing(model.Map, j.problem.Columns, board)
	model.Leaderboard = board

	judgement, err := j.judge(ctx, winner, standings, finisher.withoutDraws(), model.Map)
	if err != nil {
		return Outcome{}, err
	}
	board.Verdict = &judgement.Verdict
	if err := j.replicate(ctx, winner, finisher.withoutDraws(), model, judgement); err != nil {
		return Outcome{}, err
	}
	return Outcome{Winner: model, Candidates: j.candidateModels(contest), blend: winner.blend, judgement: judgement}, nil
}

// start runs the stages that need no fitting.
func start(ctx context.Context, r Request) (j *job, err error) {
	j = &job{Request: r, end: r.Budget.Deadline(1)}
	if r.Replicates > 0 {
		j.Budget = r.Budget.Share(policy.BeforeReplicates)
	}
	if j.field, err = parseField(r.Candidates, r.Families); err != nil {
		return nil, err
	}
	r.Prepare.Adapt = j.field.stacking
	r.Prepare.Split = split.Splitter
	// These are all stated in the user's own cost.
	r.Prepare.KeepCost = r.Custom != nil || r.Split.Delta > 0 || r.Curvature != nil
	if j.problem, err = prepare.Run(ctx, r.Inputs, r.Prepare); err != nil {
		return nil, err
	}
	if j.walls, err = resolveWalls(r.Bounds, j.problem.Columns, j.problem.Raw.Source.Cols); err != nil {
		return nil, err
	}
	if r.lender != nil && j.field.stacking {
		r.Split.Inherit = r.lender.folds
	}
	if j.folds, err = split.Run(j.problem, r.Split); err != nil {
		return nil, err
	}
	if j.candidates, err = j.enter(); err != nil {
		return nil, err
	}
	if r.Workdir != "" {
		dir, err := workdir.Open(r.Workdir)
		if err != nil {
			return nil, err
		}
		j.store = &store{job: j, dir: dir}
	}
	return j, nil
}

// deadline returns the end of a stage that comes before the refit.
func (j *job) deadline(share float64) policy.Deadline {
	if j.problem.Test != nil {
		share += policy.WithoutRefit
	}
	return j.Budget.Deadline(share)
}

func (j *job) race(ctx context.Context) (race.Standings, error) {
	end := policy.StackEnd
	if j.field.stacking {
		end = policy.RaceEnd
	}
	progress := func(points, done, total int) {
		stage := "fitting and scoring"
		if points > 0 {
			stage = fmt.Sprintf("racing on %d rows", points)
		}
		j.Progress(stage, done, total)
	}
	return race.Run(ctx, j.folds, j.candidates, race.Settings{
		Store:    j.store,
		Deadline: j.deadline(end),
		Screen:   j.field.automatic,
		Progress: progress,
	})
}

// stack returns nil if the stack does not compete.
func (j *job) stack(ctx context.Context, standings race.Standings) (*stack.Result, error) {
	if !j.field.stacking {
		return nil, nil
	}
	j.Progress("stacking", 0, 1)
	defer j.Progress("stacking", 1, 1)
	settings := stack.Settings{Store: j.store, Deadline: j.deadline(policy.StackEnd), Seed: j.Split.Seed}
	if j.lender != nil {
		settings.Prior = standings.Find(j.lender.candidates(j.problem.Frame)[0])
	}
	result, err := stack.Run(ctx, standings, settings)
	// A stack that borrows is not whole without the pooled map.
	if err == nil && result.Status.Scored() && j.Workdir != "" && j.lender == nil {
		main := standings.Folds.Kept[0]
		model := j.model(stackEntry(&result), result.OnFold(0), main.Train)
		model.Note = result.Note
		err = j.store.(*store).dir.Write(main.Name, model.ID, model.Write)
	}
	return &result, err
}

// refit returns the winner as fitted on all rows, and says so on the board. With test samples it was, unless the budget ran short.
func (j *job) refit(ctx context.Context, winner choice, standings race.Standings, board *leaderboard.Leaderboard) (transport.Model, error) {
	if j.problem.Test != nil {
		return j.model(winner.Entry, winner.blend.OnFold(0), standings.Folds.Kept[0].Train), nil
	}
	all, err := split.Training(j.problem, j.problem.Pair, j.Split)
	if err != nil {
		return transport.Model{}, err
	}
	progress := func(done, total int) { j.Progress("refitting on all rows", done, total) }
	result, err := refit.Run(ctx, winner.blend, all, refit.Settings{Store: j.store, Progress: progress, Budget: j.Budget})
	board.Refitted = result.Shortfalls == nil
	board.Notes = append(board.Notes, result.Shortfalls...)
	return j.model(winner.Entry, result.Potential, all), err
}

func (j *job) model(e judge.Entry, f potential.Potential, data *family.Data) transport.Model {
	return transport.Model{
		Map: &transport.Map{
			Frame:     j.problem.Frame,
			Potential: f,
			Gaussian:  data.Gaussian,
			Onto:      e.Family == stack.Name,
			Growth:    j.problem.Growth,
		},
		ID:      e.ID,
		Family:  e.Family,
		Params:  e.Params.Over(nil),
		Columns: j.problem.Columns,
		Missing: j.Prepare.Missing,
	}
}

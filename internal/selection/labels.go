package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"brenier.example/brenier/internal/file/workdir"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
)

// runLabelled selects the pooled map, and then a map for each label, which may borrow from it.
func runLabelled(ctx context.Context, r Request) (Outcome, error) {
	l, err := newLabelling(r)
	if err != nil {
		return Outcome{}, err
	}
	pooled, err := start(ctx, l.pooledRequest())
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := pooled.run(ctx)
	if err != nil {
		return outcome, err
	}
	from := newLender(pooled, outcome)

	count := len(l.labels)
	lines := make([]leaderboard.Label, count)
	maps := make([]*transport.Map, count)
	errs := make([]error, count)
	verdicts := make([]judge.OfLabel, count)
	var mutex sync.Mutex
	var started, done int
	const stage = "fitting each label"
	r.Progress(stage, 0, count)
	parallel.For(count, func(k int) {
		mutex.Lock()
		own := l.ownRequest(l.labels[k], from)
		own.Budget = r.Budget.Remainder(float64(runtime.GOMAXPROCS(0)) / float64(count-started))
		started++
		mutex.Unlock()

		var result Outcome
		lines[k], result, errs[k] = l.runOne(ctx, l.labels[k], own)
		maps[k] = result.Winner.Map
		verdicts[k] = judge.OfLabel{Name: lines[k].Name, Share: l.shareOf(l.labels[k]), Judgement: result.judgement}

		mutex.Lock()
		defer mutex.Unlock()
		done++
		r.Progress(stage, done, count)
	})
	if err := cmp.Or(errs...); err != nil {
		return Outcome{}, err
	}
	outcome.judgement.CombineWith(verdicts)
	model := &outcome.Winner
	model.Label = &l.Labelling
	model.Leaderboard.Labels = lines
	model.ByLabel = maps
	model.Leaderboard.Notes = append(l.notes(), model.Leaderboard.Notes...)
	return outcome, nil
}

// ownRequest is for one label. Its rows are taken only when it starts.
func (l *labelling) ownRequest(each label, from *lender) Request {
	r := l.Request
	r.Inputs = nil
	r.Progress = func(string, int, int) {}
	r.Prepare.Like = from.frame
	r.lender = from
	r.skipSlow = l.isSmall(each)
	if r.Workdir != "" {
		const digits = 16
		r.Workdir = filepath.Join(r.Workdir, "label-"+workdir.Digest([]byte(each.name))[:digits])
	}
	return r
}

// noOwnMapError reports a label whose rows are not enough for a selection.
type noOwnMapError struct{ reason string }

func (e noOwnMapError) Error() string { return e.reason }

func (l *labelling) startOne(ctx context.Context, each label, r Request) (*job, error) {
	switch {
	case l.count(each, 0) == 0:
		return nil, noOwnMapError{"the source lacks it"}
	case l.count(each, 1) == 0:
		return nil, noOwnMapError{"the target lacks it"}
	}
	r.Inputs = l.ownInputs(each)
	if len(r.Inputs) < len(l.Inputs) { // without test rows, the pooled map has seen all that could judge it
		r.lender = nil
	}
	j, err := start(ctx, r)
	if scarce, is := errors.AsType[*prepare.ScarceError](err); is {
		return nil, noOwnMapError{scarce.Short}
	}
	return j, err
}

// runOne returns a label's line and its selection, whose map is nil for the pooled one.
func (l *labelling) runOne(ctx context.Context, each label, r Request) (leaderboard.Label, Outcome, error) {
	line := leaderboard.Label{
		Name:       each.name,
		SourceRows: l.count(each, 0),
		TargetRows: l.count(each, 1),
		Growth:     1,
		Selected:   leaderboard.Pooled,
		Borrowed:   1,
	}
	if l.InSource && l.InTarget && each.shares[0] > 0 {
		line.Growth = each.shares[1] / each.shares[0]
	}
	var outcome Outcome
	j, err := l.startOne(ctx, each, r)
	if err == nil {
		outcome, err = j.run(ctx)
	}
	if _, is := errors.AsType[*leaderboard.NoWinnerError](err); is {
		err = noOwnMapError{"no candidate finished on its rows"}
	}
	if none, is := errors.AsType[noOwnMapError](err); is {
		line.Note = none.reason
		return line, Outcome{}, nil
	}
	if err != nil {
		return line, Outcome{}, fmt.Errorf("label %q: %w", each.name, err)
	}

	model := outcome.Winner
	line.Leaderboard = model.Leaderboard
	line.Selected = model.ID
	line.Note = model.Leaderboard.Candidates[0].Note
	for k, summary := range line.Leaderboard.Samples {
		for at, row := range summary.Outliers {
			if l.labelled(k) {
				summary.Outliers[at] = each.rows[k][row-1] + 1
			}
		}
	}
	line.Borrowed = 0
	for _, member := range outcome.blend {
		if member.Family.Name() == leaderboard.Pooled {
			line.Borrowed += member.Weight
		}
	}
	// A label is finished on its own rows, unless they are too few for curves. But off a basis, only its own frame has its shift.
	const rowsForCurves = 50
	if model.ID == leaderboard.Pooled && min(line.SourceRows, line.TargetRows) < rowsForCurves && model.Frame.Basis.Rows == 0 {
		outcome.Winner.Map = nil
	}
	return line, outcome, nil
}

// notes name the labels that one side lacks.
func (l *labelling) notes() (notes []string) {
	for k, side := range []string{"source", "target"} {
		var names []string
		for _, each := range l.labels {
			if l.count(each, k) == 0 {
				names = append(names, each.name)
			}
		}
		if names != nil {
			const format = "The %s lacks these labels, which have no say in the pooled map, and get it: %s."
			notes = append(notes, fmt.Sprintf(format, side, strings.Join(names, ", ")))
		}
	}
	return notes
}

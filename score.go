package brenier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/stack"
)

// ScoreOptions control [Score]. The zero value is the recommended default.
type ScoreOptions struct {
	// Names label the models in the leaderboard. Nil means their IDs.
	Names []string
	// Delta and KeepOutliers are as in [Options].
	Delta        float64
	KeepOutliers bool
}

// Score ranks fitted models on samples that none of them has seen.
// The regulariser's Gaussian is the models' own if they were all fitted on the same rows, and otherwise that of these samples.
func Score(ctx context.Context, source, target Sample, models []*Model, options ScoreOptions) (*Leaderboard, error) {
	if err := cmp.Or(checkDelta(options.Delta), checkComparable(models, options.Names)); err != nil {
		return nil, err
	}
	first := models[0]
	columns, samples := first.Columns, []Sample{source, target}
	for side, s := range samples {
		checked, err := s.check([]string{"the source", "the target"}[side], first.Dim(), columns)
		if err != nil {
			return nil, err
		}
		if columns == nil {
			columns = checked.Columns
		}
		samples[side] = checked
	}
	clouds, summaries := cleanAll(samples, options.KeepOutliers)
	a := &arena{frame: first.frame, delta: options.Delta}
	a.enter(&clouds[0], &clouds[1])
	data := &family.Data{Source: clouds[0].Set, Target: clouds[1].Set, Gaussian: first.gaussian}
	sameRows := !slices.ContainsFunc(models, func(m *Model) bool { return !m.sharesRows(first) })
	if !sameRows {
		var err error
		if data, err = a.training(data.Source, data.Target); err != nil {
			return nil, err
		}
	}
	round := &contest.Round{Folds: []contest.Fold{{Train: data, Test: a.criterion(data.Source, data.Target, data.Gaussian)}}}
	for i, m := range models {
		f, name := m.f, m.ID
		if !m.sharesRows(first) {
			f = a.adopt(f, &m.frame.Source, &m.frame.Target)
		}
		if options.Names != nil {
			name = options.Names[i]
		}
		round.Entries = contest.Add(round.Entries, &contest.Entry{ID: name, Family: fitted{name: m.Family, f: f}})
		round.Entries[i].Note = m.Unconverged
		if sameRows && m.Family == (contest.Stack{}).Name() {
			round.Entries[i].GaussianShare = stack.LeastGaussian
		}
	}
	for i, m := range models {
		round.Entries[i].Params = m.Params
	}
	if err := round.Run(ctx); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	winner := contest.Best(round.Entries)
	board := a.rank(round.Folds, round.Entries, winner)
	if board.Samples = summaries; winner == nil {
		return nil, &NoWinnerError{board}
	}
	return board, nil
}

func checkComparable(models []*Model, names []string) error {
	if len(models) == 0 || names != nil && len(names) != len(models) {
		return errors.New("give at least one model, and either no names or one for each")
	}
	for i, m := range models {
		switch first := models[0]; {
		case m.Dim() != first.Dim() || m.Columns != nil && first.Columns != nil && !slices.Equal(m.Columns, first.Columns):
			return fmt.Errorf("models 1 and %d were fitted on different columns, or in a different order, so they cannot be ranked together", i+1)
		case !m.frame.SameCost(first.frame):
			return fmt.Errorf("models 1 and %d differ in standardising or PCA, so they minimise different costs; score them apart", i+1)
		}
	}
	return nil
}

// sharesRows reports whether two models were fitted on the same rows, judging by their frames and Gaussians.
func (m *Model) sharesRows(other *Model) bool {
	mine, _ := potential.ToRecord(m.gaussian)
	theirs, _ := potential.ToRecord(other.gaussian)
	return reflect.DeepEqual(m.frame, other.frame) && reflect.DeepEqual(mine, theirs)
}

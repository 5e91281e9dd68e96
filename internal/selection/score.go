package selection

import (
	"context"
	"fmt"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Comparison is a ranking of fitted models to be made.
type Comparison struct {
	// Models are at least one, and Names has a label for each.
	Models []transport.Model
	Names  []string
	// Source and Target are samples that the models have not seen.
	Source, Target sample.Input
	prepare.Scoring
	KeepOutliers bool
	// Missing are no-data codes, besides those of the models.
	Missing []float64
}

// Run ranks the models. Each is scored in its own frame, with its own Gaussian as the regulariser, so that the gap between
// two of them does not depend on the others.
func (c Comparison) Run(ctx context.Context) (*leaderboard.Leaderboard, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	first := c.Models[0]
	inputs, err := prepare.Check([]sample.Input{c.Source, c.Target}, first.Dim(), c.columns())
	if err != nil {
		return nil, err
	}
	codes := slices.Clone(c.Missing)
	for _, m := range c.Models {
		codes = append(codes, m.Missing...)
	}
	inputs, notes, err := prepare.WithoutCodes(inputs, codes)
	if err != nil {
		return nil, err
	}
	clouds := prepare.Clean(inputs, c.KeepOutliers)
	rows := sample.Pair{Source: clouds[0].Set, Target: clouds[1].Set}

	entries := make([]judge.Entry, len(c.Models))
	parallel.For(len(entries), func(k int) { entries[k] = c.score(ctx, c.Models[k], rows) })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var winner judge.Entry
	for k := range entries {
		e := &entries[k]
		e.ID = race.Distinct(c.Names[k], func(id string) bool {
			return slices.ContainsFunc(entries[:k], func(other judge.Entry) bool { return other.ID == id })
		})
		if e.OK() && (!winner.OK() || e.Score.Upper() < winner.Score.Upper()) {
			winner = *e
		}
	}
	board := judge.Rank(rows, entries, winner.ID)
	board.Delta = c.Delta
	board.Samples = prepare.Summarise(inputs, clouds)
	board.Notes = notes
	if !winner.OK() {
		return nil, &leaderboard.NoWinnerError{Leaderboard: board}
	}
	return board, nil
}

func (c Comparison) score(ctx context.Context, m transport.Model, rows sample.Pair) judge.Entry {
	var score semidual.Score
	units, err := judge.NewUnits(ctx, m.Frame, rows, c.Models[0].Frame, c.Scoring)
	if err == nil {
		score, err = c.Criterion(m.Frame, units.HeldOut(), m.Gaussian).Score(ctx, m.Potential, sample.Matrix{})
	}
	performance := race.Assess(family.Result{Unconverged: m.Unconverged}, units.Convert(score), err)
	return judge.Entry{Family: m.Family, Params: m.Params, Performance: performance}
}

// columns returns the names of the first model that has any.
func (c Comparison) columns() []string {
	for _, m := range c.Models {
		if m.Columns != nil {
			return m.Columns
		}
	}
	return nil
}

func (c Comparison) check() error {
	first, columns := c.Models[0], c.columns()
	for k, m := range c.Models {
		switch {
		case m.Label != nil:
			return fmt.Errorf("model %d has a map for each label, and only single maps can be ranked; its leaderboard has each label's scores", k+1)
		case m.Dim() != first.Dim() || m.Columns != nil && !slices.Equal(m.Columns, columns):
			return fmt.Errorf("models 1 and %d were fitted on different columns, or in a different order, so they cannot be ranked together", k+1)
		case !m.Frame.SameCost(first.Frame):
			return fmt.Errorf("models 1 and %d differ in standardising or PCA, so they minimise different costs; score them apart", k+1)
		}
	}
	return nil
}

package brenier

import (
	"context"
	"errors"

	"brenier.example/brenier/internal/selection"
)

// ScoreOptions control [Score]. The zero value is the recommended default.
type ScoreOptions struct {
	// Names label the models in the leaderboard. Nil means their IDs.
	Names []string
	// Delta, KeepOutliers and Missing are as in [Options]. The models' own no-data codes count too.
	Delta        float64
	KeepOutliers bool
	Missing      []float64
}

// Score ranks fitted models on samples that none of them has seen. The gap between two models does not depend on the others.
func Score(ctx context.Context, source, target Sample, models []*Model, options ScoreOptions) (*Leaderboard, error) {
	if len(models) == 0 || options.Names != nil && len(options.Names) != len(models) {
		return nil, errors.New("give at least one model, and either no names or one for each")
	}
	if err := checkDelta(options.Delta); err != nil {
		return nil, err
	}
	c := selection.Comparison{Source: source, Target: target, Names: options.Names}
	c.Delta = options.Delta
	c.KeepOutliers = options.KeepOutliers
	c.Missing = options.Missing
	for _, m := range models {
		c.Models = append(c.Models, m.whole())
		if options.Names == nil {
			c.Names = append(c.Names, m.ID)
		}
	}
	return c.Run(ctx)
}

// Package quantile is column-wise quantile mapping: each column goes through its own increasing curve, from the source's
// quantiles to the target's. In one dimension, and wherever the columns bend alone, that is the optimal map.
package quantile

import (
	"context"
	"math"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
)

// Family is the "quantile" family. Its setting is the smoothing of the curves, as a deviation of the ranks' normal scores.
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "quantile" }

// Traits implements [family.Distinctive].
func (Family) Traits() family.Traits { return family.Traits{Structured: true} }

// Keys implements [family.Family].
func (Family) Keys() []family.Key { return []family.Key{{Name: "smoothing"}} }

// Unsuited implements [family.Limited].
func (Family) Unsuited(data *family.Data) string {
	const mostColumns = 10_000
	if data.Source.Cols > mostColumns {
		return "its curves take much memory above 10,000 columns, and it competes there only when named"
	}
	return ""
}

// Grid implements [family.Family]. The best width of a kernel falls with the fifth root of the number of rows.
func (Family) Grid(given family.Params, data *family.Data) []family.Params {
	if len(given) > 0 {
		return []family.Params{given}
	}
	scale := math.Pow(min(data.Source.EffectiveSize(), data.Target.EffectiveSize()), -0.2)
	var grid []family.Params
	for _, width := range []float64{2, 0.6, 0.15} {
		grid = append(grid, family.Params{"smoothing": width * scale})
	}
	return grid
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	curves := make([]marginal.Curve, data.Source.Cols)
	for k, matching := range matchingsOf(data) {
		curves[k] = matching.Curve(params.Number("smoothing"))
	}
	return family.Result{Potential: potential.ColumnWise(curves)}, ctx.Err()
}

type matchingsKey struct{}

// matchingsOf returns each column's matching. Sorting is most of a fit, so all candidates share them.
func matchingsOf(data *family.Data) []marginal.Matching {
	return family.Shared(data, matchingsKey{}, func() []marginal.Matching {
		matchings := make([]marginal.Matching, data.Source.Cols)
		parallel.For(len(matchings), func(k int) {
			matchings[k] = marginal.Match(marginal.Of(data.Source, k), marginal.Of(data.Target, k), nil)
		})
		return matchings
	})
}

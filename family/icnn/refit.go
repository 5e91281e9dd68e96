package icnn

import (
	"context"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Refit implements [family.Refitter]. On few rows, a mean of networks gains more than training them on more rows does
// (bagging; Breiman 1996). Those of several folds have seen every row between them, and a single fold's join some new ones.
func (f Family) Refit(ctx context.Context, data *family.Data, params family.Params, onFolds []potential.Potential) (family.Result, error) {
	const (
		enoughFolds = 4
		mostFolds   = 8 // limits the cost of applying the map
	)
	if isPaper(params) || rowsOf(data) >= manyRows {
		return f.Fit(ctx, data, params, nil)
	}
	fits := slices.Clone(onFolds[:min(len(onFolds), mostFolds)])
	if data.Final {
		parallel.For(len(fits), func(k int) {
			s := settings(params, data)
			s.Seed += uint64(k)
			fits[k] = fits[k].(*Potential).finished(ctx, data.Pair, s)
		})
	}
	if len(fits) < enoughFolds {
		fresh, err := f.Fit(ctx, data, params, nil)
		if err != nil {
			return fresh, err
		}
		fits = append(fits, fresh.Potential)
	}
	terms := make([]potential.Term, len(fits))
	for k, fit := range fits {
		terms[k] = potential.Term{Weight: 1 / float64(len(fits)), Potential: fit}
	}
	return family.Result{Potential: potential.Mix(terms...)}, ctx.Err()
}

// finished trains on the networks that ran out of steps before they overfitted. Their limit was the noise of small batches,
// so they get large ones and a falling rate. The smooth recipe is left alone, since stopping short is what keeps it smooth.
func (p *Potential) finished(ctx context.Context, pair sample.Pair, s Settings) *Potential {
	if !p.unfinished || s.Recipe == Smooth || s.Steps != 0 {
		return p
	}
	plan := finishingSchedule(s, min(pair.Source.Rows, pair.Target.Rows), pair.Source.Cols)
	pair.Source.Matrix = p.sources(pair.Source.Matrix)
	pair.Target.Matrix = p.targets(pair.Target.Matrix)

	members := slices.Clone(p.fast.members)
	parallel.For(len(members), func(k int) {
		rng := rand.New(rand.NewPCG(s.Seed, uint64(finishingStream+k)))
		m := recipes[s.Recipe].newLearner(convert[float32](members[k]), pair, rng)
		m.stop = m.train // no row is held out, but this score still shows a run that has gone wrong
		before := m.advance(ctx, 0, plan)
		after := m.advance(ctx, plan.Steps, plan)
		if after < before {
			members[k] = m.average
		}
	})
	return newPotential(p.chart, p.floor, members)
}

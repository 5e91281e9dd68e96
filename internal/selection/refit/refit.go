// Package refit fits the chosen map again, on every row.
package refit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Run]. The zero value works.
type Settings struct {
	// Store and Progress may be nil.
	Store    race.Store
	Progress func(done, total int)
	Budget   policy.Budget
}

// Result is the refitted map.
type Result struct {
	Potential potential.Potential
	// Shortfalls name the members whose refit failed or outran the budget. Their fit on the main fold stands in.
	Shortfalls []string
}

// Run fits each member of a blend on all the rows. Only ctx's and the store's errors are returned.
func Run(ctx context.Context, blend stack.Blend, all *family.Data, s Settings) (Result, error) {
	r := refitter{
		Budget: s.Budget,
		Fitter: &race.Fitter{Store: s.Store, Progress: s.Progress},
		blend:  blend,
		fits:   make([]potential.Potential, len(blend)),
	}
	// A light member does not repay extra effort, nor, when it has already seen many rows, a refit.
	const lightWeight, manyRows = 0.2, 20_000
	thorough := all.Like(all.Pair)
	thorough.Final = !s.Budget.Deadline(policy.AmpleTime).Within(0)

	rowsFor := make([]*family.Data, len(blend))
	var ordinary, elastic []int
	for k, member := range blend {
		r.fits[k] = member.Fits[0]
		traits := family.TraitsOf(member.Family)
		switch {
		case member.Weight >= lightWeight && traits.Elastic && thorough.Final && s.Budget.Length > 0:
			elastic = append(elastic, k)
		case member.Weight >= lightWeight:
			ordinary, rowsFor[k] = append(ordinary, k), thorough
		case traits.Instant || min(all.Source.Rows, all.Target.Rows) < manyRows:
			ordinary, rowsFor[k] = append(ordinary, k), all
		}
	}
	r.fit(ctx, ordinary, sample.Pick(rowsFor, ordinary))
	r.shareSpareTime(ctx, elastic, thorough)
	return Result{blend.Of(r.fits), r.shortfalls}, r.Err(ctx)
}

// refitter replaces the fits of a blend's members.
type refitter struct {
	policy.Budget
	*race.Fitter
	blend      stack.Blend
	fits       []potential.Potential
	shortfalls []string
}

// fit refits some members together, each on its own data.
func (r *refitter) fit(ctx context.Context, members []int, data []*family.Data) {
	tasks := make([]race.Task, len(members))
	for at, k := range members {
		tasks[at] = race.Task{Candidate: r.blend[k].Candidate, Fold: split.Fold{Name: "refit", Train: data[at]}, OnFolds: r.blend[k].Fits}
	}
	results, errs := r.FitAll(ctx, tasks, r.Deadline(policy.RefitEnd))
	for at, k := range members {
		if reason := shortfall(results[at], errs[at]); reason != "" {
			note := fmt.Sprintf("%s is as fitted on the training rows: in its refit on all rows, %s.", r.blend[k].ID, reason)
			r.shortfalls = append(r.shortfalls, note)
		} else {
			r.fits[k] = results[at].Potential
		}
	}
}

// shareSpareTime refits elastic members in turn. Each may use its share, by weight, of what is left of the budget.
func (r *refitter) shareSpareTime(ctx context.Context, members []int, thorough *family.Data) {
	waiting := 0.0
	for _, k := range members {
		waiting += r.blend[k].Weight
	}
	for _, k := range members {
		left := time.Until(r.Deadline(policy.ElasticEnd).Time)
		data := thorough.Like(thorough.Pair)
		data.Until = time.Now().Add(time.Duration(float64(left) * r.blend[k].Weight / waiting))
		r.fit(ctx, []int{k}, []*family.Data{data})
		waiting -= r.blend[k].Weight
	}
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

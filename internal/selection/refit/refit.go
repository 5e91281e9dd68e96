// Package refit fits the chosen map again, on every row.
package refit

import (
	"context"
	"errors"
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/potential"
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
	// A light member does not repay extra effort, nor, when it has already seen many rows, a refit.
	const lightWeight, manyRows = 0.2, 20_000
	thorough := all.Like(all.Pair)
	thorough.Final = !s.Budget.Deadline(policy.AmpleTime).Within(0)

	fits := make([]potential.Potential, len(blend))
	var tasks []race.Task
	var places []int
	for k, member := range blend {
		fits[k] = member.Fits[0]
		data := thorough
		if member.Weight < lightWeight {
			data = all
		}
		cheap := family.TraitsOf(member.Family).Instant || min(all.Source.Rows, all.Target.Rows) < manyRows
		if data == thorough || cheap {
			tasks = append(tasks, race.Task{Candidate: member.Candidate, Fold: split.Fold{Name: "refit", Train: data}})
			places = append(places, k)
		}
	}

	var result Result
	fitter := &race.Fitter{Store: s.Store, Progress: s.Progress}
	results, errs := fitter.FitAll(ctx, tasks, s.Budget.Deadline(policy.RefitEnd))
	for at, k := range places {
		if reason := shortfall(results[at], errs[at]); reason != "" {
			note := fmt.Sprintf("%s is as fitted on the training rows: in its refit on all rows, %s.", blend[k].ID, reason)
			result.Shortfalls = append(result.Shortfalls, note)
		} else {
			fits[k] = results[at].Potential
		}
	}
	result.Potential = blend.Of(fits)
	return result, fitter.Err(ctx)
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

package brenier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"brenier.example/brenier/internal/contest"
)

// plan lists the tasks of a call of [Fit], in an order that depends only on its arguments.
func plan(source, target Sample, options Options) (*job, *contest.Race, []contest.Task, error) {
	if options.Workdir == "" {
		return nil, nil, nil, errors.New("shards need a work directory to leave their results in")
	}
	j, race, err := prepareRace(source, target, options, time.Now())
	if err != nil {
		return nil, nil, nil, err
	}
	var tasks []contest.Task
	for _, e := range race.Entries {
		if _, given := e.Family.(fitted); !given && !e.IsStack() && e.Status != Skipped {
			for _, fold := range race.Folds {
				tasks = append(tasks, contest.Task{Entry: e, Fold: fold})
			}
		}
	}
	return j, race, tasks, nil
}

// PendingShards cuts a call of [Fit] into as many shards as there are fits, and lists those not yet in the work directory.
func PendingShards(source, target Sample, options Options) (pending []int, shards int, err error) {
	_, race, tasks, err := plan(source, target, options)
	for k, t := range tasks {
		if _, done := race.Store.Load(t.Entry, t.Fold); !done {
			pending = append(pending, k)
		}
	}
	return pending, len(tasks), err
}

// FitShard does one share of the fitting for a call of [Fit] with the same arguments, and leaves it in the work directory.
// Shards may be numbered from 0 or from 1. It returns how many of the shard's fits succeeded; Fit repeats and reports the rest.
func FitShard(ctx context.Context, source, target Sample, options Options, index, shards int) (done int, err error) {
	if shards < 1 || index < 0 || index > shards {
		return 0, fmt.Errorf("there is no shard %d of %d", index, shards)
	}
	j, race, tasks, err := plan(source, target, options)
	if err != nil {
		return 0, err
	}
	var mine []contest.Task
	for k := index % shards; k < len(tasks); k += shards {
		mine = append(mine, tasks[k])
	}
	round := &contest.Round{Store: race.Store, Deadline: j.deadline(0.95)}
	_, failures, storeErr := round.FitAll(ctx, mine)
	for _, failure := range failures {
		if failure == nil {
			done++
		}
	}
	return done, cmp.Or(ctx.Err(), storeErr)
}

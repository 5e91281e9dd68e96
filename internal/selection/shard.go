package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
)

// Shards are the fits of a request that can be done apart, numbered in an order that depends only on the request.
type Shards struct {
	*job
	stored []race.Candidate
}

// NewShards prepares and splits a request, which must have a work directory.
func NewShards(ctx context.Context, r Request) (Shards, error) {
	if r.Workdir == "" {
		return Shards{}, errors.New("shards need a work directory to leave their results in")
	}
	j, err := start(ctx, r)
	if err != nil {
		return Shards{}, err
	}
	s := Shards{job: j}
	for _, c := range j.candidates {
		if !c.Transient && c.Unsuited == "" {
			s.stored = append(s.stored, c)
		}
	}
	return s, nil
}

// Count returns the number of fits.
func (s Shards) Count() int { return len(s.stored) * s.folds.Count() }

// eachBatch passes on the wanted fits with their numbers: those of the kept folds together, and then the others fold by fold.
func (s Shards) eachBatch(wanted func(number int) bool, visit func(tasks []race.Task, numbers []int)) error {
	var tasks []race.Task
	var numbers []int
	for k := range s.folds.Count() {
		first := len(tasks)
		for at, c := range s.stored {
			if number := at*s.folds.Count() + k; wanted(number) {
				tasks, numbers = append(tasks, race.Task{Candidate: c}), append(numbers, number)
			}
		}
		if len(tasks) > first {
			fold, err := s.folds.Open(k)
			if err != nil {
				return err
			}
			for at := first; at < len(tasks); at++ {
				tasks[at].Fold = fold
			}
		}
		if k >= len(s.folds.Kept)-1 {
			visit(tasks, numbers)
			tasks, numbers = nil, nil
		}
	}
	return nil
}

// Pending lists the fits that are not yet in the work directory.
func (s Shards) Pending() (pending []int, err error) {
	err = s.eachBatch(func(int) bool { return true }, func(tasks []race.Task, numbers []int) {
		for at, t := range tasks {
			if _, done := s.store.Load(t); !done {
				pending = append(pending, numbers[at])
			}
		}
	})
	slices.Sort(pending)
	return pending, err
}

// Fit does the wanted fits, and returns how many succeeded.
func (s Shards) Fit(ctx context.Context, wanted func(number int) bool) (done int, err error) {
	fitter := &race.Fitter{Store: s.store}
	err = s.eachBatch(wanted, func(tasks []race.Task, _ []int) {
		_, failures := fitter.FitAll(ctx, tasks, s.Budget.Deadline(policy.RefitEnd))
		for _, failure := range failures {
			if failure == nil {
				done++
			}
		}
	})
	return done, cmp.Or(fitter.Err(ctx), err)
}

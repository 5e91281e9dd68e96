package race

import (
	"cmp"
	"context"
	"sync"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/potential"
)

// Task is one candidate on one fold.
type Task struct {
	Candidate Candidate
	Fold      split.Fold
	// OnFolds, in a refit, has the candidate's fits on the kept folds.
	OnFolds []potential.Potential
}

// Store keeps fits between runs.
type Store interface {
	// Load returns a fit of this very candidate to this very fold, if there is one.
	Load(Task) (family.Result, bool)
	Save(Task, family.Result) error
}

// Fitter does the tasks of one stage. The zero value works, and may be used from several goroutines.
type Fitter struct {
	// Store may be nil.
	Store Store
	// Progress, unless nil, is told of each finished task. Calls do not overlap.
	Progress func(done, total int)

	mutex       sync.Mutex
	done, total int
	storeErr    error
}

// Fit does a task, or takes its result from the store. A panic in the family becomes an error.
func (f *Fitter) Fit(ctx context.Context, t Task, neighbour potential.Potential) (result family.Result, err error) {
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	stored := f.Store != nil && !t.Candidate.Transient
	if stored {
		if earlier, ok := f.Store.Load(t); ok {
			return earlier, nil
		}
	}
	err = parallel.Catch(func() (err error) {
		if refitter, ok := t.Candidate.Family.(family.Refitter); ok && t.OnFolds != nil {
			result, err = refitter.Refit(ctx, t.Fold.Train, t.Candidate.Params, t.OnFolds)
		} else {
			result, err = t.Candidate.Family.Fit(ctx, t.Fold.Train, t.Candidate.Params, neighbour)
		}
		return err
	})
	if err == nil && stored {
		storeErr := f.Store.Save(t, result)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.storeErr = cmp.Or(f.storeErr, storeErr)
	}
	return result, err
}

// FitAll does the tasks on all cores, and returns each one's result and error. Instant ones ignore the deadline.
func (f *Fitter) FitAll(ctx context.Context, tasks []Task, deadline policy.Deadline) ([]family.Result, []error) {
	timed, cancel := deadline.Limit(ctx)
	defer cancel()
	results, errs := make([]family.Result, len(tasks)), make([]error, len(tasks))
	f.advance(0, len(tasks))
	parallel.For(len(tasks), func(k int) {
		limit := timed
		if tasks[k].Candidate.instant() {
			limit = ctx
		}
		results[k], errs[k] = f.Fit(limit, tasks[k], nil)
		f.advance(1, 0)
	})
	return results, errs
}

// Err returns what should end the whole run: ctx's error, or the first of the store's.
func (f *Fitter) Err(ctx context.Context) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return cmp.Or(ctx.Err(), f.storeErr)
}

func (f *Fitter) advance(done, total int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.done += done
	f.total += total
	if f.Progress != nil {
		f.Progress(f.done, f.total)
	}
}

package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
)

// Shards are the pieces of a request that can be fitted apart, numbered in an order that depends only on the request:
// each fit on all the rows, and then each label, with all its fits.
type Shards struct {
	whole fits
	// labelling and lender are nil without labels.
	labelling *labelling
	lender    *lender
}

// NewShards prepares and splits a request, which must have a work directory.
func NewShards(ctx context.Context, r Request) (s Shards, err error) {
	if r.Workdir == "" {
		return s, errors.New("shards need a work directory to leave their results in")
	}
	if r.hasLabels() {
		if s.labelling, err = newLabelling(r); err != nil {
			return s, err
		}
		r = s.labelling.pooledRequest()
	}
	j, err := start(ctx, r)
	if err != nil {
		return s, err
	}
	s.whole = fitsOf(j)
	if s.labelling != nil {
		s.lender = newLender(j, Outcome{})
	}
	return s, nil
}

// Count returns the number of pieces.
func (s Shards) Count() int {
	if s.labelling == nil {
		return s.whole.count()
	}
	return s.whole.count() + len(s.labelling.labels)
}

// eachLabel passes on the fits of the wanted labels that have any.
func (s Shards) eachLabel(ctx context.Context, wanted func(number int) bool, visit func(number int, own fits) error) error {
	for number := s.whole.count(); number < s.Count(); number++ {
		if !wanted(number) {
			continue
		}
		each := s.labelling.labels[number-s.whole.count()]
		j, err := s.labelling.startOne(ctx, each, s.labelling.ownRequest(each, s.lender))
		if err == nil {
			err = visit(number, fitsOf(j))
		}
		if _, none := errors.AsType[noOwnMapError](err); err != nil && !none {
			return err
		}
	}
	return nil
}

func every(int) bool { return true }

// Pending lists the pieces that are not yet in the work directory.
func (s Shards) Pending(ctx context.Context) ([]int, error) {
	pending, err := s.whole.pending()
	if err != nil {
		return nil, err
	}
	err = s.eachLabel(ctx, every, func(number int, own fits) error {
		lacking, err := own.pending()
		if lacking != nil {
			pending = append(pending, number)
		}
		return err
	})
	return pending, err
}

// Fit does the wanted pieces, and returns how many fits succeeded.
func (s Shards) Fit(ctx context.Context, wanted func(number int) bool) (int, error) {
	done, err := s.whole.fit(ctx, wanted)
	if err != nil {
		return done, err
	}
	err = s.eachLabel(ctx, wanted, func(_ int, own fits) error {
		more, err := own.fit(ctx, every)
		done += more
		return err
	})
	return done, err
}

// fits are those of one job that are kept in its work directory.
type fits struct {
	*job
	stored []race.Candidate
}

func fitsOf(j *job) fits {
	s := fits{job: j}
	for _, c := range j.candidates {
		if !c.Transient && c.Unsuited == "" {
			s.stored = append(s.stored, c)
		}
	}
	return s
}

func (s fits) count() int { return len(s.stored) * s.folds.Count() }

// eachBatch passes on the wanted fits with their numbers: those of the kept folds together, and then the others fold by fold.
func (s fits) eachBatch(wanted func(number int) bool, visit func(tasks []race.Task, numbers []int)) error {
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

func (s fits) pending() (pending []int, err error) {
	err = s.eachBatch(every, func(tasks []race.Task, numbers []int) {
		for at, t := range tasks {
			if _, done := s.store.Load(t); !done {
				pending = append(pending, numbers[at])
			}
		}
	})
	slices.Sort(pending)
	return pending, err
}

func (s fits) fit(ctx context.Context, wanted func(number int) bool) (done int, err error) {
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

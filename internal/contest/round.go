package contest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Store keeps fits between runs.
type Store interface {
	// Load returns a fit of this very candidate to this very fold, if there is one.
	Load(e *Entry, fold Fold) (family.Result, bool)
	Save(e *Entry, fold Fold, result family.Result) error
}

// Round is a set of candidates on a set of folds.
type Round struct {
	Folds   []Fold
	Entries []*Entry
	// Store may be nil.
	Store Store
	// Deadline, unless zero, is when the entries still unfinished are skipped.
	Deadline time.Time
	// Progress, unless nil, is told of each finished fit. Calls do not overlap.
	Progress func(done, total int)

	mutex       sync.Mutex
	done, total int
	storeErr    error
}

// outcome is one candidate on one fold.
type outcome struct {
	family.Result
	score semidual.Score
	err   error
}

// Run fits and scores every entry, and lengthens each derived ladder for as long as its best rung is at an end.
// A candidate's failure is recorded in its entry. The stack comes last. Only the store's errors are returned.
func (r *Round) Run(ctx context.Context) error {
	const stackShare = 5 // the others stop this fraction of the time early, for the stack's sake
	deadline, at := r.Deadline, slices.IndexFunc(r.Entries, (*Entry).IsStack)
	if at >= 0 && !deadline.IsZero() {
		deadline = deadline.Add(-time.Until(deadline) / stackShare)
	}
	timed, cancel := until(ctx, deadline)
	defer cancel()
	var instant, chains [][]*Entry
	for _, chain := range r.chains() {
		if chain[0].instant() {
			instant = append(instant, chain)
		} else {
			chains = append(chains, chain)
		}
	}
	r.play(ctx, instant, nil)
	r.play(timed, chains, nil)
	for _, chain := range chains {
		for timed.Err() == nil {
			edge, next := r.beyond(chain)
			if next == nil {
				break
			}
			r.play(timed, [][]*Entry{{next}}, edge)
			if chain = sortRungs(append(chain, next)); chain[0] != next && r.luckyOnly(next, edge) {
				*next = *next.skipped("not measurably better than " + edge.ID)
			}
		}
	}
	if at >= 0 {
		timed, cancel := until(ctx, r.Deadline)
		defer cancel()
		r.playStack(timed, r.Entries[at])
	}
	return r.storeErr
}

func until(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline)
}

// Task is one candidate on one fold.
type Task struct {
	Entry *Entry
	Fold  Fold
}

// FitAll fits each task without scoring it. It returns each one's result and error, and the store's error.
func (r *Round) FitAll(ctx context.Context, tasks []Task) ([]family.Result, []error, error) {
	timed, cancel := until(ctx, r.Deadline)
	defer cancel()
	results, errs := make([]family.Result, len(tasks)), make([]error, len(tasks))
	r.advance(0, len(tasks), nil)
	parallel.For(len(tasks), func(k int) {
		limit := timed
		if tasks[k].Entry.instant() {
			limit = ctx
		}
		results[k], errs[k] = r.fit(limit, tasks[k].Entry, tasks[k].Fold, nil)
		r.advance(1, 0, nil)
	})
	return results, errs, r.storeErr
}

// chains groups the entries into sequences that must run in order: one for each ladder, and one for each other entry.
func (r *Round) chains() [][]*Entry {
	var chains [][]*Entry
	for _, e := range r.Entries {
		at := slices.IndexFunc(chains, func(chain []*Entry) bool { return chain[0].Family.Name() == e.Family.Name() })
		if _, ladder := e.Family.(family.Ladder); ladder && at >= 0 {
			chains[at] = sortRungs(append(chains[at], e))
		} else if !e.IsStack() {
			chains = append(chains, []*Entry{e})
		}
	}
	return chains
}

func sortRungs(chain []*Entry) []*Entry {
	rung := chain[0].Family.(family.Ladder).Rung()
	slices.SortStableFunc(chain, func(a, b *Entry) int { return cmp.Compare(b.Params.Number(rung), a.Params.Number(rung)) })
	return chain
}

// beyond enters the next rung past the end at which a derived ladder is best.
func (r *Round) beyond(chain []*Entry) (edge, next *Entry) {
	ladder, ok := chain[0].Family.(family.Ladder)
	edge = Best(chain)
	if !ok || edge == nil || !slices.ContainsFunc(chain, func(e *Entry) bool { return !e.Pinned }) {
		return nil, nil
	}
	for _, above := range []bool{false, true} {
		if above && edge != chain[0] || !above && edge != chain[len(chain)-1] {
			continue
		}
		if params := ladder.Beyond(edge.Params, above, r.Folds[0].Train); params != nil {
			next = &Entry{ID: identify(edge.Family, params, nil), Family: edge.Family, Params: params, Hidden: edge.Hidden}
			r.Entries = Add(r.Entries, next)
			return edge, next
		}
	}
	return nil, nil
}

// luckyOnly reports whether a lower rung leads the one above it by no more than noise. Following such leads ends at a needlessly rough map.
func (r *Round) luckyOnly(lower, upper *Entry) bool {
	if lower.Status != OK {
		return false
	}
	lead, stderr := Gap(r.Folds, upper, lower)
	return lead > 0 && lead < 2*stderr
}

// play runs each chain on each fold, starting from neighbour if there is one.
func (r *Round) play(ctx context.Context, chains [][]*Entry, neighbour *Entry) {
	folds := len(r.Folds)
	outcomes := map[*Entry][]outcome{}
	for _, e := range slices.Concat(chains...) {
		outcomes[e] = make([]outcome, folds)
	}
	r.advance(0, len(outcomes)*folds, nil)
	parallel.For(len(chains)*folds, func(task int) {
		k := task % folds
		var previous outcome
		if neighbour != nil {
			previous.Potential, previous.score = neighbour.Fits[k], neighbour.Scores[k]
		}
		for _, e := range chains[task/folds] {
			o := r.attempt(ctx, e, r.Folds[k], previous.Potential, previous.score.Preimages)
			if outcomes[e][k] = o; o.err == nil {
				previous = o
			}
			r.advance(1, 0, nil)
		}
	})
	for e, folded := range outcomes {
		e.conclude(folded)
	}
}

func (r *Round) advance(done, total int, storeErr error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.done, r.total, r.storeErr = r.done+done, r.total+total, cmp.Or(r.storeErr, storeErr)
	if r.Progress != nil {
		r.Progress(r.done, r.total)
	}
}

func (r *Round) attempt(ctx context.Context, e *Entry, fold Fold, neighbour potential.Potential, start sample.Matrix) (o outcome) {
	if o.Result, o.err = r.fit(ctx, e, fold, neighbour); o.err != nil {
		return o
	}
	if e.GaussianShare > 0 {
		o.score, o.err = fold.Test.ScoreAsIs(ctx, o.Potential, e.GaussianShare, start)
	} else {
		o.score, o.err = fold.Test.Score(ctx, o.Potential, start)
	}
	return o
}

// fit fits one entry to one fold's training rows, or takes it from the store. A panic in the family becomes an error.
func (r *Round) fit(ctx context.Context, e *Entry, fold Fold, neighbour potential.Potential) (result family.Result, err error) {
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if r.Store != nil {
		if stored, ok := r.Store.Load(e, fold); ok {
			return stored, nil
		}
	}
	err = parallel.Catch(func() (err error) {
		result, err = e.Family.Fit(ctx, fold.Train, e.Params, neighbour)
		return err
	})
	if err == nil && r.Store != nil {
		r.advance(0, 0, r.Store.Save(e, fold, result))
	}
	return result, err
}

// conclude sets the entry's standing from its worst fold.
func (e *Entry) conclude(outcomes []outcome) {
	e.Status, e.Reason, e.Fits, e.Scores = OK, "", nil, nil
	for _, o := range outcomes {
		e.Fits, e.Scores, e.Note = append(e.Fits, o.Potential), append(e.Scores, o.score), cmp.Or(e.Note, o.Note)
		switch {
		case errors.Is(o.err, context.DeadlineExceeded):
			e.Status, e.Reason = Skipped, outOfTime
			return
		case o.err != nil:
			e.Status, e.Reason = Failed, o.err.Error()
			return
		case o.Unconverged != "":
			e.Status, e.Reason = Unconverged, o.Unconverged
		case !o.score.Finished:
			e.Status, e.Reason = Unconverged, fmt.Sprintf("its conjugates stalled, with a certificate %.2g wide in working units", o.score.Slack)
		}
	}
}

package contest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"brenier.example/brenier/family"
)

// Race runs rounds on growing subsamples of the main fold, drops the candidates that are clearly behind, and ends on the folds in full.
type Race struct {
	Folds   []Fold
	Entries []*Entry
	Store   Store
	// Deadline, unless zero, ends the race with the last round that was completed.
	Deadline time.Time
	// Progress is told of each finished fit. rows is the size of the round's subsample, or zero in the last round.
	Progress func(rows, done, total int)
}

// Standings are the result of a race.
type Standings struct {
	// Round is the round that counts.
	*Round
	// Rows is the size of its subsample, or zero if it used the folds in full.
	Rows int
	// Dropped are the entries that did not reach it.
	Dropped []*Entry
}

// Competitors lists the entries that belong on a leaderboard. One that was dropped and then entered again counts once.
func (s Standings) Competitors() []*Entry {
	var list []*Entry
	for _, e := range slices.Concat(s.Entries, s.Dropped) {
		if !e.Hidden && !slices.ContainsFunc(list, func(other *Entry) bool { return other.ID == e.ID }) {
			list = append(list, e)
		}
	}
	return list
}

// sizes lists the subsamples, and then zero. With a deadline the first is small enough to give an answer at once.
func (r *Race) sizes() []int {
	const growth = 4
	train, size := r.Folds[0].Train, 2000
	if !r.Deadline.IsZero() {
		size = 125
	}
	var sizes []int
	derived := slices.ContainsFunc(r.Entries, func(e *Entry) bool { return r.races(e) && !e.Pinned && !e.IsStack() && !e.instant() })
	// Beyond a few rounds the families' own limits on size have been reached, and nothing more is learnt.
	last := 8000
	if derived && r.Deadline.IsZero() && 3*size <= train.Rows() && train.Thin(size).Grain > 0 {
		last = size // merged points stand for every row, so one round has seen it all
	}
	for ; derived && size <= last && 3*size <= train.Rows(); size *= growth {
		sizes = append(sizes, size)
	}
	return append(sizes, 0)
}

// races reports whether the entry takes part in the rounds on subsamples. Under a deadline every entry does, since any round
// may be the last. Otherwise only derived ladders do: the other families' cost hardly falls with the number of rows.
func (r *Race) races(e *Entry) bool {
	_, ladder := e.Family.(family.Ladder)
	return !r.Deadline.IsZero() || ladder && !e.Pinned
}

// instant reports whether the entry costs next to nothing, and so is scored whatever the deadline.
func (e *Entry) instant() bool { return e.Family.Name() == "gaussian" }

// Run returns the standings. Only ctx's and the store's errors are returned.
func (r *Race) Run(ctx context.Context) (Standings, error) {
	var last Standings
	var entries, dropped []*Entry
	for _, e := range r.Entries {
		if e.Status == Skipped {
			dropped = append(dropped, e)
		} else {
			entries = append(entries, e)
		}
	}
	for _, size := range r.sizes() {
		started := time.Now()
		round := &Round{Folds: r.Folds, Store: r.Store, Deadline: r.Deadline, Progress: func(done, total int) { r.Progress(size, done, total) }}
		if size > 0 {
			round.Folds = []Fold{r.Folds[0].thin(size)}
		}
		var waiting []*Entry
		for _, e := range entries {
			fresh := &Entry{ID: e.ID, Family: e.Family, Params: e.Params, Pinned: e.Pinned, Hidden: e.Hidden, Solo: e.Solo}
			if size > 0 && !r.races(e) {
				waiting = append(waiting, fresh)
			} else {
				round.Entries = append(round.Entries, fresh)
			}
		}
		if err := round.Run(ctx); err != nil || ctx.Err() != nil {
			return last, cmp.Or(ctx.Err(), err)
		}
		cut := slices.ContainsFunc(round.Entries, (*Entry).OutOfTime)
		if !cut || last.Round == nil || last.Rows > 0 && round.outdoes(last.Round) {
			last = Standings{round, size, dropped}
		}
		if size == 0 || cut || !r.Deadline.IsZero() && time.Until(r.Deadline) < 3*time.Since(started)/2 {
			break
		}
		var behind []*Entry
		entries, behind = round.sift(size)
		entries, dropped = append(entries, waiting...), slices.Concat(dropped, behind)
	}
	return last, nil
}

// outdoes reports whether a round that was cut short still finished everything that the earlier round's winner needs.
func (r *Round) outdoes(earlier *Round) bool {
	winner := Best(earlier.Entries)
	return winner == nil || slices.ContainsFunc(r.Entries, func(e *Entry) bool { return e.ID == winner.ID && e.Status == OK && !e.IsStack() })
}

func (f Fold) thin(size int) Fold {
	rng := rand.New(rand.NewPCG(f.Train.Seed, uint64(size)+1))
	test := *f.Test
	test.Source, test.Target = test.Source.Thin(max(size/2, 250), rng), test.Target.Thin(max(size/2, 250), rng)
	return Fold{fmt.Sprint("rows", size), f.Train.Thin(size), &test}
}

// sift keeps what might yet win or help. Families gain from more rows at different rates, so each keeps its best.
func (r *Round) sift(size int) (kept, dropped []*Entry) {
	const clearly = 3 // standard errors
	needed := map[*Entry]bool{}
	for _, e := range r.Entries {
		for _, m := range e.Members {
			needed[m.Entry] = true
		}
	}
	for _, e := range r.Entries {
		rival := Best(slices.DeleteFunc(slices.Clone(r.Entries), func(other *Entry) bool { return other.Family.Name() != e.Family.Name() }))
		if e.Scored() && rival != nil && !e.Pinned && !needed[e] && !e.instant() {
			if gap, stderr := Gap(r.Folds, e, rival); gap > clearly*stderr {
				reason := fmt.Sprintf("%.0f standard errors behind %s on %d rows", min(gap/stderr, 999), rival.ID, size)
				dropped = append(dropped, e.skipped(reason))
				continue
			}
		}
		kept = append(kept, e)
	}
	return kept, dropped
}

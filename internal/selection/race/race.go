// Package race fits candidates on the training folds, and scores them on the held-out rows.
//
// Large problems run in rounds on growing subsamples, which drop the candidates that are clearly behind (successive halving).
package race

import (
	"context"
	"fmt"
	"slices"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/semidual"
)

// Settings control [Run]. The zero value works.
type Settings struct {
	// Store may be nil.
	Store Store
	// Deadline ends the race with the last round that was completed.
	Deadline policy.Deadline
	// Screen drops, after the first of several folds, the costly candidates that show no promise there.
	Screen bool
	// Progress, unless nil, is told of each finished fit. points is the size of the round's subsample, or zero in the last round.
	Progress func(points, done, total int)
}

// Standings are the outcome of the round that counts.
type Standings struct {
	Folds *split.Folds
	// Points is the size of the round's subsample, or zero if it used the folds in full.
	Points int
	// Results has one for every candidate, even if it did not reach the round.
	Results []*Result
}

// Find returns the result of the candidate that is the same as c, or nil.
func (s Standings) Find(c Candidate) *Result {
	at := slices.IndexFunc(s.Results, func(r *Result) bool { return r.Same(c) })
	if at < 0 {
		return nil
	}
	return s.Results[at]
}

// Run races the candidates. A candidate's failure is in its result; only ctx's and the store's errors are returned.
func Run(ctx context.Context, folds *split.Folds, candidates []Candidate, s Settings) (Standings, error) {
	var last Standings
	var running []Candidate
	var dropped []*Result
	for _, c := range candidates {
		if c.Unsuited == "" {
			running = append(running, c)
		} else {
			dropped = append(dropped, skipped(c, c.Unsuited))
		}
	}
	for _, points := range s.schedule(folds.Kept[0].Train, running) {
		started := time.Now()
		r := round{Fitter: s.fitter(points), folds: folds}
		entrants := running
		var waiting []Candidate
		if points == 0 && s.Screen && s.Deadline.IsZero() && folds.Count() > 1 {
			var behind []*Result
			entrants, behind, r = s.screen(ctx, folds, running)
			dropped = append(dropped, behind...)
		}
		if points > 0 {
			r.folds = folds.Thin(points)
			entrants = slices.DeleteFunc(slices.Clone(running), func(c Candidate) bool { return !s.races(c) })
			waiting = slices.DeleteFunc(slices.Clone(running), s.races)
		}
		current := Standings{r.folds, points, r.run(ctx, entrants, s.Deadline)}
		if err := r.Err(ctx); err != nil {
			return Standings{}, err
		}
		cutShort := slices.ContainsFunc(current.Results, func(r *Result) bool { return r.OutOfTime })
		if !cutShort || last.Folds == nil || current.finishedWinnerOf(last) {
			last = current.with(dropped)
		}
		// The next round takes at least half as long again.
		if points == 0 || cutShort || s.Deadline.Within(3*time.Since(started)/2) {
			break
		}
		survivors, behind := current.sift()
		running = slices.Concat(survivors, waiting)
		dropped = append(dropped, behind...)
	}
	return last, nil
}

func (s Settings) fitter(points int) *Fitter {
	f := &Fitter{Store: s.Store}
	if s.Progress != nil {
		f.Progress = func(done, total int) { s.Progress(points, done, total) }
	}
	return f
}

// schedule lists the sizes of the subsamples, and then zero.
func (s Settings) schedule(train *family.Data, candidates []Candidate) []int {
	const (
		first, firstInAHurry = 2000, 125 // under a deadline the first round must give an answer at once
		growth               = 4
		largest              = 8000 // past this the families' own limits on size apply, and nothing more is learnt
		leastSaving          = 3    // a subsample must be this many times smaller than the rows
	)
	if !slices.ContainsFunc(candidates, func(c Candidate) bool { return s.races(c) && !c.Pinned && !c.instant() }) {
		return []int{0}
	}
	points, last := first, largest
	if !s.Deadline.IsZero() {
		points = firstInAHurry
	} else if leastSaving*first <= train.Rows() && train.Thin(first).Grain > 0 {
		last = first // merged points stand for every row, so one round has seen it all
	}
	var sizes []int
	for ; points <= last && leastSaving*points <= train.Rows(); points *= growth {
		sizes = append(sizes, points)
	}
	return append(sizes, 0)
}

// races reports whether a candidate takes part in the rounds on subsamples. Under a deadline all do, since any round
// may be the last. Otherwise only derived ladders do: the other families' cost hardly falls with the number of rows.
func (s Settings) races(c Candidate) bool {
	_, ladder := c.Family.(family.Ladder)
	return !s.Deadline.IsZero() || ladder && !c.Pinned
}

func (s Standings) finishedWinnerOf(earlier Standings) bool {
	winner := Best(earlier.Results, func(r *Result) bool { return !r.instant() })
	if winner == nil {
		return true
	}
	again := s.Find(winner.Candidate)
	return again != nil && again.OK()
}

// with adds the dropped candidates, except those that a growing ladder has entered again.
func (s Standings) with(dropped []*Result) Standings {
	s.Results = slices.Clone(s.Results)
	for _, r := range dropped {
		if s.Find(r.Candidate) == nil {
			s.Results = append(s.Results, r)
		}
	}
	return s
}

// mostReportedErrors caps the number of standard errors in a message.
const mostReportedErrors = 999

// sift keeps what might yet win. Families gain from more rows at different rates, so each keeps its best.
// So do the candidates of an elastic family, which are all kept.
func (s Standings) sift() (survivors []Candidate, dropped []*Result) {
	for _, r := range s.Results {
		rival := Best(s.Results, func(other *Result) bool { return other.SameFamily(r.Candidate) })
		safe := r.Pinned || r.instant() || family.TraitsOf(r.Family).Elastic
		if r.Status.Scored() && rival != nil && !safe {
			gap := semidual.Difference(s.Folds.HeldOut, r.Score, rival.Score)
			if behind := gap.Value / gap.Widened(); behind > policy.DropBehind {
				reason := fmt.Sprintf("%.0f standard errors behind %s on %d rows", min(behind, mostReportedErrors), rival.ID, s.Points)
				dropped = append(dropped, skipped(r.Candidate, reason))
				continue
			}
		}
		survivors = append(survivors, r.Candidate)
	}
	return survivors, dropped
}

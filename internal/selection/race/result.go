package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Performance is how a map did on held-out rows.
type Performance struct {
	Status leaderboard.Status
	// Reason explains any status but OK, and Note is a remark on the fit.
	Reason, Note string
	// OutOfTime reports that it was skipped because of the budget.
	OutOfTime bool
	// Score has a term for every held-out row, if the status is that of a scored map.
	Score semidual.Score
}

// Assess returns the performance of a fit, given its score or the error that prevented one.
func Assess(fit family.Result, score semidual.Score, err error) Performance {
	p := Performance{Status: leaderboard.OK, Note: fit.Note, Score: score}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		p.Status, p.Reason, p.OutOfTime = leaderboard.Skipped, "the budget ran out", true
	case err != nil:
		p.Status, p.Reason = leaderboard.Failed, err.Error()
	case fit.Unconverged != "":
		p.Status, p.Reason = leaderboard.Unconverged, fit.Unconverged
	case !score.Finished:
		p.Status = leaderboard.Unconverged
		p.Reason = fmt.Sprintf("its conjugates stalled, with a certificate %.2g wide in working units", score.Slack)
	}
	return p
}

// OK reports whether the map can win.
func (p Performance) OK() bool { return p.Status == leaderboard.OK }

// Result is what became of a candidate.
type Result struct {
	Candidate
	Performance
	// Fits has a scored candidate's potential on each kept fold.
	Fits []potential.Potential

	preimages []sample.Matrix // on each kept fold, to start the next rung's score from
}

func skipped(c Candidate, reason string) *Result {
	return &Result{Candidate: c, Status: leaderboard.Skipped, Reason: reason}
}

// attempt is one candidate on one fold. A fold that is not kept leaves no potential and no preimages.
type attempt struct {
	fit   family.Result
	score semidual.Score
	err   error
}

func (a attempt) withoutFit() attempt {
	a.fit.Potential, a.score.Preimages = nil, sample.Matrix{}
	return a
}

// conclude pools a candidate's attempts. Its status is that of its worst fold.
func conclude(c Candidate, folds *split.Folds, attempts []attempt) *Result {
	r := &Result{Candidate: c}
	var remarks family.Result
	var scores []semidual.Score
	for _, a := range attempts {
		if a.err != nil {
			r.Performance = Assess(a.fit, semidual.Score{}, a.err)
			return r
		}
		remarks.Note = cmp.Or(remarks.Note, a.fit.Note)
		remarks.Unconverged = cmp.Or(remarks.Unconverged, a.fit.Unconverged)
		scores = append(scores, a.score)
	}
	for _, a := range attempts[:len(folds.Kept)] {
		r.Fits = append(r.Fits, a.fit.Potential)
		r.preimages = append(r.preimages, a.score.Preimages)
	}
	r.Performance = Assess(remarks, folds.Pool(scores), nil)
	return r
}

// Best returns the result with the least J among those that can win and meet the condition, or nil.
func Best(results []*Result, eligible func(*Result) bool) *Result {
	var best *Result
	for _, r := range results {
		if r.OK() && eligible(r) && (best == nil || r.Score.Upper() < best.Score.Upper()) {
			best = r
		}
	}
	return best
}

// Any is the condition that every result meets.
func Any(*Result) bool { return true }

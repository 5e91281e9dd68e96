// Package contest fits candidates on training folds, scores them on the held-out rows, and ranks them.
package contest

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/semidual"
)

// Status says whether a candidate can win, and if not, at what point it fell out.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Unconverged Status = "unconverged" // scored, but its fit or its conjugates stopped short
	Failed      Status = "failed"
	Skipped     Status = "skipped" // dropped in a race, or not reached within the budget
)

// Fold is a training problem and the criterion on the rows held out from it.
type Fold struct {
	// Name tells the fold's files apart in a store. The main fold's is empty.
	Name  string
	Train *family.Data
	Test  *semidual.Criterion
}

// Entry is one candidate.
type Entry struct {
	ID     string
	Family family.Family
	Params family.Params
	// Pinned marks a candidate whose settings the user gave: it is always fitted and scored in full.
	Pinned bool
	// Hidden marks a candidate that is there only for the stack to use.
	Hidden bool
	// Solo keeps a candidate out of the stack, which could not be saved with it.
	Solo bool
	// GaussianShare, if positive, is a weight that the potential already gives the fold's Gaussian. It is then scored as it is.
	GaussianShare float64

	Status       Status
	Reason, Note string
	// Fits and Scores have an element for each fold once the entry is scored.
	Fits   []potential.Potential
	Scores []semidual.Score
	// Members are a stack's parts, the Gaussian first.
	Members []Member
}

// Scored reports whether the entry has a value of J.
func (e *Entry) Scored() bool { return e.Status == OK || e.Status == Unconverged }

// skipped returns the candidate without its fits, as dropped for the given reason.
func (e *Entry) skipped(reason string) *Entry {
	return &Entry{ID: e.ID, Family: e.Family, Params: e.Params, Hidden: e.Hidden, Status: Skipped, Reason: reason}
}

const outOfTime = "the budget ran out"

// OutOfTime reports whether a deadline stopped the entry.
func (e *Entry) OutOfTime() bool { return e.Status == Skipped && e.Reason == outOfTime }

// J returns the mean of the criterion over the folds, and the mean width of its certificate.
func (e *Entry) J() (value, slack float64) {
	for _, s := range e.Scores {
		value += s.J / float64(len(e.Scores))
		slack += s.Slack / float64(len(e.Scores))
	}
	return value, slack
}

// upper is the certified upper bound on J, so that an unfinished conjugate counts against its candidate.
func (e *Entry) upper() float64 {
	value, slack := e.J()
	return value + slack
}

// Gap returns a's J less b's, and the standard error of that difference.
func Gap(folds []Fold, a, b *Entry) (gap, stderr float64) {
	variance := 0.0
	for k, fold := range folds {
		gap += a.Scores[k].J - b.Scores[k].J
		variance += fold.Test.Variance(a.Scores[k], b.Scores[k])
	}
	return gap / float64(len(folds)), math.Sqrt(variance) / float64(len(folds))
}

// Best returns the entry with the least J among those that can win, or nil.
func Best(entries []*Entry) *Entry {
	var best *Entry
	for _, e := range entries {
		if e.Status == OK && (best == nil || e.upper() < best.upper()) {
			best = e
		}
	}
	return best
}

// Enter expands the specs into distinct entries.
func Enter(specs []Spec, data *family.Data) ([]*Entry, error) {
	var entries []*Entry
	for _, spec := range specs {
		found := false
		for _, given := range spec.Given {
			for _, params := range spec.Family.Grid(given, data) {
				found = true
				entries = Add(entries, &Entry{ID: identify(spec.Family, params, given), Family: spec.Family, Params: params, Pinned: len(given) > 0})
			}
			if len(entries) > maxCandidates {
				return nil, errGridTooLarge
			}
		}
		if !found {
			return nil, fmt.Errorf("candidate %q: no combination of these values is valid; ssnb needs l < L, and the settings of icnn must suit its recipe", spec.Text)
		}
	}
	return entries, nil
}

// Add appends e unless it is there already, and keeps IDs distinct.
func Add(entries []*Entry, e *Entry) []*Entry {
	for _, other := range entries {
		if other.Family.Name() == e.Family.Name() && (len(e.Params) > 0 || e.IsStack()) && maps.Equal(other.Params, e.Params) {
			other.Pinned = other.Pinned || e.Pinned
			return entries
		}
	}
	for stem, k := e.ID, 2; slices.ContainsFunc(entries, func(other *Entry) bool { return other.ID == e.ID }); k++ {
		e.ID = fmt.Sprintf("%s~%d", stem, k)
	}
	return append(entries, e)
}

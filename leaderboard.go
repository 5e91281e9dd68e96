package brenier

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/contest"
)

// Status says whether a candidate could win.
type Status = contest.Status

// The statuses. Only a candidate that is OK can win.
const (
	OK          = contest.OK
	Unconverged = contest.Unconverged // scored, but its fit or its conjugates stopped short
	Failed      = contest.Failed
	Skipped     = contest.Skipped // dropped in a race, or not reached within the budget
)

// Leaderboard is a ranking, and what it was measured on.
type Leaderboard struct {
	// Selected is the winner's ID.
	Selected string `json:"selected"`
	// Candidates run from best to worst; those that could not win come last.
	Candidates []Candidate `json:"candidates"`
	// Verdict is nil in the result of [Score].
	Verdict *Verdict `json:"verdict,omitempty"`
	// Delta is the paper's regulariser, or zero for the default one.
	Delta float64 `json:"delta,omitempty"`
	// Folds is the number of splits scored, or zero if the user supplied the held-out samples.
	Folds int `json:"folds"`
	// Refitted reports whether the saved map was fitted again on every row.
	Refitted bool   `json:"refitted"`
	Seed     uint64 `json:"seed"`
	// Samples describes the source, the target, and then the test samples if there were any.
	Samples []SampleSummary `json:"samples"`
	// Notes are remarks on the run as a whole.
	Notes []string `json:"notes,omitempty"`
}

// Candidate is one line of a [Leaderboard].
type Candidate struct {
	ID     string        `json:"id"`
	Family string        `json:"family"`
	Params family.Params `json:"params"`
	Status Status        `json:"status"`
	// Reason explains any status but OK.
	Reason string `json:"reason,omitempty"`
	// Note is a remark on the fit, such as that it used a subsample.
	Note string `json:"note,omitempty"`
	// Score is J under the regulariser, in the data's units; lower is better. It and the next three are nil if there is no score.
	Score *float64 `json:"score"`
	// Slack is how much higher Score could be, given that conjugates are solved numerically.
	Slack *float64 `json:"slack"`
	// Gap is Score less the winner's, and Stderr the paired standard error of that.
	Gap    *float64 `json:"gap"`
	Stderr *float64 `json:"stderr"`
	// Tied reports that the 95% interval of Gap includes zero.
	Tied bool `json:"tied"`
}

// SampleSummary describes one input.
type SampleSummary struct {
	Name string `json:"name"`
	Rows int    `json:"rows"`
	// Distinct counts the different points that were used.
	Distinct int `json:"distinct"`
	// Outliers are the rows, counted from 1, that were left out as gross outliers.
	Outliers []int `json:"outliers,omitempty"`
}

// z95 is the half-width of a 95% interval, in standard errors.
const z95 = 1.96

// rank lists the entries against the winner, which may be nil.
func (a *arena) rank(folds []contest.Fold, entries []*contest.Entry, winner *contest.Entry) *Leaderboard {
	board := &Leaderboard{Delta: a.delta}
	for _, e := range entries {
		c := Candidate{ID: e.ID, Family: e.Family.Name(), Params: e.Params.Over(nil), Status: e.Status, Reason: e.Reason, Note: e.Note}
		if e.Scored() {
			value, slack := e.J()
			c.Score, c.Slack = new(a.unit()*(value+a.offset(folds))), new(a.unit()*slack)
		}
		if e.Scored() && winner != nil {
			gap, stderr := contest.Gap(folds, e, winner)
			if e.Status == OK {
				gap = max(gap, 0) // the winner is chosen by its upper bound, so another's lower bound may dip under it
			}
			c.Gap, c.Stderr, c.Tied = new(a.unit()*gap), new(a.unit()*stderr), e != winner && e.Status == OK && gap <= z95*stderr
		}
		if e == winner {
			board.Selected = e.ID
		}
		board.Candidates = append(board.Candidates, c)
	}
	standing := func(c Candidate) int {
		if c.ID == board.Selected {
			return -1
		}
		return slices.Index([]Status{OK, Unconverged, Skipped, Failed}, c.Status)
	}
	slices.SortStableFunc(board.Candidates, func(x, y Candidate) int {
		if x.Gap == nil || y.Gap == nil {
			return standing(x) - standing(y)
		}
		return cmp.Or(standing(x)-standing(y), cmp.Compare(*x.Gap, *y.Gap))
	})
	return board
}

// NoWinnerError reports that every candidate failed or stopped short.
type NoWinnerError struct{ Leaderboard *Leaderboard }

func (e *NoWinnerError) Error() string {
	const most = 5
	lines := []string{"no candidate finished, so there is no map; add the candidate gaussian, or change the settings of these:"}
	for _, c := range e.Leaderboard.Candidates[:min(most, len(e.Leaderboard.Candidates))] {
		lines = append(lines, fmt.Sprintf("  %s %s: %s", c.ID, c.Status, c.Reason))
	}
	return strings.Join(lines, "\n")
}

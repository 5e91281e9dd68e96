// Package leaderboard holds what a selection reports: the ranking of the candidates, and the verdict on the winner.
package leaderboard

import (
	"fmt"
	"strings"

	"brenier.example/brenier/family"
)

// Status says whether a candidate could win.
type Status string

// The statuses. Only a candidate that is OK can win.
const (
	OK          Status = "ok"
	Unconverged Status = "unconverged" // scored, but its fit or its conjugates stopped short
	Failed      Status = "failed"
	Skipped     Status = "skipped" // dropped in a race, or not reached within the budget
)

// Scored reports whether a candidate of this status has a score.
func (s Status) Scored() bool { return s == OK || s == Unconverged }

// Leaderboard is a ranking, and what it was measured on.
type Leaderboard struct {
	// Labels has a line for each label, if there are any. The candidates are then those for all labels together.
	Labels []Label `json:"labels,omitempty"`
	// Selected is the winner's ID.
	Selected string `json:"selected"`
	// Candidates has the winner first, and then the others from best to worst; those that could not win come last.
	Candidates []Candidate `json:"candidates"`
	// Verdict is nil in the result of a plain scoring.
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
	// Walls and Orders are the limits that the saved map's outputs keep. In an order, the first column is never over the second.
	Walls  []Wall      `json:"walls,omitempty"`
	Orders [][2]string `json:"orders,omitempty"`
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
	// Gap is Score less the winner's, and Stderr the paired standard error of that. Only against a stack can Gap be negative.
	Gap    *float64 `json:"gap"`
	Stderr *float64 `json:"stderr"`
	// Tied reports that the 95% interval of Gap includes zero.
	Tied bool `json:"tied"`
}

// Wall limits one column. A nil end is open.
type Wall struct {
	Column string   `json:"column"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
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

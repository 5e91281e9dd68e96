// Package judge turns scores into what the user reads: the leaderboard, and the verdict on the winner.
package judge

import (
	"cmp"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Entry is a map to be listed. Its score must be in the data's units; see [Units].
type Entry struct {
	ID, Family string
	Params     family.Params
	race.Performance
}

// Rank lists entries that were scored on the given rows against the one whose ID is selected, if there is one.
func Rank(heldOut sample.Pair, entries []Entry, selected string) *leaderboard.Leaderboard {
	board := &leaderboard.Leaderboard{Selected: selected}
	winner := slices.IndexFunc(entries, func(e Entry) bool { return e.ID == selected })
	for k, e := range entries {
		c := leaderboard.Candidate{ID: e.ID, Family: e.Family, Params: e.Params.Over(nil), Status: e.Status, Reason: e.Reason, Note: e.Note}
		if e.Status.Scored() {
			c.Score, c.Slack = new(e.Score.J), new(e.Score.Slack)
		}
		if e.Status.Scored() && winner >= 0 {
			gap := difference(heldOut, e.Score, entries[winner].Score)
			if e.OK() && gap.Value >= -e.Score.Slack {
				gap.Value = max(gap.Value, 0) // the winner is chosen by its upper bound, so another's lower bound may dip under it
			}
			c.Gap, c.Stderr = &gap.Value, &gap.Stderr
			c.Tied = k != winner && e.OK() && gap.Value <= sample.Z95*gap.Stderr
		}
		board.Candidates = append(board.Candidates, c)
	}

	standing := func(c leaderboard.Candidate) int {
		if c.ID == selected {
			return -1
		}
		return slices.Index([]leaderboard.Status{leaderboard.OK, leaderboard.Unconverged, leaderboard.Skipped, leaderboard.Failed}, c.Status)
	}
	slices.SortStableFunc(board.Candidates, func(a, b leaderboard.Candidate) int {
		if a.Gap == nil || b.Gap == nil {
			return standing(a) - standing(b)
		}
		return cmp.Or(standing(a)-standing(b), cmp.Compare(*a.Gap, *b.Gap))
	})
	return board
}

func difference(heldOut sample.Pair, a, b semidual.Score) leaderboard.Estimate {
	e := semidual.Difference(heldOut, a, b)
	e.Stderr *= semidual.Overlap(a, b)
	return reported(e)
}

func reported(e sample.Estimate) leaderboard.Estimate {
	return leaderboard.Estimate{Value: e.Value, Stderr: e.Widened()}
}

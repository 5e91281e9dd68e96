package answers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brenier.example/brenier"
	"brenier.example/brenier/leaderboard"
)

const workQuestion = "Did it work?"

func didItWork(board *brenier.Leaderboard) Answer {
	const mostListed = 6
	v := board.Verdict
	a := Answer{Question: workQuestion, Tone: Plain}
	rows := fmt.Sprintf("%d and %d held-out rows", v.TestedRows[0], v.TestedRows[1])
	switch {
	case v.Matches == nil:
		a.Reply = "It cannot be told: " + v.Undecided + "."
	case !*v.Matches:
		a.Reply = fmt.Sprintf("Not fully. The moved source still differs from the target, on %s.", rows)
		a.Tone = Bad
	case len(v.Misses) > 0:
		a.Reply = fmt.Sprintf("Yes. The moved source passes for the target but for trifles, on %s.", rows)
		a.Tone = Good
	default:
		a.Reply = fmt.Sprintf("Yes. The moved source passes for the target, on %s.", rows)
		a.Tone = Good
		worst := slices.MaxFunc(v.Changes, func(a, b brenier.Change) int { return cmp.Compare(a.Gap, b.Gap) })
		format := "The widest gap left is %s of the rows, in %s, which chance can explain."
		if board.Labels != nil {
			format = "The widest gap left is %s of a label's rows on average, in %s, which chance can explain."
		}
		a.Details = append(a.Details, fmt.Sprintf(format, Percent(worst.Gap), worst.Column))
	}

	for _, miss := range v.Misses[:min(len(v.Misses), mostListed)] {
		a.Details = append(a.Details, describe(miss))
	}
	if more := len(v.Misses) - mostListed; more > 0 {
		const format = "There are %d smaller misses too; %d of the %d columns fail."
		a.Details = append(a.Details, fmt.Sprintf(format, more, len(v.MismatchedColumns), len(v.Changes)))
	}
	var untold []string
	for _, label := range board.Labels {
		if Passes(label) == unknown {
			untold = append(untold, label.Name)
		}
	}
	if untold != nil && v.Matches != nil {
		const format = "This leaves out %s with too few rows or groups to tell, such as %s."
		a.Details = append(a.Details, fmt.Sprintf(format, Count(len(untold), "label"), untold[0]))
	}
	if a.Tone == Bad {
		a.Details = append(a.Details, advice(board)...)
	}
	return a
}

func describe(m brenier.Miss) string {
	subject, size := strings.Join(m.Columns, ", "), Percent(m.Size)
	var text string
	switch m.Kind {
	case leaderboard.OutOfRange:
		text = fmt.Sprintf("%s: %s of the moved values are outside the target's range", subject, size)
	case leaderboard.Ties:
		const format = "%s: %s of the moved values are exactly %.6g, against %s of the target's"
		text = fmt.Sprintf(format, subject, Percent(m.Shares[0]), *m.Value, Percent(m.Shares[1]))
	case leaderboard.Order:
		const format = "%s exceeds %s in %s of the moved rows, against %s of the target's"
		text = fmt.Sprintf(format, m.Columns[0], m.Columns[1], Percent(m.Shares[0]), Percent(m.Shares[1]))
	case leaderboard.Dependence:
		text = fmt.Sprintf("%s do not go together as in the target, by %s of the rows", cmp.Or(subject, "The columns"), size)
	default:
		text = fmt.Sprintf("%s: the distribution is off by %s of the rows", subject, size)
	}
	if m.Trifle {
		text += ", a trifle"
	}
	if m.Label != "" {
		return fmt.Sprintf("%s (label %s; %s).", text, m.Label, pValue(m.P))
	}
	return fmt.Sprintf("%s (%s).", text, pValue(m.P))
}

// advice says what to try, given the misses that matter.
func advice(board *brenier.Leaderboard) []string {
	stacked := slices.ContainsFunc(board.Candidates, func(c brenier.Candidate) bool { return c.Family == "stack" })
	if !stacked {
		return []string{"Try the default candidates, or add --candidate stack: only then are columns bent to the target's range and ties."}
	}
	has := func(wanted func(brenier.Miss) bool) bool {
		return slices.ContainsFunc(board.Verdict.Misses, func(m brenier.Miss) bool { return !m.Trifle && wanted(m) })
	}
	var lines []string
	if has(func(m brenier.Miss) bool { return m.Kind == leaderboard.Ties }) {
		lines = append(lines, "Try apply --sample: no map can part rows that are tied, but a draw from the plan does.")
	}
	if has(func(m brenier.Miss) bool { return m.Kind == leaderboard.OutOfRange }) {
		lines = append(lines, "Try --bounds if a column has a limit that the data do not show.")
	}
	if has(func(m brenier.Miss) bool { return m.Kind != leaderboard.Ties }) {
		line := "Try more rows, or only the columns that matter."
		if board.Labels == nil {
			line = "Try --label if the rows are of known kinds, --unbalanced if kinds differ in share, or more rows or fewer columns."
		}
		lines = append(lines, line)
	}
	return lines
}

const unknown = "?"

// Passes says in a word whether a label's moved rows pass for its target's, by its own test.
func Passes(label brenier.Label) string {
	switch {
	case label.Leaderboard == nil || label.Leaderboard.Verdict == nil || label.Leaderboard.Verdict.Matches == nil:
		return unknown
	case *label.Leaderboard.Verdict.Matches:
		return "yes"
	}
	return "no"
}

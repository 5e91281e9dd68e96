package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/internal/file/table"
)

// say writes results to standard output.
func say(text string) error {
	_, err := os.Stdout.WriteString(table.Printable.String(text))
	return err
}

func sayJSON(value any) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

// show prints a leaderboard, and warns of rows that were left out.
func show(board *brenier.Leaderboard, asJSON bool) error {
	tellOutliers(board, "")
	for _, label := range board.Labels {
		if label.Leaderboard != nil {
			tellOutliers(label.Leaderboard, fmt.Sprintf(" of the label %q", label.Name))
		}
	}
	if asJSON {
		return sayJSON(board)
	}
	return say(formatBoard(board, nil))
}

func tellOutliers(board *brenier.Leaderboard, among string) {
	for _, s := range board.Samples {
		if s.Outliers != nil {
			left := answers.Count(len(s.Outliers), "gross outlier")
			tell("%s: left out %s, far from all others%s: %s; --keep-outliers keeps them", s.Name, left, among, listRows(s.Outliers))
		}
	}
}

// formatLabels has a line for each label, and leads to the pooled map's leaderboard.
func formatLabels(labels []brenier.Label) string {
	if labels == nil {
		return ""
	}
	rows := [][]string{{"label", "passes", "source", "target", "growth", "borrowed", "map", ""}}
	for _, l := range labels {
		source, target := strconv.Itoa(l.SourceRows), strconv.Itoa(l.TargetRows)
		growth, borrowed := fmt.Sprintf("%.3g", l.Growth), fmt.Sprintf("%.0f%%", 100*l.Borrowed)
		rows = append(rows, []string{l.Name, answers.Passes(l), source, target, growth, borrowed, l.Selected, l.Note})
	}
	return align(rows) + "\nThe pooled map, of all labels together, which each may borrow from:\n\n"
}

// showFailure gives a program that asked for JSON the reasons why no candidate won.
func showFailure(err error, asJSON bool) error {
	failure, noWinner := errors.AsType[*brenier.NoWinnerError](err)
	if asJSON && noWinner {
		return errors.Join(err, show(failure.Leaderboard, true))
	}
	return err
}

// extraColumn adds a figure to each line of a leaderboard.
type extraColumn struct {
	title string
	cells map[string]string
}

func formatCandidates(board *brenier.Leaderboard, extra *extraColumn) string {
	rows := [][]string{{"", "candidate", "score", "gap", "stderr", ""}}
	number := func(v *float64, format string) string {
		if v == nil {
			return "-"
		}
		return fmt.Sprintf(format, *v)
	}
	skipped := map[string]int{} // by family
	for _, c := range board.Candidates {
		if c.Status == brenier.Skipped {
			skipped[c.Family]++
		}
	}
	for _, c := range board.Candidates {
		var mark string
		var remarks []string
		switch {
		case c.ID == board.Selected:
			mark = "*"
		case c.Tied:
			mark = "="
		case c.Status == brenier.Skipped && skipped[c.Family] == 0:
			continue // the first of its family stood for it
		case c.Status != brenier.OK:
			remarks = append(remarks, fmt.Sprintf("%s: %s", c.Status, c.Reason))
		}
		if c.Status == brenier.Skipped {
			if others := skipped[c.Family] - 1; others > 0 {
				remarks = append(remarks, fmt.Sprintf("%d more of its family skipped", others))
			}
			skipped[c.Family] = 0
		}
		if c.Note != "" {
			remarks = append(remarks, c.Note)
		}
		score, gap, stderr := number(c.Score, "%#.7g"), number(c.Gap, "%.3g"), number(c.Stderr, "%.2g")
		rows = append(rows, []string{mark, c.ID, score, gap, stderr, strings.Join(remarks, "; ")})
	}
	const idColumn, remarksColumn = 1, 5
	for i := 0; extra != nil && i < len(rows); i++ {
		cell := extra.cells[rows[i][idColumn]]
		if i == 0 {
			cell = extra.title
		}
		rows[i] = slices.Insert(rows[i], remarksColumn, cell)
	}
	return align(rows) + "\n* selected   = tied with it (gap under 1.96 paired standard errors)   Lower scores are better.\n"
}

// formatBoard leads with the verdict's answers, and then says how the map was chosen.
func formatBoard(board *brenier.Leaderboard, extra *extraColumn) string {
	var text strings.Builder
	if board.Verdict != nil {
		text.WriteString(formatAnswers(board))
	}
	if board.Notes != nil {
		text.WriteString(strings.Join(board.Notes, "\n") + "\n\n")
	}
	text.WriteString(formatLabels(board.Labels) + formatCandidates(board, extra))
	switch {
	case board.Folds > 1:
		fmt.Fprintf(&text, "Scored by %d-fold cross-validation.", board.Folds)
	case board.Folds == 1:
		text.WriteString("Scored on held-out rows.")
	default:
		text.WriteString("Scored on the samples given for testing.")
	}
	text.WriteString(" Selected " + board.Selected)
	if board.Refitted {
		text.WriteString(", and refitted it on all rows")
	}
	text.WriteString(".\n")
	if board.Verdict != nil {
		text.WriteString(strings.Join(answers.OnScores(board), "\n") + "\n")
	}
	return text.String()
}

func formatAnswers(board *brenier.Leaderboard) string {
	const changesListed = 5
	var text strings.Builder
	for _, answer := range answers.To(board, changesListed) {
		text.WriteString(answer.Question + " " + answer.Reply + "\n")
		for _, detail := range answer.Details {
			text.WriteString("  " + oneLine(detail) + "\n")
		}
		for line := range strings.Lines(align(answer.Table)) {
			text.WriteString("  " + line)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// oneLine keeps a name with tabs or line ends from breaking a table.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// align lays rows out as a table.
func align(rows [][]string) string {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for k, cell := range row {
			cells[k] = oneLine(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a string takes everything
	}
	_ = w.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

const rowsListed = 10

// listRows names the first few rows.
func listRows(rows []int) string {
	var names []string
	for _, row := range rows[:min(len(rows), rowsListed)] {
		names = append(names, "row "+strconv.Itoa(row))
	}
	if len(rows) > rowsListed {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

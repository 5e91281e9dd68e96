package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"brenier.example/brenier"
)

// say writes results to standard output.
func say(text string) error {
	_, err := os.Stdout.WriteString(printable(text))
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
			left := count(len(s.Outliers), "gross outlier")
			tell("%s: left out %s, far from all others%s: %s; --keep-outliers keeps them", s.Name, left, among, listRows(s.Outliers))
		}
	}
}

// formatLabels has a line for each label, and leads to the pooled map's leaderboard.
func formatLabels(labels []brenier.Label) string {
	if labels == nil {
		return ""
	}
	rows := [][]string{{"label", "source", "target", "growth", "borrowed", "map", ""}}
	for _, l := range labels {
		name := strings.Join(strings.Fields(l.Name), " ")
		growth, borrowed := fmt.Sprintf("%.3g", l.Growth), fmt.Sprintf("%.0f%%", 100*l.Borrowed)
		rows = append(rows, []string{name, strconv.Itoa(l.SourceRows), strconv.Itoa(l.TargetRows), growth, borrowed, l.Selected, l.Note})
	}
	return align(rows) + "\nThe pooled map, of all labels together, which each may borrow from:\n\n"
}

// showFailure gives a program that asked for JSON the reasons why no candidate won.
func showFailure(err error, asJSON bool) error {
	if failure := new(brenier.NoWinnerError); asJSON && errors.As(err, &failure) {
		return errors.Join(err, show(failure.Leaderboard, true))
	}
	return err
}

// extraColumn adds a figure to each line of a leaderboard.
type extraColumn struct {
	title string
	cells map[string]string
}

func formatBoard(board *brenier.Leaderboard, extra *extraColumn) string {
	rows := [][]string{{"", "candidate", "score", "gap", "stderr", ""}}
	number := func(v *float64, format string) string {
		if v == nil {
			return "-"
		}
		return fmt.Sprintf(format, *v)
	}
	for _, c := range board.Candidates {
		mark, remarks := "", []string{}
		switch {
		case c.ID == board.Selected:
			mark = "*"
		case c.Tied:
			mark = "="
		case c.Status != brenier.OK:
			remarks = append(remarks, fmt.Sprintf("%s: %s", c.Status, c.Reason))
		}
		if c.Note != "" {
			remarks = append(remarks, c.Note)
		}
		rows = append(rows, []string{mark, c.ID, number(c.Score, "%#.7g"), number(c.Gap, "%.3g"), number(c.Stderr, "%.2g"), strings.Join(remarks, "; ")})
	}
	for i := 0; extra != nil && i < len(rows); i++ {
		cell := extra.cells[rows[i][1]]
		if i == 0 {
			cell = extra.title
		}
		rows[i] = append(rows[i][:5], cell, rows[i][5])
	}
	text := formatLabels(board.Labels) + align(rows)
	text += "\n* selected   = tied with it (gap under 1.96 paired standard errors)   Lower scores are better.\n"
	switch {
	case board.Folds > 1:
		text += fmt.Sprintf("Scored by %d-fold cross-validation.", board.Folds)
	case board.Folds == 1:
		text += "Scored on held-out rows."
	default:
		text += "Scored on the samples given for testing."
	}
	if text += " Selected " + board.Selected; board.Refitted {
		text += ", and refitted it on all rows"
	}
	text += ".\n"
	for _, note := range board.Notes {
		text += note + "\n"
	}
	if board.Verdict != nil {
		text += "\n" + formatVerdict(board.Verdict)
	}
	return text
}

func formatVerdict(v *brenier.Verdict) string {
	estimate := func(e brenier.Estimate) string { return fmt.Sprintf("%.4g ± %.2g", e.Value, e.Stderr) }
	match := "no difference detected"
	if v.Distance > v.NoiseFloor {
		match = "they still differ"
	}
	rows := [][]string{
		{"gain over the Gaussian map", estimate(v.GainOverGaussian)},
		{"gain over a shift and scale", estimate(v.GainOverIsotropic)},
	}
	if v.GainOverShift != nil {
		rows = append(rows, []string{"gain over a shift", estimate(*v.GainOverShift)})
	}
	rows = append(rows,
		[]string{"squared distance W2², from below", estimate(v.W2Squared)},
		[]string{"moved source against target", fmt.Sprintf("MMD %.3g, noise floor %.3g: %s", v.Distance, v.NoiseFloor, match)},
	)
	if b := v.Bound; b != nil {
		rows = append(rows, []string{"error bound", fmt.Sprintf("%.3g × the best candidate's error + %.3g, with probability %.0f%%", b.Factor, b.Additive, 100*b.Confidence)})
	}
	return align(rows)
}

// align lays rows out as a table.
func align(rows [][]string) string {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // a string takes everything
	}
	_ = w.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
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

// Package report writes one self-contained HTML page about a fit. Its size does not grow with the number of rows.
package report

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"sync"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/sample"
)

//go:embed page.html
var pageText string

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"svg":     func(p chart.Plot) template.HTML { return template.HTML(p.SVG()) }, // the chart escapes its text
		"base":    filepath.Base,
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"number": func(digits int, v *float64) string {
			if v == nil {
				return "–"
			}
			return fmt.Sprintf("%.*g", digits, *v)
		},
	}).Parse(pageText))
})

// Run is a finished fit.
type Run struct {
	Model          *brenier.Model
	Source, Target brenier.Sample
	// Command repeats the run.
	Command, Version string
}

type view struct {
	Run
	Board    *brenier.Leaderboard
	Answers  []answers.Answer
	Sections []section
	Labels   []labelRow
	OnScores []string
	Rows     []row
	Settings section
}

// labelRow is a line of the table of labels.
type labelRow struct {
	brenier.Label
	Passes string
}

// row is a line of the leaderboard, with the ends and middle of its error bar as percentages.
type row struct {
	brenier.Candidate
	Low, Middle, High string
}

// Write writes the page.
func Write(ctx context.Context, w io.Writer, run Run) error {
	board := run.Model.Leaderboard
	if board == nil || board.Verdict == nil {
		return errors.New("a candidate from a work directory has no leaderboard to report")
	}
	c, err := newClouds(ctx, run)
	if err != nil {
		return err
	}
	theMap, err := c.mapSection(run.Model.Standardized())
	if err != nil {
		return err
	}
	const changesListed = 12
	v := view{
		Run:      run,
		Board:    board,
		Answers:  answers.To(board, changesListed),
		Sections: append(c.columnSections(board.Verdict), c.relationSection(board.Verdict), theMap),
		OnScores: answers.OnScores(board),
		Rows:     rows(board),
		Settings: settingSection(board),
	}
	for _, label := range board.Labels {
		v.Labels = append(v.Labels, labelRow{label, answers.Passes(label)})
	}
	return page().Execute(w, v)
}

// gapMargin is half the width of the 95% interval of a scored candidate's gap.
func gapMargin(c brenier.Candidate) float64 { return sample.Z95 * *c.Stderr }

// rows puts the bars on a square-root scale, so that close rivals stay apart beside distant ones.
func rows(board *brenier.Leaderboard) []row {
	root := func(v float64) float64 { return math.Copysign(math.Sqrt(math.Abs(v)), v) }
	low, high := 0.0, math.SmallestNonzeroFloat64
	for _, c := range board.Candidates {
		if c.Gap != nil {
			low = min(low, root(*c.Gap-gapMargin(c)))
			high = max(high, root(*c.Gap+gapMargin(c)))
		}
	}
	const inset, width = 4, 92 // in percent of the cell
	place := func(v float64) string { return fmt.Sprintf("%.1f%%", inset+width*(root(v)-low)/(high-low)) }
	var out []row
	for _, c := range board.Candidates {
		if c.Gap == nil {
			out = append(out, row{Candidate: c})
		} else {
			out = append(out, row{c, place(*c.Gap - gapMargin(c)), place(*c.Gap), place(*c.Gap + gapMargin(c))})
		}
	}
	return out
}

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
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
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
	Board                    *brenier.Leaderboard
	Verdict                  []string
	Rows                     []row
	Map, Settings, Marginals []chart.Plot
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
	c := clouds{names: slices.Clone(run.Model.Columns)}
	for k := len(c.names); k < run.Model.Dim(); k++ {
		c.names = append(c.names, fmt.Sprint("column ", k+1))
	}
	var drawn [2]brenier.Sample
	for side, s := range []brenier.Sample{run.Source, run.Target} {
		aligned, err := run.Model.Align(s)
		if err != nil {
			return err
		}
		var outliers []int
		if fittedOn := board.Samples[side]; fittedOn.Rows == aligned.Points.Rows {
			outliers = fittedOn.Outliers
		}
		drawn[side] = draw(aligned, outliers)
	}
	c.source, c.target = drawn[0].Points, drawn[1].Points
	moved, err := run.Model.Transport(ctx, c.source, brenier.ApplyOptions{Labels: labelsFor(run.Model, drawn)})
	if err != nil {
		return err
	}
	c.moved = moved.Points
	v := view{Run: run, Board: board, Verdict: verdict(board), Rows: rows(board), Settings: settingFigures(board), Marginals: c.marginals()}
	if run.Model.Standardized() || run.Model.Components() > 0 {
		v.Verdict = append(v.Verdict, "Scores and distances are measured after standardising or projecting the columns. The figures are in the original units.")
	}
	if v.Map, err = c.mapFigures(); err != nil {
		return err
	}
	return page().Execute(w, v)
}

// labelsFor returns the label of each source row that is drawn. If only the target has labels, the rows go to those in their shares.
func labelsFor(model *brenier.Model, drawn [2]brenier.Sample) []string {
	switch {
	case model.Label == nil:
		return nil
	case model.Label.InSource || drawn[1].Labels == nil:
		return drawn[0].Labels
	}
	labels := make([]string, drawn[0].Points.Rows)
	for i := range labels {
		labels[i] = drawn[1].Labels[i%len(drawn[1].Labels)]
	}
	return labels
}

// draw returns rows in random order, each about as often as its weight says. Outliers are counted from 1.
func draw(s brenier.Sample, outliers []int) brenier.Sample {
	const most = 5000
	rng, weights := rand.New(rand.NewPCG(0, 7)), slices.Clone(s.Weights)
	if weights == nil {
		weights = slices.Repeat([]float64{1}, s.Points.Rows)
	}
	for _, row := range outliers {
		weights[row-1] = 0
	}
	var rows []int
	position, step := 0.5, floats.Sum(weights)/float64(min(most, len(weights)-len(outliers)))
	for _, i := range rng.Perm(len(weights)) {
		for position += weights[i] / step; position >= 1; position-- {
			rows = append(rows, i)
		}
	}
	rng.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	return s.Rows(rows)
}

// rows puts the bars on a square-root scale, so that close rivals stay apart beside distant ones.
func rows(board *brenier.Leaderboard) []row {
	root := func(v float64) float64 { return math.Copysign(math.Sqrt(math.Abs(v)), v) }
	low, high := 0.0, math.SmallestNonzeroFloat64
	for _, c := range board.Candidates {
		if c.Gap != nil {
			low, high = min(low, root(*c.Gap-sample.Z95**c.Stderr)), max(high, root(*c.Gap+sample.Z95**c.Stderr))
		}
	}
	place := func(v float64) string { return fmt.Sprintf("%.1f%%", 4+92*(root(v)-low)/(high-low)) }
	var out []row
	for _, c := range board.Candidates {
		if c.Gap == nil {
			out = append(out, row{Candidate: c})
		} else {
			out = append(out, row{c, place(*c.Gap - sample.Z95**c.Stderr), place(*c.Gap), place(*c.Gap + sample.Z95**c.Stderr)})
		}
	}
	return out
}

// verdict puts the result in plain words.
func verdict(board *brenier.Leaderboard) []string {
	winner, v := board.Candidates[0], board.Verdict
	first := fmt.Sprintf("Of %d candidates, %s did best on rows that none of them was fitted on.", len(board.Candidates), winner.ID)
	if winner.Family == "stack" {
		first = fmt.Sprintf("Of %d candidates, a blend did best on rows that none of them was fitted on: %s.", len(board.Candidates), winner.Note)
	}
	if tied := len(slices.DeleteFunc(slices.Clone(board.Candidates), func(c brenier.Candidate) bool { return !c.Tied })); tied > 0 {
		first += fmt.Sprintf(" The data cannot tell it from %d of the others.", tied)
	}
	against := func(baseline string, gain brenier.Estimate) string {
		standing := "is not measurably better than"
		if math.Abs(gain.Value) > sample.Z95*gain.Stderr && gain.Stderr > 1e-9*math.Abs(*winner.Score) {
			standing = map[bool]string{true: "is clearly better than", false: "is clearly worse than"}[gain.Value > 0]
		}
		return fmt.Sprintf("%s %s (gain %.3g ± %.2g)", standing, baseline, gain.Value, gain.Stderr)
	}
	match := "After transport, the held-out source cannot be told from the target"
	if v.Distance > v.NoiseFloor {
		match = "After transport, the held-out source still differs measurably from the target"
	}
	words := []string{
		first,
		fmt.Sprintf("It %s, and %s.", against("a plain shift and rescaling", v.GainOverIsotropic), against("the best linear map", v.GainOverGaussian)),
		fmt.Sprintf("%s (distance %.3g, against %.3g from sampling noise alone).", match, v.Distance, v.NoiseFloor),
		fmt.Sprintf("The squared Wasserstein distance between the two distributions is estimated, from below, at %.4g ± %.2g.", v.W2Squared.Value, v.W2Squared.Stderr),
	}
	if b := v.Bound; b != nil {
		words = append(words, fmt.Sprintf("Under the curvatures given, with probability %.0f%% its error is at most %.3g times the best candidate's, plus %.3g.", 100*b.Confidence, b.Factor, b.Additive))
	}
	return append(words, board.Notes...)
}

package report_test

import (
	"slices"
	"strings"
	"testing"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/report"
	. "brenier.example/brenier/internal/testkit"
)

func TestThePageIsSmallAndWholeAtAnyShape(t *testing.T) {
	for _, shape := range []struct {
		rows, cols int
		shows      string
	}{{10, 1, "after transport"}, {100_000, 2, "displacement"}, {300, 200, "principal axis 2"}} {
		rng := Rand(shape.rows)
		source := brenier.Sample{Points: Normal(rng, shape.rows, shape.cols), Name: "<script>x"}
		target := brenier.Sample{Points: Affine(Normal(rng, shape.rows, shape.cols), 1e-4, 1e6)}
		model := Must(brenier.Fit(t.Context(), source, target, brenier.Options{Candidates: []string{"gaussian"}}))
		var page strings.Builder
		if err := report.Write(t.Context(), &page, report.Run{Model: model, Source: source, Target: target, Command: "<script>"}); err != nil {
			t.Fatal(err)
		}
		if page.Len() > 150_000 || !strings.Contains(page.String(), shape.shows) {
			t.Errorf("%v: the page has %d bytes, or lacks its figure", shape, page.Len())
		}
		for _, unwanted := range []string{"<script", "NaN", "Inf", "ZgotmplZ", "src=", "href="} {
			if strings.Contains(page.String(), unwanted) {
				t.Errorf("%v: the page contains %q", shape, unwanted)
			}
		}
	}
}

func pageOf(t *testing.T, source, target brenier.Sample, options brenier.Options) string {
	var page strings.Builder
	model := Must(brenier.Fit(t.Context(), source, target, options))
	Must(0, report.Write(t.Context(), &page, report.Run{Model: model, Source: source, Target: target}))
	return page.String()
}

func TestThePageLeadsWithTheAnswersAndShowsTheColumnsThatMatter(t *testing.T) {
	x := Normal(Rand(1), 600, 30)
	y := Table(Rand(2), 600, 30, func(z []float64) []float64 {
		z[19] += 3
		z[24] = max(z[24], -0.5)
		return z
	})
	labels := slices.Repeat([]string{"odd", "even"}, 300)
	options := brenier.Options{Candidates: []string{"gaussian", "sinkhorn:eps=8,16"}, Standardize: true}
	page := pageOf(t, brenier.Sample{Points: x, Labels: labels}, brenier.Sample{Points: y, Labels: labels}, options)
	rest := page
	for _, wanted := range []string{
		"Did it work?", "column 25: ", "Was there anything to move?", "What changed?", "How sure is it?",
		"The most changed columns", "<title>column 20</title>", "The worst matched columns", "<title>column 25 (fails)</title>", `width="5"`,
		"standardised, as they were", "The moved source, by label", "Leaderboard", "gaussian-",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, wanted)
		if !found {
			t.Fatalf("%q is missing, or out of order", wanted)
		}
	}
	if strings.Contains(page, "sinkhorn: eps") {
		t.Error("a chart has only two points")
	}
}

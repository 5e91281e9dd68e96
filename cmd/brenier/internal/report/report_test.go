package report_test

import (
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

package chart_test

import (
	"regexp"
	"strconv"
	"testing"

	"brenier.example/brenier/cmd/brenier/internal/chart"
	. "brenier.example/brenier/internal/testkit"
)

func TestLongTicksStayClearOfTheAxisTitle(t *testing.T) {
	const titleEnds, digitWidth = 17, 6.7
	tick := regexp.MustCompile(`<text x="([\d.]+)" y="[\d.]+" text-anchor="end"[^>]*>([^<]*)<`)
	for _, y := range [][]float64{{0, 1}, {-1.25e-7, -1.2e-7}, {1e6, 1e6 + 1e-3}} {
		svg := chart.Plot{YLabel: "title", Series: []chart.Series{{X: []float64{0, 1}, Y: y}}}.SVG()
		ticks := tick.FindAllStringSubmatch(svg, -1)
		if len(ticks) < 2 {
			t.Errorf("%v has %d ticks", y, len(ticks))
		}
		for _, match := range ticks {
			if Must(strconv.ParseFloat(match[1], 64))-digitWidth*float64(len(match[2])) < titleEnds {
				t.Errorf("the tick %s reaches the title", match[2])
			}
		}
	}
}

package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/sample"
)

// section is figures under a heading.
type section struct {
	Title, Hint string
	Large       bool
	Plots       []chart.Plot
}

// columnSections shows every column if there are few, and otherwise the worst matched and the most changed.
func (c clouds) columnSections(v *brenier.Verdict) []section {
	const mostShown = 12
	const hint = "The moved curve should lie on the target's. A bar is a value that many rows have exactly."
	changes := v.Changes
	if changes == nil { // a model of format 1
		for k, name := range c.names[:min(len(c.names), mostShown)] {
			changes = append(changes, brenier.Change{Column: name, Position: k + 1})
		}
	}
	plots := func(changes []brenier.Change, most int) (plots []chart.Plot) {
		for _, change := range changes {
			plot, varies := c.column(change, slices.Contains(v.MismatchedColumns, change.Column))
			if varies {
				plots = append(plots, plot)
			}
			if len(plots) == most {
				break
			}
		}
		return plots
	}
	if len(changes) <= mostShown {
		return []section{{Title: "Each column, from the most changed down", Hint: hint, Plots: plots(changes, mostShown)}}
	}

	failing := map[string]float64{}
	for _, name := range v.MismatchedColumns {
		failing[name] = 1 // more than any gap
	}
	worst := slices.SortedStableFunc(slices.Values(changes), func(a, b brenier.Change) int {
		return cmp.Compare(failing[b.Column]+b.Gap, failing[a.Column]+a.Gap)
	})
	return []section{
		{Title: "The most changed columns", Hint: hint, Plots: plots(changes, mostShown/2)},
		{Title: "The worst matched columns", Hint: "The gap is measured on held-out rows.", Plots: plots(worst, mostShown/2)},
	}
}

// column draws the three samples on the same bins. It reports whether the column varies at all.
func (c clouds) column(change brenier.Change, fails bool) (plot chart.Plot, varies bool) {
	const mostZoom = 5
	of := func(points sample.Matrix) marginal.Distribution {
		return marginal.Of(sample.Uniform(points), change.Position-1)
	}
	source, target, moved := of(c.source), of(c.target), of(c.moved)

	plot = chart.Plot{Title: change.Column, YLabel: "% of the rows", Width: 330, Height: 230}
	if fails {
		plot.Title += " (fails)"
	}
	if change.Gap > 0 {
		plot.XLabel = "gap " + answers.Percent(change.Gap)
	}
	shown, own, all := spanOf(target, moved), spanOf(source), spanOf(source, target, moved)
	if all.width() == 0 {
		return plot, false
	}
	// A source in other units would be a spike, or would make spikes of the others.
	if shown.width() == 0 || all.width() <= mostZoom*min(shown.width(), 2*own.width()) || len(source.Values) == 1 {
		shown = all
		plot.Series = shown.histogram("source", sourceColour, source)
	} else {
		plot.XLabel += fmt.Sprintf("; source %.3g to %.3g", own.low, own.high)
	}
	plot.Series = slices.Concat(plot.Series, shown.histogram("target", targetColour, target), shown.histogram("moved", movedColour, moved))
	return plot, true
}

type span struct{ low, high float64 }

func (s span) width() float64 { return s.high - s.low }

// spanOf covers the central 99% of each distribution, or all of them where that is a single value.
func spanOf(distributions ...marginal.Distribution) span {
	const tail, rounding = 0.005, 1e-9
	for _, cut := range []float64{tail, 0} {
		s := span{math.Inf(1), math.Inf(-1)}
		for _, d := range distributions {
			s = span{min(s.low, d.Quantile(cut)), max(s.high, d.Quantile(1-cut))}
		}
		if s.width() > rounding*math.Abs(s.high) {
			return s
		}
	}
	return span{distributions[0].Min(), distributions[0].Min()}
}

// histogram returns bars for a distribution's atoms and, if much else is left, a line through the bins of that.
func (s span) histogram(name, colour string, d marginal.Distribution) []chart.Series {
	const (
		leastBar  = 0.02 // the share of the rows that earns an atom a bar
		leastLine = 0.05 // the share outside the bars that earns a line
		fewValues = 8    // up to so many different values all get bars

		fewestBins, mostBins = 3, 24
	)
	bins := min(mostBins, fewestBins+int(math.Sqrt(d.Size)/2))
	width := s.width() / float64(bins)
	bars := chart.Series{Name: name, Colour: colour, Mark: chart.Bars}
	line := chart.Series{Colour: colour, Mark: chart.Line, X: make([]float64, bins), Y: make([]float64, bins)}
	for bin := range bins {
		line.X[bin] = s.low + (float64(bin)+0.5)*width
	}

	atoms := d.Atoms()
	rest := 0.0
	for i, v := range d.Values {
		_, isAtom := slices.BinarySearch(atoms, i)
		switch {
		case v < s.low-width/2 || v > s.high+width/2:
		case isAtom && d.Mass(i) >= leastBar || len(d.Values) <= fewValues:
			bars.X = append(bars.X, v)
			bars.Y = append(bars.Y, 100*d.Mass(i))
		default:
			bin := min(max(int((v-s.low)/width), 0), bins-1)
			line.Y[bin] += 100 * d.Mass(i)
			rest += d.Mass(i)
		}
	}
	if rest < leastLine {
		return []chart.Series{bars}
	}
	return []chart.Series{line, bars}
}

package report

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/sample"
)

// fewestPlaces is the number of different positions under which a figure says less than a sentence.
const fewestPlaces = 3

func worthDrawing(places []float64) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(places)))) >= fewestPlaces
}

// mapSection shows the map itself: as a curve in one dimension, and otherwise as displacements in a plane.
func (c clouds) mapSection(standardized bool) (section, error) {
	s := section{Title: "The map", Hint: "A random sample of the rows.", Large: true}
	if c.source.Cols == 1 {
		s.Plots = c.curves()
		return s, nil
	}
	if standardized {
		c = c.standardised()
		s.Hint += " The columns are standardised, as they were for the fit."
	}
	flat, err := c.flattened()
	if err != nil {
		return s, err
	}
	arrows := chart.Series{Name: "displacement", Colour: chart.Black, Mark: chart.Arrows}
	for i := range min(flat.source.Rows, arrowsDrawn) {
		from, to := flat.source.Row(i), flat.moved.Row(i)
		arrows.X = append(arrows.X, from[0], to[0])
		arrows.Y = append(arrows.Y, from[1], to[1])
	}
	target, moved := dots("target", targetColour, flat.target), dots("moved", movedColour, flat.moved)
	s.Plots = []chart.Plot{
		flat.scatter("Where the map sends the source", dots("source", sourceColour, flat.source), target, arrows),
		flat.scatter("The moved source against the target", target, moved),
	}
	if c.movedLabels != nil {
		colours := newPalette(c.movedLabels)
		// Each plot also holds the other sample, unseen, so that both have the same axes.
		target.Name, target.Mark = "", chart.Unseen
		moved.Name, moved.Mark = "", chart.Unseen
		s.Plots = append(s.Plots, flat.scatter("The moved source, by label", append(colours.dots(flat.moved, c.movedLabels), target)...))
		if len(c.targetLabels) > 0 {
			s.Plots = append(s.Plots, flat.scatter("The target, by label", append(colours.dots(flat.target, c.targetLabels), moved)...))
		}
	}
	return s, nil
}

// curves draws a map of one column, with a curve for each of the largest labels.
func (c clouds) curves() []chart.Plot {
	if !worthDrawing(c.source.Data) {
		return nil
	}
	points := sample.NewMatrix(c.source.Rows, 2)
	for i := range points.Rows {
		copy(points.Row(i), []float64{c.source.Data[i], c.moved.Data[i]})
	}
	series := []chart.Series{dots("", movedColour, points)}
	if c.movedLabels != nil {
		series = newPalette(c.movedLabels).dots(points, c.movedLabels)
	}
	for k := range series[:min(len(series), len(labelColours))] {
		order := make([]int, len(series[k].X))
		floats.Argsort(series[k].X, order)
		series[k].Y = sample.Pick(series[k].Y, order)
		series[k].Mark = chart.Line
	}
	return []chart.Plot{{Title: "The map", XLabel: c.names[0] + " in the source", YLabel: c.names[0] + " after transport", Series: series}}
}

// relationSection shows the pairs of columns whose order or dependence the map misses.
func (c clouds) relationSection(v *brenier.Verdict) section {
	const most = 2
	s := section{Title: "Columns that go together differently", Large: true}
	for _, miss := range v.Misses {
		if len(miss.Columns) != 2 || miss.Trifle || len(s.Plots) == most {
			continue
		}
		first, second := slices.Index(c.names, miss.Columns[0]), slices.Index(c.names, miss.Columns[1])
		if min(first, second) < 0 {
			continue
		}
		pair := c.mapped(miss.Columns, func(m sample.Matrix) sample.Matrix {
			out := sample.NewMatrix(m.Rows, 2)
			for i := range m.Rows {
				copy(out.Row(i), []float64{m.Row(i)[first], m.Row(i)[second]})
			}
			return out
		})
		title := miss.Columns[1] + " against " + miss.Columns[0]
		plot := pair.scatter(title, dots("target", targetColour, pair.target), dots("moved", movedColour, pair.moved))
		plot.EqualScales = false
		s.Plots = append(s.Plots, plot)
	}
	return s
}

func dots(name, colour string, points sample.Matrix) chart.Series {
	points = points.Slice(0, min(points.Rows, dotsDrawn))
	return chart.Series{Name: name, Colour: colour, X: points.Column(0), Y: points.Column(1)}
}

// scatter is for clouds of two coordinates.
func (c clouds) scatter(title string, series ...chart.Series) chart.Plot {
	return chart.Plot{Title: title, XLabel: c.names[0], YLabel: c.names[1], EqualScales: true, Width: 460, Height: 400, Series: series}
}

var labelColours = []string{chart.Blue, chart.Orange, chart.Green, chart.Purple, chart.Vermilion, chart.Sky, chart.Black}

// palette lists the labels that get a colour: the largest, in their natural order.
type palette []string

func newPalette(labels []string) palette {
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], sample.CompareLabels(a, b)) })
	names = names[:min(len(names), len(labelColours))]
	slices.SortFunc(names, sample.CompareLabels)
	return names
}

// dots returns a series for each colour, and then one for any other labels.
func (p palette) dots(points sample.Matrix, labels []string) []chart.Series {
	rows := make([][]int, len(p)+1)
	for i, label := range labels[:min(len(labels), dotsDrawn)] {
		k := slices.Index(p, label)
		if k < 0 {
			k = len(p)
		}
		rows[k] = append(rows[k], i)
	}
	var series []chart.Series
	for k, name := range p {
		series = append(series, dots(name, labelColours[k], points.Take(rows[k])))
	}
	if others := rows[len(p)]; others != nil {
		series = append(series, dots("others", "#bbbbbb", points.Take(others)))
	}
	return series
}

// settingSection plots the gap against each numeric setting that takes several values within a family.
func settingSection(board *brenier.Leaderboard) section {
	type setting struct{ family, key string }
	series := map[setting]chart.Series{}
	for _, c := range board.Candidates {
		for key := range c.Params {
			value, numeric := c.Params[key].(float64)
			if numeric && c.Gap != nil {
				s := series[setting{c.Family, key}]
				s.X = append(s.X, value)
				s.Y = append(s.Y, *c.Gap)
				s.Errors = append(s.Errors, gapMargin(c))
				series[setting{c.Family, key}] = s
			}
		}
	}
	figures := section{Title: "The score against each setting", Hint: "With 95% intervals."}
	byName := func(a, b setting) int { return cmp.Or(cmp.Compare(a.family, b.family), cmp.Compare(a.key, b.key)) }
	for _, each := range slices.SortedFunc(maps.Keys(series), byName) {
		const wideRatio = 7
		s := series[each]
		if !worthDrawing(s.X) || slices.Min(s.Y) == slices.Max(s.Y) {
			continue
		}
		s.Colour, s.Mark = chart.Blue, chart.Dots
		figures.Plots = append(figures.Plots, chart.Plot{
			Title:  each.family + ": " + each.key,
			XLabel: each.key,
			YLabel: "gap to the winner",
			LogX:   slices.Min(s.X) > 0 && slices.Max(s.X) > wideRatio*slices.Min(s.X),
			Series: []chart.Series{s},
		})
	}
	return figures
}

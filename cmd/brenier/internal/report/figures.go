package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// clouds are samples of the source, its images and the target, in random order, with equal weights.
type clouds struct {
	source, moved, target sample.Matrix
	names                 []string
}

const (
	sourceColour, targetColour, movedColour = chart.Blue, chart.Orange, chart.Green

	dotsDrawn, arrowsDrawn, marginalsDrawn = 700, 45, 12
)

// mapFigures shows the map itself: as a curve in one dimension, and otherwise as displacements in a plane.
func (c clouds) mapFigures() ([]chart.Plot, error) {
	if c.source.Cols == 1 {
		order, curve := make([]int, min(c.source.Rows, dotsDrawn)), chart.Series{Colour: movedColour, Mark: chart.Line}
		curve.X = slices.Clone(c.source.Data[:len(order)])
		floats.Argsort(curve.X, order)
		curve.Y = c.moved.Take(order).Data
		return []chart.Plot{{Title: "The map", XLabel: c.names[0] + " in the source", YLabel: c.names[0] + " after transport", Series: []chart.Series{curve}}}, nil
	}
	flat, labels, err := c.flatten()
	if err != nil {
		return nil, err
	}
	dots := func(name, colour string, m sample.Matrix) chart.Series {
		m = m.Slice(0, min(m.Rows, dotsDrawn))
		return chart.Series{Name: name, Colour: colour, X: m.Column(0), Y: m.Column(1)}
	}
	arrows := chart.Series{Name: "displacement", Colour: "#333333", Mark: chart.Arrows}
	for i := range min(flat.source.Rows, arrowsDrawn) {
		from, to := flat.source.Row(i), flat.moved.Row(i)
		arrows.X, arrows.Y = append(arrows.X, from[0], to[0]), append(arrows.Y, from[1], to[1])
	}
	target := dots("target", targetColour, flat.target)
	plots := []chart.Plot{
		{Title: "Where the map sends the source", Series: []chart.Series{dots("source", sourceColour, flat.source), target, arrows}},
		{Title: "The transported source against the target", Series: []chart.Series{target, dots("transported", movedColour, flat.moved)}},
	}
	for i := range plots {
		plots[i].XLabel, plots[i].YLabel, plots[i].EqualScales, plots[i].Width, plots[i].Height = labels[0], labels[1], true, 460, 400
	}
	return plots, nil
}

// flatten projects on the two principal axes of the pooled samples.
func (c clouds) flatten() (clouds, []string, error) {
	if c.source.Cols == 2 {
		return c, c.names, nil
	}
	pooled := sample.Uniform(sample.Concat(c.source, c.target))
	mean := pooled.Mean()
	deviations := linalg.Deviations(pooled, mean)
	found, err := linalg.PrincipalAxes(deviations, 2)
	axes := sample.NewMatrix(2, pooled.Cols) // data on a line have only one
	copy(axes.Data, found.Data)
	axes = linalg.Transpose(axes)
	project := func(m sample.Matrix) sample.Matrix {
		m = m.Clone()
		for i := range m.Rows {
			floats.Sub(m.Row(i), mean)
		}
		return linalg.Mul(m, axes)
	}
	labels, scores := make([]string, 2), linalg.Mul(deviations, axes)
	for k := range labels {
		labels[k] = fmt.Sprintf("principal axis %d (%.0f%% of the variance)", k+1, 100*math.Pow(floats.Norm(scores.Column(k), 2)/floats.Norm(deviations.Data, 2), 2))
	}
	return clouds{project(c.source), project(c.moved), project(c.target), nil}, labels, err
}

func (c clouds) marginals() []chart.Plot {
	var plots []chart.Plot
	for k := range min(c.source.Cols, marginalsDrawn) {
		plots = append(plots, chart.Plot{Title: c.names[k], YLabel: "density", Width: 330, Height: 220, Series: []chart.Series{
			density("source", sourceColour, c.source.Column(k)), density("target", targetColour, c.target.Column(k)), density("transported", movedColour, c.moved.Column(k)),
		}})
	}
	return plots
}

// density is a frequency polygon of the central 99% of the values.
func density(name, colour string, values []float64) chart.Series {
	slices.Sort(values)
	bins, s := min(30, 3+int(math.Sqrt(float64(len(values)))/2)), chart.Series{Name: name, Colour: colour, Mark: chart.Line}
	low, high := values[len(values)/200], values[len(values)-1-len(values)/200]
	width := (high - low) / float64(bins)
	for b := -1; b <= bins && width > 0; b++ {
		from, _ := slices.BinarySearch(values, low+float64(b)*width)
		to, _ := slices.BinarySearch(values, low+float64(b+1)*width)
		s.X, s.Y = append(s.X, low+(float64(b)+0.5)*width), append(s.Y, float64(to-from)/float64(len(values))/width)
	}
	return s
}

// settingFigures plots the gap against each numeric setting that takes several values within a family.
func settingFigures(board *brenier.Leaderboard) []chart.Plot {
	series := map[[2]string]chart.Series{}
	for _, c := range board.Candidates {
		for key := range c.Params {
			if value, numeric := c.Params[key].(float64); numeric && c.Gap != nil {
				s := series[[2]string{c.Family, key}]
				s.X, s.Y, s.Errors = append(s.X, value), append(s.Y, *c.Gap), append(s.Errors, sample.Z95**c.Stderr)
				series[[2]string{c.Family, key}] = s
			}
		}
	}
	var plots []chart.Plot
	for _, key := range slices.SortedFunc(maps.Keys(series), func(a, b [2]string) int { return cmp.Compare(a[0]+a[1], b[0]+b[1]) }) {
		s := series[key]
		if low, high := slices.Min(s.X), slices.Max(s.X); low < high {
			s.Colour, s.Mark = chart.Blue, chart.Dots
			plots = append(plots, chart.Plot{Title: key[0] + ": " + key[1], XLabel: key[1], YLabel: "gap to the winner", LogX: low > 0 && high > 7*low, Series: []chart.Series{s}})
		}
	}
	return plots
}

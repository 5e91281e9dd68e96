package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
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
	// movedLabels and targetLabels may be nil.
	movedLabels, targetLabels []string
}

const (
	sourceColour, targetColour, movedColour = chart.Blue, chart.Orange, chart.Green

	dotsDrawn, arrowsDrawn = 700, 45
)

func newClouds(ctx context.Context, run Run) (clouds, error) {
	c := clouds{names: slices.Clone(run.Model.Columns)}
	for k := len(c.names); k < run.Model.Dim(); k++ {
		c.names = append(c.names, fmt.Sprint("column ", k+1))
	}
	var drawn [2]brenier.Sample
	for side, s := range []brenier.Sample{run.Source, run.Target} {
		aligned, err := run.Model.Align(s)
		if err != nil {
			return c, err
		}
		var outliers []int
		if fittedOn := run.Model.Leaderboard.Samples[side]; fittedOn.Rows == aligned.Points.Rows {
			outliers = fittedOn.Outliers
		}
		drawn[side] = draw(aligned, outliers, run.Model.Missing)
	}
	c.source, c.target = drawn[0].Points, drawn[1].Points
	labels := labelsFor(run.Model, drawn)
	if labels != nil {
		c.movedLabels, c.targetLabels = sample.Labels(labels), sample.Labels(drawn[1].Labels)
	}
	moved, err := run.Model.Transport(ctx, c.source, brenier.ApplyOptions{Labels: labels})
	c.moved = moved.Points
	return c, err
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

// draw returns rows in random order, each about as often as its weight says. It leaves out the outliers, which are counted from 1,
// and rows with a no-data code.
func draw(s brenier.Sample, outliers []int, codes []float64) brenier.Sample {
	const most, drawStream = 5000, 7
	rng := rand.New(rand.NewPCG(0, drawStream))
	weights := make([]float64, s.Points.Rows)
	isCode := func(v float64) bool { return sample.IsCode(v, codes) }
	for i := range weights {
		if codes == nil || !slices.ContainsFunc(s.Points.Row(i), isCode) {
			weights[i] = s.WeightAt(i)
		}
	}
	for _, row := range outliers {
		weights[row-1] = 0
	}
	usable := floats.Count(func(weight float64) bool { return weight > 0 }, weights)

	// Systematic resampling: a row is drawn each time that the running weight passes another step.
	var rows []int
	step := floats.Sum(weights) / float64(min(most, usable))
	position := 0.5
	for _, i := range rng.Perm(len(weights)) {
		for position += weights[i] / step; position >= 1; position-- {
			rows = append(rows, i)
		}
	}
	rng.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	return s.Rows(rows)
}

// mapped returns the clouds with each matrix changed alike, and with new names for the coordinates.
func (c clouds) mapped(names []string, change func(sample.Matrix) sample.Matrix) clouds {
	c.source, c.moved, c.target = change(c.source), change(c.moved), change(c.target)
	c.names = names
	return c
}

// standardised measures each column in the unit that --standardize gives it.
func (c clouds) standardised() clouds {
	source, target := sample.Uniform(c.source), sample.Uniform(c.target)
	centre := target.Mean()
	units, others := source.Variances(source.Mean()), target.Variances(centre)
	var names []string
	for k, own := range units {
		// The geometric mean of the two deviations, of which either stands in for the other if that is zero.
		inSource, inTarget := math.Sqrt(cmp.Or(own, others[k])), math.Sqrt(cmp.Or(others[k], own))
		units[k] = cmp.Or(math.Sqrt(inSource*inTarget), 1)
		names = append(names, c.names[k]+", standardised")
	}
	return c.mapped(names, func(m sample.Matrix) sample.Matrix {
		m = m.Clone()
		for i := range m.Rows {
			floats.Sub(m.Row(i), centre)
			floats.Div(m.Row(i), units)
		}
		return m
	})
}

// flattened projects on the two principal axes of the pooled samples.
func (c clouds) flattened() (clouds, error) {
	if c.source.Cols == 2 {
		return c, nil
	}
	pooled := sample.Uniform(sample.Concat(c.source, c.target))
	mean := pooled.Mean()
	deviations := linalg.Deviations(pooled, mean)
	found, err := linalg.PrincipalAxes(deviations, 2)
	axes := sample.NewMatrix(2, pooled.Cols) // data on a line have only one
	copy(axes.Data, found.Data)
	axes = linalg.Transpose(axes)

	scores := linalg.Mul(deviations, axes)
	names := make([]string, 2)
	for k := range names {
		share := floats.Norm(scores.Column(k), 2) / floats.Norm(deviations.Data, 2)
		names[k] = fmt.Sprintf("principal axis %d (%.0f%% of the variance)", k+1, 100*share*share)
	}
	return c.mapped(names, func(m sample.Matrix) sample.Matrix {
		m = m.Clone()
		for i := range m.Rows {
			floats.Sub(m.Row(i), mean)
		}
		return linalg.Mul(m, axes)
	}), err
}

package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// fit returns a model and its L2-UVP.
func (t task) fit(options brenier.Options) (*brenier.Model, float64) {
	ctx := context.Background()
	model := Must(brenier.Fit(ctx, brenier.Sample{Points: t.source}, brenier.Sample{Points: t.target}, options))
	return model, problem.UVP(Must(model.Apply(ctx, t.fresh)).Points, t.truth)
}

// onAllRows fits one candidate with nothing held out. The few test rows only fill a required place.
func (t task) onAllRows(spec string) (*brenier.Model, float64) {
	return t.fit(brenier.Options{
		Candidates:   []string{spec},
		KeepOutliers: true,
		TestSource:   &brenier.Sample{Points: t.fresh.Slice(0, 8)},
		TestTarget:   &brenier.Sample{Points: t.truth.Slice(0, 8)},
	})
}

func (t task) noMove() float64 { return problem.UVP(t.fresh, t.truth) }

func (t task) shift() float64 {
	shift := sample.Uniform(t.target).Mean()
	floats.Sub(shift, sample.Uniform(t.source).Mean())
	images := t.fresh.Clone()
	for i := range images.Rows {
		floats.Add(images.Row(i), shift)
	}
	return problem.UVP(images, t.truth)
}

func (t task) gaussian() float64 {
	_, uvp := t.onAllRows("gaussian:covariance=full")
	return uvp
}

// quantileMapping sends each value to the target's quantile at its rank in the source, column by column.
func (t task) quantileMapping() float64 {
	images := t.fresh.Clone()
	for k := range images.Cols {
		source := slices.Sorted(slices.Values(t.source.Column(k)))
		target := slices.Sorted(slices.Values(t.target.Column(k)))
		for i := range images.Rows {
			rank, _ := slices.BinarySearch(source, t.fresh.Row(i)[k])
			images.Row(i)[k] = stat.Quantile(float64(rank)/float64(len(source)), stat.LinInterp, target, nil)
		}
	}
	return problem.UVP(images, t.truth)
}

// oracleSinkhorn walks ε down in steps of √2 until the true error has risen three times running.
func (t task) oracleSinkhorn() float64 {
	model, _ := t.onAllRows("sinkhorn")
	top := 0.0
	for _, c := range model.Leaderboard.Candidates {
		top = max(top, c.Params.Number("eps"))
	}
	least := math.Inf(1)
	for eps, worse := 4*top, 0; worse < 3; eps /= math.Sqrt2 {
		_, uvp := t.onAllRows(fmt.Sprint("sinkhorn:eps=", eps))
		worse++
		if uvp < least {
			least, worse = uvp, 0
		}
	}
	return least
}

package brenier_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// These are the kinds of input on which users of other transport libraries have reported trouble.

func TestTinyEpsilonsEndFiniteOrMarked(t *testing.T) {
	x, y := blobs()
	board := fit(t, x, y, brenier.Options{Candidates: []string{"sinkhorn:eps=1,0.1,0.01,1e-3,1e-4,1e-5,1e-20"}}).Leaderboard
	for _, c := range board.Candidates {
		if c.Status == brenier.OK && math.IsNaN(*c.Score-*c.Score) ||
			c.Status != brenier.OK && (c.Reason == "" || c.Params.Number("eps") > 0.005) {
			t.Errorf("%+v", c)
		}
	}
}

func TestAGrossOutlierIsNamedAndHarmless(t *testing.T) {
	x, y := blobs()
	clean := fit(t, x, y, brenier.Options{})
	y.Row(41)[0], y.Row(41)[1] = 1e4, 1e4
	spoilt, centre := fit(t, x, y, brenier.Options{}), sample.NewMatrix(1, 2)
	if named := spoilt.Leaderboard.Samples[1].Outliers; !slices.Equal(named, []int{42}) {
		t.Errorf("the rows named are %v", named)
	}
	Close(t, "the centre's image", apply(t, spoilt, centre).Data, apply(t, clean, centre).Data, 0.15)
	for _, c := range spoilt.Leaderboard.Candidates {
		if c.Params.Number("eps") > 10 {
			t.Errorf("the grid has %s", c.ID)
		}
	}
}

func TestALongTailIsNotAnOutlier(t *testing.T) {
	x, y := blobs()
	for i, v := range y.Data {
		y.Data[i] = math.Exp(1.5 * v)
	}
	if named := fit(t, x, y, brenier.Options{Candidates: quick}).Leaderboard.Samples[1].Outliers; named != nil {
		t.Errorf("rows %v were left out", named)
	}
}

func TestWeightsCountAsRepetitions(t *testing.T) {
	x, y := blobs()
	weights, repeated := make([]float64, x.Rows), []int{}
	for i := range weights {
		weights[i], repeated = float64(i%5), append(repeated, slices.Repeat([]int{i}, i%5)...)
	}
	weighted := Must(brenier.Fit(t.Context(), brenier.Sample{Points: x, Weights: weights}, brenier.Sample{Points: y}, brenier.Options{}))
	Close(t, "the map", apply(t, weighted, x).Data, apply(t, fit(t, x.Take(repeated), y, brenier.Options{}), x).Data, 0)
}

func TestBadSamplesGetClearErrors(t *testing.T) {
	x, y := blobs()
	spoilt := x.Clone()
	spoilt.Row(6)[1] = math.NaN()
	negative := slices.Repeat([]float64{1}, x.Rows)
	negative[3] = -1
	for want, source := range map[string]brenier.Sample{
		"only one distinct point":    {Points: sample.NewMatrix(50, 2)},
		"too few":                    {Points: x.Slice(0, 2)},
		"no points":                  {},
		"has 2 columns where 3":      {Points: Normal(Rand(1), 50, 3)},
		`row 7, column "b" is NaN`:   {Points: spoilt, Columns: []string{"a", "b"}},
		"row 4 has the weight -1":    {Points: x, Weights: negative},
		"every weight is zero":       {Points: x, Weights: make([]float64, x.Rows)},
		"at least two groups":        {Points: x, Groups: make([]string, x.Rows)},
		"one weight and one group":   {Points: x, Weights: []float64{1}},
		"[b, a] where [c, a] are ex": {Points: x, Columns: []string{"a", "c"}},
	} {
		target := brenier.Sample{Points: y, Columns: []string{"a", "b"}}
		if _, err := brenier.Fit(t.Context(), source, target, brenier.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wanted %q, got %v", want, err)
		}
	}
}

func TestDegenerateShapesGiveSensibleMaps(t *testing.T) {
	for name, c := range map[string]struct{ n, d, constant int }{
		"129 rows at d=128": {129, 128, 0}, "a constant column": {200, 3, 1}, "thousands of columns": {100, 2000, 0}, "eight rows": {8, 1, 0},
	} {
		rng := Rand(1)
		draw := func(n int) brenier.Matrix {
			m := Normal(rng, n, c.d)
			for i := range n {
				clear(m.Row(i)[:c.constant])
			}
			return m
		}
		model, fresh := fit(t, draw(c.n), Affine(draw(c.n), 1, 1), brenier.Options{}), draw(100)
		if uvp := problem.UVP(apply(t, model, fresh), Affine(fresh, 1, 1)); !(uvp < 10+800/float64(c.n)) {
			t.Errorf("%s: %s has the error %.1f%%", name, model.ID, uvp)
		}
		for _, c := range model.Leaderboard.Candidates {
			if c.Status == brenier.Failed {
				t.Errorf("%s: %s failed: %s", name, c.ID, c.Reason)
			}
		}
	}
}

func TestUnbalancedClustersCarryMassAcrossUnlessWeighted(t *testing.T) {
	rng := Rand(3)
	clusters := func(near int) brenier.Sample {
		s := brenier.Sample{Points: Normal(rng, 500, 2), Weights: make([]float64, 500)}
		for i := range s.Weights {
			s.Weights[i] = 1 / float64(near)
			if i >= near {
				s.Points.Row(i)[0], s.Weights[i] = s.Points.Row(i)[0]+30, 1/float64(500-near)
			}
		}
		return s
	}
	source, target := clusters(400), clusters(100)
	crossing := func(model *brenier.Model) []float64 {
		return []float64{
			float64(floats.Count(func(v float64) bool { return v > 15 }, apply(t, model, source.Points.Slice(0, 400)).Column(0))) / 400,
		}
	}
	Close(t, "the share that crosses", crossing(fit(t, source.Points, target.Points, brenier.Options{})), []float64{0.75}, 0.05)
	Close(
		t,
		"the share that crosses, with weights",
		crossing(Must(brenier.Fit(t.Context(), source, target, brenier.Options{}))),
		[]float64{0},
		0.03,
	)
}

func TestEveryColumnGetsTheTargetsSpread(t *testing.T) {
	x, y, fresh, _ := known("clustered", 1500, 5, 1)
	rng := Rand(2)
	for side, m := range []brenier.Matrix{x, fresh, y} {
		for i := range m.Rows {
			m.Row(i)[3], m.Row(i)[4] = rng.NormFloat64()*float64(1+side/2), rng.NormFloat64()
			floats.Mul(m.Row(i), []float64{100, 60, 30, 1, 0.003})
		}
	}
	for _, options := range []brenier.Options{{}, {Standardize: true}, {Candidates: []string{"sinkhorn", "stack"}}} {
		images := apply(t, fit(t, x, y, options), fresh)
		for k := range images.Cols {
			Close(
				t,
				"a column's spread over the target's",
				[]float64{stat.StdDev(images.Column(k), nil) / stat.StdDev(y.Column(k), nil)},
				[]float64{1},
				0.15,
			)
		}
	}
}

func TestDiscreteData(t *testing.T) {
	rng := Rand(1)
	x, y := Normal(rng, 3000, 1), Normal(rng, 3000, 1)
	for i := range x.Data {
		x.Data[i], y.Data[i] = math.Round(x.Data[i]), 10+2*math.Round(y.Data[i])
	}
	points := brenier.Matrix{Rows: 3, Cols: 1, Data: []float64{-1, 0, 1}}
	Close(t, "the atoms' images", apply(t, fit(t, x, y, brenier.Options{}), points).Data, []float64{8, 10, 12}, 0.04)
}

func TestAFewGrossOutliersAreAllNamed(t *testing.T) {
	x, y := blobs()
	y.Row(3)[0], y.Row(9)[1], y.Row(70)[0] = 1e4, -1e4, 2e4
	if named := fit(t, x, y, brenier.Options{Candidates: quick}).Leaderboard.Samples[1].Outliers; !slices.Equal(named, []int{4, 10, 71}) {
		t.Errorf("the rows named are %v", named)
	}
}

// Were its rows taken for atoms, they would be on both sides of the split, and the roughest map would win.
func TestASmallSampleWithLargeCountsIsStillHeldOut(t *testing.T) {
	rng, options := Rand(1), brenier.Options{Candidates: quick}
	x, y := Normal(rng, 80, 8), Affine(Normal(rng, 80, 8), 1, 1)
	survey := make([]float64, 80)
	for i := range survey {
		survey[i] = float64(100 + rng.IntN(200))
	}
	copied := func(m brenier.Matrix) brenier.Sample {
		return brenier.Sample{Points: brenier.Matrix{Rows: 5 * m.Rows, Cols: m.Cols, Data: slices.Repeat(m.Data, 5)}}
	}
	for name, s := range map[string][2]brenier.Sample{
		"copies":  {copied(x), copied(y)},
		"weights": {{Points: x, Weights: survey}, {Points: y, Weights: survey}},
	} {
		if model := Must(brenier.Fit(t.Context(), s[0], s[1], options)); model.Family != "gaussian" {
			t.Errorf("%s: selected %s", name, model.ID)
		}
	}
}

func TestADominantColumnIsInvertedExactly(t *testing.T) {
	rng := Rand(1)
	x, y := Normal(rng, 60, 1500), Normal(rng, 60, 1500)
	for i := range x.Rows {
		x.Row(i)[0], y.Row(i)[0] = 500*x.Row(i)[0], 500*y.Row(i)[0]
	}
	model := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "stack"}, Folds: 1})
	back := Must(model.Invert(t.Context(), apply(t, model, x)))
	Close(t, "there and back with "+model.ID, back.Points.Data, x.Data, 1e-3)
}

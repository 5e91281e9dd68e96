package finish

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/family/sinkhorn"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func surveyOf(seed, dim int, row func(z []float64) []float64) (Survey, sample.Pair) {
	rng := Rand(seed)
	pair := sample.Pair{Source: sample.Uniform(Table(rng, 1500, dim, row)), Target: sample.Uniform(Table(rng, 1500, dim, row))}
	forward, _ := NewSurveys(pair)
	return forward, pair
}

func TestOnlyRealWallsAreFound(t *testing.T) {
	open := math.Inf(1)
	for name, c := range map[string]struct {
		shape     func(z float64) float64
		low, high float64
	}{
		"a temperature that happens to be positive": {func(z float64) float64 { return 15 + 3.5*z }, -open, open},
		"a pressure":            {func(z float64) float64 { return 1000 + 7*z }, -open, open},
		"a mark just under 100": {func(z float64) float64 { return 70 + 7*z }, -open, open},
		"an income":             {func(z float64) float64 { return 5e4 * math.Exp(z/2) }, 0, open},
		"a speed":               {math.Abs, 0, open},
		"a depth":               {func(z float64) float64 { return -math.Abs(z) }, -open, 0},
		"a share":               {distuv.UnitNormal.CDF, 0, 1},
		"a censored reading":    {func(z float64) float64 { return min(max(z, -1), 2) }, -1, 2},
		"a count":               {func(z float64) float64 { return math.Floor(math.Abs(z)) }, 0, open},
		"a flag":                {func(z float64) float64 { return math.Round(distuv.UnitNormal.CDF(z + 1)) }, 0, 1},
	} {
		for seed := range 10 {
			s, _ := surveyOf(seed, 1, func(z []float64) []float64 { return []float64{c.shape(z[0])} })
			if got := s.Columns[0]; got.Low != c.low || got.High != c.high {
				t.Errorf("%s, seed %d: the walls are %v and %v", name, seed, got.Low, got.High)
			}
		}
	}
}

func TestOrdersAreFoundAndKept(t *testing.T) {
	// The last column is over the others only because its scale is.
	s, _ := surveyOf(1, 4, func(z []float64) []float64 {
		return []float64{z[0] + math.Abs(z[1]), z[0], z[0] + math.Abs(z[1]) + math.Abs(z[2]), 1000 + z[3]}
	})
	if want := [][2]int{{1, 0}, {1, 2}, {0, 2}}; !slices.Equal(s.Orders, want) {
		t.Fatalf("the orders are %v", s.Orders)
	}
	before := Normal(Rand(2), 500, 4)
	after := before.Clone()
	s.Apply(Affine(before, 0, -1), after, nil)
	for i := range after.Rows {
		was, is := before.Row(i), after.Row(i)
		if is[1] > is[0] || is[0] > is[2] || was[1] <= was[0] && was[0] <= was[2] && !slices.Equal(was, is) {
			t.Fatalf("%v became %v", was, is)
		}
	}
}

func TestAColumnThatIsRightGetsNoCurve(t *testing.T) {
	s, pair := surveyOf(1, 5, func(z []float64) []float64 { return z })
	for i := range pair.Source.Rows {
		pair.Source.Row(i)[3] *= 1.3
	}
	misses := s.Misses(pair.Source, pair.Target, Trial{})
	if misses[3] == 0 || slices.Max(slices.Delete(misses, 3, 4)) > 0 {
		t.Errorf("the misses are %v", misses)
	}
}

func TestPositiveOutputsStayPositiveAndCanBeUndone(t *testing.T) {
	s, pair := surveyOf(1, 1, func(z []float64) []float64 { return []float64{math.Exp(z[0])} })
	rules := s.Calibrate(pair.Source, Mapped(pair.Source.Matrix, math.Log), pair.Target, Misses{gross}, 0)
	images := sample.Matrix{Rows: 5, Cols: 1, Data: []float64{-6, -3.5, 0, 3, 9}}
	finished := images.Clone()
	rules.Apply(images, finished, nil)
	if finished.Data[0] <= 0 || !slices.IsSorted(finished.Data) {
		t.Errorf("the outputs are %v", finished.Data)
	}
	Close(t, "the outputs undone", rules.Undo(finished).Data, images.Data, 1e-9)
}

func TestRulesSurviveTheirRecord(t *testing.T) {
	s, pair := surveyOf(1, 3, func(z []float64) []float64 {
		return []float64{math.Round(z[0]), math.Round(z[0]) + math.Abs(z[1]), z[2]}
	})
	rules := s.Calibrate(pair.Source, pair.Source.Matrix, pair.Target, s.Atoms(), 0)
	restored := Must(Restore(rules.Record(), 3))
	if rules.Orders == nil || rules.Columns[0].Ties.X == nil || !reflect.DeepEqual(restored, rules) {
		t.Errorf("%+v became %+v", rules, restored)
	}
}

func TestAnEntropicMapIsContinuedOnlyBeyondTheData(t *testing.T) {
	_, pair := surveyOf(1, 2, func(z []float64) []float64 { return z })
	flat := Must(sinkhorn.Fit(t.Context(), pair.Source, pair.Target, sinkhorn.Settings{Eps: 0.05})).Potential
	f := Must(Continue(t.Context(), flat, Must(gaussian.Fit(pair.Source, pair.Target)), pair))
	_, before := Eval(flat, pair.Source.Matrix)
	_, after := Eval(f, pair.Source.Matrix)
	Close(t, "the images of the data", after.Data, before.Data, 1e-12)
	_, far := Eval(f, Must(sample.FromRows([][]float64{{10, 0}, {0, -10}})))
	Close(t, "the images of far points", []float64{far.Row(0)[0], far.Row(1)[1]}, []float64{10, -10}, 0.25)
}

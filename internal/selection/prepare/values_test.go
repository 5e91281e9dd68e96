package prepare

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func TestFarRowsAreJudgedWithTheOtherSample(t *testing.T) {
	for name, c := range map[string]struct {
		far      [2]int
		places   [2]float64
		outliers [2]int
	}{
		"a rare cluster that both have":       {[2]int{5, 4}, [2]float64{60, 60}, [2]int{0, 0}},
		"a cluster in one sample":             {[2]int{5, 0}, [2]float64{60, 0}, [2]int{5, 0}},
		"a lone row in each":                  {[2]int{1, 1}, [2]float64{60, 60}, [2]int{1, 1}},
		"clusters at opposite ends":           {[2]int{5, 5}, [2]float64{200, -200}, [2]int{5, 5}},
		"a cluster that is far in one, alone": {[2]int{0, 5}, [2]float64{0, 40}, [2]int{0, 0}},
	} {
		inputs := []sample.Input{{Points: Normal(Rand(1), 1000, 2)}, {Points: Affine(Normal(Rand(2), 1000, 2), 2, 0)}}
		for side, input := range inputs {
			for i := range c.far[side] {
				input.Points.Row(i)[0] += c.places[side]
			}
		}
		if clouds := Clean(inputs, false); len(clouds[0].Outliers) != c.outliers[0] || len(clouds[1].Outliers) != c.outliers[1] {
			t.Errorf("%s: left out %v and %v", name, clouds[0].Outliers, clouds[1].Outliers)
		}
	}
}

func TestNoDataCodesAreRefusedUntilDeclared(t *testing.T) {
	temperature := func(z float64) float64 { return 15 + 4*z }
	income := func(z float64) float64 { return 5e4 * math.Exp(z) }
	for _, c := range []struct {
		shape   func(float64) float64
		code    float64
		refused bool
	}{
		{temperature, -9999, true},
		{temperature, 999.9, true},
		{temperature, float64(float32(-99.9)), true},
		{temperature, 9.969209968386869e36, true},
		{func(z float64) float64 { return 10 + 8*z }, -99.9, true},
		{income, -999, true},
		{income, 9999, false},
		{func(z float64) float64 { return 14 + math.Copysign(5, z) }, 99, false},
		{func(z float64) float64 { return min(99, math.Round(80+10*z)) }, 99, false},
		{func(z float64) float64 { return min(65535, 2e4*math.Exp(z)) }, 65535, false},
	} {
		inputs := []sample.Input{{Points: Mapped(Normal(Rand(1), 500, 2), c.shape)}, {Points: Mapped(Normal(Rand(2), 500, 2), c.shape)}}
		for i := range 20 {
			inputs[1].Points.Row(i)[1] = c.code
		}
		_, err := Run(context.Background(), inputs, Settings{})
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "column 2 holds") {
			t.Errorf("the value %v: %v", c.code, err)
		}
		if c.refused && Must(Run(context.Background(), inputs, Settings{Missing: []float64{c.code}})).Target.Rows != 480 {
			t.Errorf("the declared code %v left the wrong rows", c.code)
		}
	}
}

func TestLiftingClosesWideGapsAndKeepsTheOrder(t *testing.T) {
	for _, c := range [][2][]float64{
		{{1, 10, 0}, {1, 10, 0}},
		{{1e-6, 1e6}, {2e5, 1e6}},
		{{0.01, 10, 5e4, 0}, {2e3, 1e4, 5e4, 0}},
		{{27, 9, 3, 1}, {27, 9, 3, 1}},
	} {
		lifted := slices.Clone(c[0])
		if scales := liftScales(lifted); scales != nil {
			floats.Div(lifted, scales)
		}
		Close(t, "the lifted spreads", lifted, c[1], 1e-9)
	}
	many := append(slices.Repeat([]float64{1}, 1000), 100)
	if scales := liftScales(many); scales != nil && 1000/(scales[0]*scales[0]) > 1000+mostAdded*11_000 {
		t.Errorf("a thousand narrow columns are lifted %v times", 1/scales[0])
	}
}

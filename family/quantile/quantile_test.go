package quantile

import (
	"math"
	"testing"

	"brenier.example/brenier/family"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

func TestColumnsThatBendAloneAreRecovered(t *testing.T) {
	bent := func(z []float64) []float64 { return []float64{math.Exp(z[0] / 2), math.Tanh(z[1]), max(z[2], 0)} }
	rng := Rand(1)
	data := &family.Data{Source: Weighted(rng, Normal(rng, 4000, 3)), Target: sample.Uniform(Table(rng, 3000, 3, bent))}
	fresh, truth := Normal(Rand(2), 1000, 3), Table(Rand(2), 1000, 3, bent)
	for _, params := range (Family{}).Grid(nil, data) {
		f := Must(Family{}.Fit(t.Context(), data, params, nil)).Potential
		if err := potential.CheckConvex(t.Context(), f, Affine(fresh, 3, 0)); err != nil {
			t.Error(err)
		}
		if _, images := Eval(f, fresh); problem.UVP(images, truth) > 1 {
			t.Errorf("%v: the error is %.2f%%", params, problem.UVP(images, truth))
		}
	}
}

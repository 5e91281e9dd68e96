package twosample_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier/internal/numeric/twosample"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func TestPValuesAreUniformUnderChance(t *testing.T) {
	const draws = 400
	var ps, even []float64
	for seed := range draws {
		rng := Rand(seed)
		a, b := sample.Uniform(Normal(rng, 70, 3)), sample.Uniform(Normal(rng, 130, 3))
		ps = append(ps, twosample.Compare(a, b, twosample.Settings{ExpectShift: seed%2 == 0}, rng).P)
		even = append(even, (float64(seed)+0.5)/draws)
	}
	slices.Sort(ps)
	if gap := stat.KolmogorovSmirnov(ps, nil, even, nil); gap > 1.63/math.Sqrt(draws) {
		t.Errorf("the p-values are %.3f from uniform", gap)
	}
}

func TestGapsAgreeWithGonum(t *testing.T) {
	rng := Rand(1)
	a := sample.Uniform(Mapped(Normal(rng, 300, 2), func(v float64) float64 { return math.Round(3 * v) }))
	b := sample.Uniform(Affine(Normal(rng, 200, 2), 2, 0.5))
	for k, column := range twosample.Compare(a, b, twosample.Settings{}, rng).Columns {
		x, y := a.Column(k), b.Column(k)
		slices.Sort(x)
		slices.Sort(y)
		beyond := floats.Count(func(v float64) bool { return v < y[0] || v > y[len(y)-1] }, x)
		want := []float64{stat.KolmogorovSmirnov(x, nil, y, nil), float64(beyond) / 300}
		Close(t, "the gap and the share beyond", []float64{column.Gap, column.Beyond}, want, 1e-12)
	}
}

func TestTheDistanceIsTheMaximumMeanDiscrepancy(t *testing.T) {
	rng := Rand(2)
	a, b := sample.Uniform(Normal(rng, 60, 3)), sample.Uniform(Affine(Normal(rng, 90, 3), 2, 1))
	mean := func(x, y sample.Set) (total float64) {
		for i, v := range x.Weights {
			for j, w := range y.Weights {
				total += v * w * math.Exp(-math.Pow(floats.Distance(x.Row(i), y.Row(j), 2)/2, 2)/6)
			}
		}
		return total
	}
	got := twosample.Distance(a, b, []float64{2, 2, 2}, rng)
	Close(t, "the distance", []float64{got.Distance}, []float64{math.Sqrt(mean(a, a) + mean(b, b) - 2*mean(a, b))}, 1e-4)
}

func TestGroupsLimitThePValue(t *testing.T) {
	grouped := func(points sample.Matrix, first, count int32) sample.Set {
		s := sample.Uniform(points)
		for i := range int32(s.Rows) {
			s.Groups = append(s.Groups, first+i%count)
		}
		return s
	}
	rng := Rand(3)
	x, y := Normal(rng, 420, 2), Affine(Normal(rng, 420, 2), 1, 9)
	// Seven pairs can swap in 2⁷ ways, and eight groups be halved in 70. Half of those are mirror images.
	paired := twosample.Compare(grouped(x, 0, 7), grouped(y, 0, 7), twosample.Settings{}, rng)
	apart := twosample.Compare(grouped(x, 0, 4), grouped(y, 4, 4), twosample.Settings{}, rng)
	Close(t, "the p-values", []float64{paired.P, apart.P}, []float64{1.0 / 64, 1.0 / 35}, 1e-9)
	if !twosample.TooFewGroups(grouped(x, 0, 5), grouped(y, 0, 5)) || twosample.TooFewGroups(grouped(x, 0, 6), grouped(y, 0, 6)) {
		t.Error("six pairs of groups are the fewest that can be significant")
	}
}

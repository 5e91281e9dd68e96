package prepare

import (
	"fmt"
	"math"
	"slices"
	"testing"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func TestCopiesStayTogetherAndHeavyAtomsAreShared(t *testing.T) {
	points := Normal(Rand(1), 1000, 1)
	copy(points.Data, points.Data[500:600])
	clear(points.Data[700:])
	c := Clean(points, nil, nil, false)
	x, _, err := Split(c, c, 4, Rand(2))
	if err != nil || c.Rows != 601 {
		t.Fatal(c.Rows, err)
	}
	for k := range 4 {
		train, test := x.HoldOut(k)
		for i, v := range test.Data {
			if slices.Contains(train.Data, v) != (v == 0) || v == 0 && math.Abs(test.Weights[i]-0.3) > 0.03 {
				t.Errorf("part %d: the point %v has the weight %v", k, v, test.Weights[i])
			}
		}
	}
}

func TestAGroupIsInOnePartOnBothSides(t *testing.T) {
	for seed := range 20 {
		rng, groups := Rand(seed), 2+seed
		cloud := func(n int) Cloud {
			points, labels := Normal(rng, n, 2), make([]string, n)
			for i := range labels {
				points.Row(i)[0] = float64(i % groups)
				labels[i] = fmt.Sprint(i % groups)
			}
			return Clean(points, nil, labels, true)
		}
		x, y, err := Split(cloud(200), cloud(90), 4, rng)
		if err != nil || x.Parts() != min(4, groups) {
			t.Fatal(x.Parts(), err)
		}
		for k := range x.Parts() {
			trainX, testX := x.HoldOut(k)
			trainY, testY := y.HoldOut(k)
			held := map[float64]bool{}
			for _, s := range []sample.Set{testX, testY} {
				for i := range s.Rows {
					held[s.Row(i)[0]] = true
				}
			}
			for _, s := range []sample.Set{trainX, trainY} {
				for i := range s.Rows {
					if held[s.Row(i)[0]] {
						t.Fatalf("seed %d: group %v is on both sides", seed, s.Row(i)[0])
					}
				}
			}
		}
	}
}

func TestThinningIsUnbiased(t *testing.T) {
	rng := Rand(1)
	s, total := Weighted(rng, Normal(rng, 200, 1)), 0.0
	s.Weights[0], s.Data[0] = 0.5, 3
	s = s.Subset(rng.Perm(200))
	for range 4000 {
		total += s.Thin(20, rng).Mean()[0] / 4000
	}
	Close(t, "the mean of thinned means", []float64{total}, s.Mean(), 0.01)
}

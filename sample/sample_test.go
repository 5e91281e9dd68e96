package sample_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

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

func TestLabelsKeepEqualSharesThroughThinning(t *testing.T) {
	rng := Rand(1)
	labelled := func(n int) sample.Set {
		s := Weighted(rng, Normal(rng, n, 1))
		for _, v := range s.Data {
			s.Labels = append(s.Labels, int32(math.Copysign(0.5, v)+0.5))
		}
		return s
	}
	thin := sample.Pair{Source: labelled(500), Target: labelled(300)}.Thin(40, rng)
	var positive [2]float64
	for side, s := range thin.Sides() {
		for i, label := range s.Labels {
			if (label == 1) != (s.Data[i] > 0) {
				t.Fatalf("the point %v has the label %d", s.Data[i], label)
			}
			positive[side] += float64(label) * s.Weights[i]
		}
	}
	Close(t, "the label's share of the source", positive[:1], positive[1:], 1e-12)
}

func TestAPlainMeanHasWelchsError(t *testing.T) {
	x, y := Normal(Rand(1), 12, 1), Affine(Normal(Rand(2), 30, 1), 3, 0)
	got := sample.Pair{Source: sample.Uniform(x), Target: sample.Uniform(y)}.Mean(x.Data, y.Data)
	a, b := stat.Variance(x.Data, nil)/12, stat.Variance(y.Data, nil)/30
	want := []float64{stat.Mean(x.Data, nil) + stat.Mean(y.Data, nil), math.Sqrt(a + b), (a + b) * (a + b) / (a*a/11 + b*b/29)}
	Close(t, "the mean, its error and their freedom", []float64{got.Value, got.Stderr, got.Freedom}, want, 1e-12)
}

func TestIntervalsCoverWithSkewedWeightsAndGroups(t *testing.T) {
	skewed := func(rng *rand.Rand) sample.Set {
		s := sample.Uniform(Normal(rng, 200, 1))
		for i := range s.Weights {
			s.Weights[i] = math.Exp(2 * rng.NormFloat64())
		}
		floats.Scale(1/floats.Sum(s.Weights), s.Weights)
		return s
	}
	grouped := func(rng *rand.Rand, effects []float64) sample.Set {
		s := sample.Uniform(Normal(rng, 200, 1))
		for i := range s.Data {
			group := int(float64(len(effects)) * math.Pow(float64(i)/200, 1.5))
			s.Data[i] += effects[group]
			s.Groups = append(s.Groups, int32(group))
		}
		return s
	}
	for name, draw := range map[string]func(*rand.Rand) sample.Pair{
		"skewed weights": func(rng *rand.Rand) sample.Pair { return sample.Pair{Source: skewed(rng), Target: skewed(rng)} },
		"five groups in both samples": func(rng *rand.Rand) sample.Pair {
			effects := Normal(rng, 5, 1).Data
			return sample.Pair{Source: grouped(rng, effects), Target: grouped(rng, effects)}
		},
		"groups in one sample": func(rng *rand.Rand) sample.Pair {
			return sample.Pair{Source: grouped(rng, Normal(rng, 8, 1).Data), Target: sample.Uniform(Normal(rng, 50, 1))}
		},
	} {
		const draws = 2000
		covered := 0.0
		for seed := range draws {
			pair := draw(Rand(seed))
			if e := pair.Mean(pair.Source.Data, pair.Target.Data); math.Abs(e.Value) <= sample.Z95*e.Widened() {
				covered += 1.0 / draws
			}
		}
		if covered < 0.94 || covered > 0.99 {
			t.Errorf("%s: the coverage is %.3f", name, covered)
		}
	}
}

// A quarter of the rows weigh exactly one draw, which rounding puts now over the level and now under it.
func TestThinningEndsWhenWeightsLieAtTheLevel(t *testing.T) {
	for heavy := 100; heavy < 400; heavy++ {
		s := sample.Uniform(sample.NewMatrix(4*heavy, 1))
		for i := range s.Weights {
			s.Weights[i] = 0.5 / float64(3*heavy)
			if i < heavy {
				s.Weights[i] = 0.5 / float64(heavy)
			}
		}
		if rows := s.Thin(2*heavy, Rand(1)).Rows; rows < 2*heavy-1 || rows > 2*heavy {
			t.Fatalf("%d rows were kept, for %d", rows, 2*heavy)
		}
	}
}

func TestALabelHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		" 01": "1", "1.0": "1", "10,00": "10", "-007": "-7", "00": "0", "1.10": "1.10", "CD4+ 01": "CD4+ 01", "Mu\u0308ller": "Müller",
	} {
		if got := sample.Label(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestARangeOfColumnsRunsForwards(t *testing.T) {
	names := sample.NewNames(nil, 6)
	for word, want := range map[string][]int{"5": {4}, "2-4": {1, 2, 3}, "5-2": nil, "0-2": nil, "5-7": nil} {
		if got := Must(names.Find(word)); !slices.Equal(got, want) {
			t.Errorf("%s stands for %v", word, got)
		}
	}
}

package marginal_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier/internal/numeric/marginal"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func drawn(seed, n int, shape func(float64) float64) marginal.Distribution {
	return marginal.Of(sample.Uniform(Mapped(Normal(Rand(seed), n, 1), shape)), 0)
}

func same(v float64) float64 { return v }

func rectified(v float64) float64 { return max(v, 0) }

func TestQuantilesAgreeWithGonum(t *testing.T) {
	rng := Rand(1)
	s := Weighted(rng, Mapped(Normal(rng, 300, 1), func(v float64) float64 { return math.Round(8 * v) }))
	d := marginal.Of(s, 0)
	stat.SortWeighted(s.Data, s.Weights)
	for range 100 {
		rank := rng.Float64()
		Close(t, "a quantile", []float64{d.Quantile(rank)}, []float64{stat.Quantile(rank, stat.Empirical, s.Data, s.Weights)}, 0)
	}
	mean, variance := d.Moments(0, 1)
	wantMean, wantVariance := stat.PopMeanVariance(s.Data, s.Weights)
	Close(t, "the moments", []float64{mean, variance, d.Size}, []float64{wantMean, wantVariance, s.EffectiveSize()}, 1e-12)
}

func TestDiscrepancyHasAndersonAndDarlingsNullDistribution(t *testing.T) {
	var values []float64
	for seed := range 2000 {
		values = append(values, marginal.Discrepancy(drawn(2*seed, 150, same), drawn(2*seed+1, 100, same)))
	}
	slices.Sort(values)
	Close(t, "the mean and the 95% point", []float64{stat.Mean(values, nil), values[1900]}, []float64{1, 2.492}, 0.06)
}

func TestAtomsAreNotRounding(t *testing.T) {
	for seed := range 20 {
		if atoms := drawn(seed, 3000, func(v float64) float64 { return math.Round(20 * v) }).Atoms(); atoms != nil {
			t.Errorf("seed %d: rounded values have the atoms %v", seed, atoms)
		}
		censored := drawn(seed, 3000, func(v float64) float64 { return min(max(v, 0), 2.2) })
		if atoms := censored.Atoms(); !slices.Equal(atoms, []int{0, len(censored.Values) - 1}) {
			t.Errorf("seed %d: censored values have the atoms %v", seed, atoms)
		}
	}
}

func TestAStraightMatchingStaysStraight(t *testing.T) {
	line := func(v float64) float64 { return 3*v - 7 }
	for _, smoothing := range []float64{0.001, 0.1, 5, 1e300} {
		curve := marginal.Match(drawn(1, 200, same), drawn(1, 200, line), nil).Curve(smoothing)
		for _, x := range []float64{-50, -1, 0.3, 2, 50} {
			Close(t, "the curve and its inverse", []float64{curve.At(x), curve.Inverse(line(x))}, []float64{line(x), x}, 1e-9)
		}
	}
}

func TestCurvesAreValidAndKeepAtomsWhateverTheSamples(t *testing.T) {
	shapes := []func(float64) float64{
		same, rectified, math.Round, math.Exp,
		func(float64) float64 { return 4 },
		func(v float64) float64 { return math.Copysign(1, v) },
		func(v float64) float64 { return 1e9 + v*1e-3 },
	}
	for seed := range 600 {
		rng := Rand(seed)
		from := drawn(seed, 1+rng.IntN(300), shapes[seed%len(shapes)])
		to := drawn(1000+seed, 1+rng.IntN(300), shapes[seed/len(shapes)%len(shapes)])
		for _, atoms := range [][]int{nil, to.Atoms()} {
			curve := marginal.Match(from, to, atoms).Curve(0.1)
			if !curve.Valid() || floats.HasNaN(curve.Y) {
				t.Fatalf("seed %d: %v", seed, curve)
			}
			for _, atom := range atoms {
				share := 0.0
				for i, x := range from.Values {
					if curve.At(x) == to.Values[atom] {
						share += from.Mass(i)
					}
				}
				heaviest := from.Mass(from.At(to.Below[atom])) + from.Mass(from.At(to.Below[atom+1]))
				if math.Abs(share-to.Mass(atom)) > heaviest+1e-9 {
					t.Fatalf("seed %d: the atom %v has the share %v, not %v", seed, to.Values[atom], share, to.Mass(atom))
				}
			}
		}
	}
}

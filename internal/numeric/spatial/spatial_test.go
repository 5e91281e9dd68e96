package spatial

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
)

func TestOrderIsAPermutationThatSortsALineByBlocks(t *testing.T) {
	for seed := range 40 {
		rng := Rand(seed)
		points, block := Normal(rng, 1+rng.IntN(900), 1), 1+rng.IntN(40)
		for i := 0; seed%2 == 0 && i < points.Rows; i++ {
			points.Data[i] = float64(rng.IntN(5))
		}
		got, want := points.Take(Order(points, block)).Data, slices.Sorted(slices.Values(points.Data))
		for chunk := range slices.Chunk(got, block) {
			slices.Sort(chunk)
		}
		Close(t, "the blocks", got, want, 0)
	}
}

func TestCondensingKeepsTheMeanAndAccountsForTheVariance(t *testing.T) {
	for seed := range 20 {
		rng := Rand(seed)
		s, most := Weighted(rng, Normal(rng, 1+rng.IntN(2000), 1+seed%4)), 1+rng.IntN(300)
		condensed, lost := Condense(s, most)
		if condensed.Rows != min(most, s.Rows) {
			t.Errorf("seed %d: %d points for %d of %d", seed, condensed.Rows, most, s.Rows)
		}
		Close(t, "the mean", condensed.Mean(), s.Mean(), 1e-12)
		kept, whole := floats.Sum(condensed.Variances(s.Mean())), floats.Sum(s.Variances(s.Mean()))
		Close(t, "the mass and the variance", []float64{floats.Sum(condensed.Weights), kept}, []float64{1, (1 - lost) * whole}, 1e-9)
	}
}

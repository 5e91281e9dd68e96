package cases

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// EnergyTest returns the p-value of the permutation test on the energy distance (Székely and Rizzo 2004), computed plainly.
func EnergyTest(a, b sample.Matrix, rng *rand.Rand) float64 {
	const shuffles = 199
	pooled := sample.Concat(a, b)
	distances := sample.NewMatrix(pooled.Rows, pooled.Rows)
	signs := make([]float64, pooled.Rows)
	for i := range pooled.Rows {
		for j := range i {
			distances.Row(i)[j] = floats.Distance(pooled.Row(i), pooled.Row(j), 2)
		}
		signs[i] = 1 / float64(a.Rows)
		if i >= a.Rows {
			signs[i] = -1 / float64(b.Rows)
		}
	}
	energy := func() (total float64) {
		for i, sign := range signs {
			total -= sign * floats.Dot(distances.Row(i)[:i], signs[:i])
		}
		return total
	}
	observed := energy()
	reached := 1.0 // the observed order counts as one
	for range shuffles {
		rng.Shuffle(len(signs), func(i, j int) { signs[i], signs[j] = signs[j], signs[i] })
		if energy() >= observed {
			reached++
		}
	}
	return reached / (shuffles + 1)
}

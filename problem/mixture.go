package problem

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Change is what a [Mixture]'s optimal map does.
type Change int

// The changes.
const (
	// Unchanged gives one distribution twice.
	Unchanged Change = iota
	// Shifted moves every point by half of a cluster's deviation.
	Shifted
	// Reshaped gives each cluster an affine map of its own. That is the optimal map only if the clusters lie well apart.
	Reshaped
)

// Mixture describes a source made of normal clusters, whose deviations are about 1.
type Mixture struct {
	Dim, Clusters int
	// Separation is the distance between the two nearest centres.
	Separation float64
	Change     Change
	// EqualCounts fills the clusters in turn, as a designed experiment does. Otherwise their shares differ, and each row draws its own.
	EqualCounts bool
}

// New draws an instance.
func (m Mixture) New(rng *rand.Rand) *Problem {
	centres := spreadCentres(m.Clusters, m.Dim, m.Separation, rng)
	shapes := make([]func(y, x []float64), m.Clusters)
	cumulative := make([]float64, m.Clusters)
	for c := range shapes {
		shapes[c] = randomStretch(m.Dim, rng)
		cumulative[c] = 0.5 + rng.Float64()
	}
	floats.CumSum(cumulative, cumulative)

	p := &Problem{Name: "mixture", Dim: m.Dim, transport: m.transport(centres, rng)}
	p.draw = func(row int, x []float64, rng *rand.Rand) {
		cluster := row % m.Clusters
		if !m.EqualCounts {
			position := rng.Float64() * cumulative[m.Clusters-1]
			cluster = floats.Count(func(edge float64) bool { return edge < position }, cumulative)
		}
		copy(x, centres.Row(cluster))
		shapes[cluster](x, normalMatrix(1, m.Dim, rng).Data)
	}
	return p
}

func (m Mixture) transport(centres sample.Matrix, rng *rand.Rand) func(y, x []float64) {
	shifts := normalMatrix(m.Clusters, m.Dim, rng)
	for c := range m.Clusters {
		floats.Scale(1/floats.Norm(shifts.Row(c), 2), shifts.Row(c))
	}
	switch m.Change {
	case Unchanged:
		return func(y, x []float64) { copy(y, x) }
	case Shifted:
		return func(y, x []float64) { floats.AddScaledTo(y, x, 0.5, shifts.Row(0)) }
	}
	stretches := make([]func(y, x []float64), m.Clusters)
	for c := range stretches {
		stretches[c] = randomStretch(m.Dim, rng)
	}
	return func(y, x []float64) {
		distances := make([]float64, m.Clusters)
		for c := range distances {
			distances[c] = floats.Distance(x, centres.Row(c), 2)
		}
		c := floats.MinIdx(distances)
		floats.AddTo(y, centres.Row(c), shifts.Row(c))
		stretches[c](y, floats.SubTo(make([]float64, m.Dim), x, centres.Row(c)))
	}
}

// randomStretch returns a linear map with slopes from 0.7 to 1.3, which adds its result to y.
func randomStretch(dim int, rng *rand.Rand) func(y, x []float64) {
	slopes := make([]float64, dim)
	uniform(slopes, rng)
	return alongAxes(dim, rng, func(k int, t float64) float64 { return (0.7 + 0.6*slopes[k]) * t })
}

// spreadCentres keeps the most even of some random layouts, scaled so that its nearest two centres are separation apart.
func spreadCentres(count, dim int, separation float64, rng *rand.Rand) sample.Matrix {
	const layouts = 20
	var best sample.Matrix
	bestEvenness := 0.0
	for range layouts {
		centres := normalMatrix(count, dim, rng)
		nearest := math.Inf(1)
		for a := range count {
			for b := range a {
				nearest = min(nearest, floats.Distance(centres.Row(a), centres.Row(b), 2))
			}
		}
		if evenness := nearest / floats.Norm(centres.Data, 2); evenness > bestEvenness {
			floats.Scale(separation/nearest, centres.Data)
			best, bestEvenness = centres, evenness
		}
	}
	return best
}

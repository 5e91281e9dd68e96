package gaussian

import (
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Shrink returns a Gaussian map with the noise taken out of its slopes, given the samples that it was fitted on.
//
// Under a shift, sampling noise spreads the logarithms of the map's eigenvalues over a semicircle. Those within it are set to
// their median, and those outside move towards it: a spike θ shows at λ = θ + r²/(4θ), and √(λ² − r²) has the least error.
func Shrink(full *potential.Quadratic, source, target sample.Set) (*potential.Quadratic, error) {
	const mostColumns = 2 * subspaceRank // past this the eigenvalues cost too much
	d := full.Dim()
	if d > mostColumns {
		return Isotropic(source, target), nil
	}
	values, axes, err := linalg.Eigen(full.A.Matrix(d))
	if err != nil {
		return nil, err
	}
	logs := make([]float64, d)
	for k, value := range values {
		logs[k] = math.Log(max(value, tinyVariance*values[d-1]))
	}
	centre, radius := bulkOf(logs, 1/source.EffectiveSize()+1/target.EffectiveSize())
	slopes := make([]float64, d)
	for k, log := range logs {
		excess := log - centre
		slopes[k] = math.Exp(centre + math.Copysign(math.Sqrt(max(excess*excess-radius*radius, 0)), excess))
	}
	power := func(exponent float64) sample.Matrix {
		return linalg.Gram(linalg.ScaleRows(axes.Clone(), func(k int) float64 { return math.Pow(slopes[k], exponent/2) }))
	}
	return &potential.Quadratic{A: potential.DenseForm(power(1), power(-1)), From: full.From, To: full.To}, nil
}

// bulkOf finds the semicircle among sorted values. Its radius goes with the root of the number of values in it.
// noise is the sum of the reciprocals of the samples' sizes.
func bulkOf(values []float64, noise float64) (centre, radius float64) {
	const margin = 1.1 // for the edge's own noise
	for {
		centre = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
		radius = margin * math.Sqrt(float64(len(values))*noise)
		low, _ := slices.BinarySearch(values, centre-radius)
		high, _ := slices.BinarySearch(values, centre+radius)
		if high-low == len(values) || high == low {
			return centre, radius
		}
		values = values[low:high]
	}
}

package twosample

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/radix"
)

// rounding is the error that a map may add to a value, as a share of the greatest in its column.
const rounding = 1e-14

// ranking is one column of a pool in increasing order. Values that differ only by rounding are tied.
type ranking struct {
	rows []int32
	// ends has the end of each run of tied values.
	ends []int
}

// sort ranks new values.
func (r *ranking) sort(values []float64) {
	r.rows = radix.Order(r.rows, values)
	r.ends = r.ends[:0]
	last := len(values) - 1
	negligible := rounding * max(-values[r.rows[0]], values[r.rows[last]])
	for at, i := range r.rows {
		if at == last || values[r.rows[at+1]]-values[i] > negligible {
			r.ends = append(r.ends, at+1)
		}
	}
}

// normalScores returns the quantiles of the standard normal distribution at n even ranks.
func normalScores(n int) []float64 {
	scores := make([]float64, n)
	for i := range scores {
		scores[i] = math.Sqrt2 * math.Erfinv(float64(2*i+1)/float64(n)-1)
	}
	return scores
}

// score gives each row its normal score, and tied rows the mean of theirs. The scores have mean 0, and variance 1 unless all are tied.
func (r *ranking) score(dst []float32, normal []float64) {
	start := 0
	squares := 0.0
	for _, end := range r.ends {
		mean := normal[start]
		if end > start+1 {
			mean = floats.Sum(normal[start:end]) / float64(end-start)
		}
		for _, i := range r.rows[start:end] {
			dst[i] = float32(mean)
		}
		squares += mean * mean * float64(end-start)
		start = end
	}
	factor := float32(0)
	if len(r.ends) > 1 {
		factor = float32(math.Sqrt(float64(len(r.rows)) / squares))
	}
	for i := range r.rows {
		dst[i] *= factor
	}
}

// gap returns the distance of Kolmogorov and Smirnov: the greatest difference in the two sides' shares under any value.
func (r *ranking) gap(signed []float64) float64 {
	var difference, gap float64
	start := 0
	for _, end := range r.ends {
		for _, i := range r.rows[start:end] {
			difference += signed[i]
		}
		if math.Abs(difference) > gap {
			gap = math.Abs(difference)
		}
		start = end
	}
	return min(gap, 1)
}

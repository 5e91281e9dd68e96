package potential

import (
	"math"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/sample"
)

// CurvesRecord packs one curve for each column into a record: all their knots, and the number that each has, which may be none.
func CurvesRecord(kind string, curves []marginal.Curve) Record {
	var xs, ys []float64
	counts := make([]float64, len(curves))
	for k, c := range curves {
		xs = append(xs, c.X...)
		ys = append(ys, c.Y...)
		counts[k] = float64(len(c.X))
	}
	r := Record{Kind: kind, Arrays: map[string]sample.Matrix{"counts": Vector(counts)}}
	if xs != nil {
		r.Arrays["knots"] = sample.Concat(Vector(xs), Vector(ys))
	}
	return r
}

// Curves undoes [CurvesRecord]. It checks the counts, and not the shape of the curves.
func (r *Reader) Curves(dim int) []marginal.Curve {
	counts := r.Array("counts", 1, dim).Data
	total := 0.0
	for _, count := range counts {
		r.Require(count >= 0 && count == math.Trunc(count), "counts")
		total += count
	}
	r.Require(total == float64(r.Arrays["knots"].Cols), "counts")
	curves := make([]marginal.Curve, dim)
	if total == 0 {
		return curves
	}
	knots := r.Array("knots", 2, int(total))
	if r.Err != nil {
		return curves
	}
	first := 0
	for k, count := range counts {
		end := first + int(count)
		curves[k] = marginal.Curve{X: knots.Row(0)[first:end], Y: knots.Row(1)[first:end]}
		first = end
	}
	return curves
}

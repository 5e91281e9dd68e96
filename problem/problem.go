// Package problem generates transport problems whose optimal map is known, to measure estimates against.
// Each map is the gradient of a convex function, so by Brenier's theorem it is optimal.
package problem

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Problem is a source distribution and the optimal map from it to the target distribution.
type Problem struct {
	Name string
	Dim  int

	draw      func(row int, x []float64, rng *rand.Rand)
	transport func(y, x []float64)
}

var builders = []struct {
	name  string
	build func(p *Problem, rng *rand.Rand)
}{
	{"quadratic", quadratic}, {"tensorised", tensorised}, {"logsumexp", logSumExp},
	{"skewed", skewed}, {"radial", radial}, {"clustered", clustered}, {"near-affine", nearAffine},
	{"column-wise", columnWise}, {"directions", fewDirections}, {"near-shift", nearShift}, {"factors", factors},
}

// Names lists the problems. The first three are those of Vacher and Vialard (2022).
func Names() []string {
	var names []string
	for _, b := range builders {
		names = append(names, b.name)
	}
	return names
}

// New draws an instance of the named problem.
func New(name string, dim int, rng *rand.Rand) (*Problem, error) {
	if dim < 1 {
		return nil, fmt.Errorf("the dimension must be at least 1, not %d", dim)
	}
	for _, b := range builders {
		if b.name == name {
			p := &Problem{Name: name, Dim: dim}
			b.build(p, rng)
			return p, nil
		}
	}
	return nil, fmt.Errorf("there is no problem %q; choose from %s", name, strings.Join(Names(), ", "))
}

// Source draws n points from the source distribution.
func (p *Problem) Source(n int, rng *rand.Rand) sample.Matrix {
	x := sample.NewMatrix(n, p.Dim)
	for i := range n {
		p.draw(i, x.Row(i), rng)
	}
	return x
}

// Target draws n points from the target distribution, unpaired with any source sample.
func (p *Problem) Target(n int, rng *rand.Rand) sample.Matrix { return p.Map(p.Source(n, rng)) }

// Map applies the optimal map.
func (p *Problem) Map(x sample.Matrix) sample.Matrix {
	y := sample.NewMatrix(x.Rows, x.Cols)
	for i := range x.Rows {
		p.transport(y.Row(i), x.Row(i))
	}
	return y
}

// Error returns the mean squared distance between estimated and true images.
func Error(estimate, truth sample.Matrix) float64 {
	distance := floats.Distance(estimate.Data, truth.Data, 2)
	return distance * distance / float64(truth.Rows)
}

// UVP returns [Error] as a percentage of the true images' variance: the L2-UVP of Korotin et al. (2021).
func UVP(estimate, truth sample.Matrix) float64 {
	s := sample.Uniform(truth)
	return 100 * Error(estimate, truth) / floats.Sum(s.Variances(s.Mean()))
}

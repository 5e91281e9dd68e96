package directions

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// found is the outcome of a search.
type found struct {
	// axes has the directions as its rows, and matchings the coupling of the samples along each.
	axes      sample.Matrix
	matchings []marginal.Matching
	// rest is the map off the axes.
	rest *potential.Quadratic
}

func (f found) note() string {
	return fmt.Sprintf("bends along %d of %d directions", f.axes.Rows, f.axes.Cols)
}

// search turns many directions at once on a few rows, keeps those along which the samples differ by more than noise,
// and turns these a little further on many rows.
func search(ctx context.Context, data *family.Data) (found, error) {
	const (
		thinningStream          = 0
		mostDirections          = 32
		roughRows, roughSteps   = 3000, 30
		finalValues, finalSteps = 1 << 21, 8
	)
	rng := rand.New(rand.NewPCG(data.Seed, thinningStream))
	start, err := startingFrame(data.Gaussian, mostDirections)
	if err != nil {
		return found{}, err
	}
	rough := newPursuit(data.Pair.Thin(roughRows, rng)).ascend(ctx, start, roughSteps)

	p := newPursuit(data.Pair.Thin(max(roughRows, finalValues/data.Source.Cols), rng))
	final := p.ascend(ctx, p.evident(p.measure(rough.frame)), finalSteps)
	kept := p.evident(final)

	f := found{axes: kept.basis.Slice(0, kept.bent), matchings: make([]marginal.Matching, kept.bent)}
	f.rest = &potential.Quadratic{A: potential.ScalarForm(kept.slope), From: data.Gaussian.From, To: data.Gaussian.To}
	along := func(s sample.Set) sample.Set { return s.At(linalg.Mul(s.Matrix, linalg.Transpose(f.axes))) }
	source, target := along(data.Source), along(data.Target)
	parallel.For(kept.bent, func(k int) { f.matchings[k] = marginal.Match(marginal.Of(source, k), marginal.Of(target, k), nil) })
	return f, ctx.Err()
}

// frame is an orthonormal basis, as rows. The map bends along its first rows, and has one slope along the others.
type frame struct {
	basis sample.Matrix
	bent  int
	slope float64
}

// startingFrame has the Gaussian map's axes, led by those whose slopes are furthest from the median.
func startingFrame(gaussian *potential.Quadratic, most int) (frame, error) {
	const leastSlope = 1e-6
	d := gaussian.Dim()
	slopes, axes, err := linalg.Eigen(gaussian.A.Matrix(d))
	if err != nil {
		return frame{}, err
	}
	median := max(slopes[d/2], leastSlope)
	order := descending(d, func(k int) float64 { return math.Abs(slopes[k] - median) })
	return frame{axes.Take(order), min(d, most), median}, nil
}

// descending lists the numbers under count, from the greatest key down.
func descending(count int, key func(k int) float64) []int {
	order := make([]int, count)
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(b), key(a)) })
	return order
}

// evident returns the frame that bends only where the gain is more than a search finds in noise, and along one direction at least.
func (p *pursuit) evident(m measured) frame {
	const margin, curveFreedom = 1.25, 4
	excess := make([]float64, len(m.columns))
	for k, c := range m.columns[:m.bent] {
		// Noise turns a direction easily only towards those of about its own variance.
		freedom := float64(curveFreedom)
		for _, other := range m.columns {
			if sum := c.target + other.target; sum > 0 {
				freedom += 4 * c.target * other.target / (sum * sum)
			}
		}
		excess[k] = c.gain - margin*freedom*p.noise*max(c.target, m.slope*m.slope*c.source)
	}
	order := descending(len(excess), func(k int) float64 { return excess[k] })
	f := frame{basis: m.basis.Take(order), bent: 1, slope: m.slope}
	for f.bent < len(order) && excess[order[f.bent]] > 0 {
		f.bent++
	}
	var source, target float64
	for _, k := range order[f.bent:] {
		source += m.columns[k].source
		target += m.columns[k].target
	}
	if min(source, target) > flat {
		f.slope = math.Sqrt(target / source)
	}
	return f
}

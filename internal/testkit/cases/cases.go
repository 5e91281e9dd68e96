// Package cases draws pairs of samples whose right verdict is known, for the tests and the benchmark of the verdict.
package cases

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// Case is a way of drawing two samples.
type Case struct {
	Name           string
	Source, Target Side
	// Columns are those in which a map misses, from 1.
	Columns []int
}

// Side draws one sample. shared gives the same numbers to both sides.
type Side func(rng, shared *rand.Rand) sample.Input

// Draw returns a source and a target.
func (c Case) Draw(rng *rand.Rand) (source, target sample.Input) {
	seed := rng.Int()
	return c.Source(rng, Rand(seed)), c.Target(rng, Rand(seed))
}

// IsNamedBy reports whether a miss names just the case's columns.
func (c Case) IsNamedBy(miss leaderboard.Miss) bool {
	lacks := func(k int) bool { return !slices.Contains(miss.Columns, fmt.Sprint("column ", k)) }
	return len(miss.Columns) == len(c.Columns) && !slices.ContainsFunc(c.Columns, lacks)
}

// shape changes a row of standard normal values in place.
type shape func(z []float64, rng *rand.Rand)

func rows(n, d int, shapes ...shape) Side {
	return func(rng, _ *rand.Rand) sample.Input {
		points := Normal(rng, n, d)
		for i := range n {
			for _, change := range shapes {
				change(points.Row(i), rng)
			}
		}
		return sample.Input{Points: points}
	}
}

func twice(name string, s Side) Case { return Case{Name: name, Source: s, Target: s} }

func everywhere(f func(float64) float64) shape {
	return func(z []float64, _ *rand.Rand) {
		for k, v := range z {
			z[k] = f(v)
		}
	}
}

var (
	lognormal = everywhere(math.Exp)
	counts    = everywhere(func(v float64) float64 { return math.Floor(math.Exp(v - 1.5)) })
)

// weather has dry days, an order between two columns, and very different units.
func weather(z []float64, _ *rand.Rand) {
	z[1] = 8*z[1] + z[0]
	z[2] = z[1] + math.Exp(z[2])
	z[0] = 1e-5 * math.Pow(max(z[0], 0), 1.5)
}

// lumps moves each row into one of up to four clusters.
func lumps(z []float64, rng *rand.Rand) { z[rng.IntN(min(len(z), 4))] += 8 }

// stretch is an affine map with a symmetric, positive matrix, and so an optimal one.
func stretch(z []float64, _ *rand.Rand) {
	common := 0.8 * floats.Sum(z) / float64(len(z))
	for k := range z {
		z[k] = (0.6+0.5*float64(k%3))*z[k] + common + 2
	}
}

// shifted moves a share of the rows by a distance, spread over the first columns.
func shifted(share, distance float64, columns int) shape {
	return func(z []float64, rng *rand.Rand) {
		if rng.Float64() < share {
			floats.AddConst(distance/math.Sqrt(float64(columns)), z[:columns])
		}
	}
}

// skewed gives the rows lognormal weights that have nothing to do with their values.
func skewed(s Side) Side {
	return func(rng, shared *rand.Rand) sample.Input {
		input := s(rng, shared)
		input.Weights = Mapped(Normal(rng, input.Points.Rows, 1), func(v float64) float64 { return math.Exp(1.5 * v) }).Data
		return input
	}
}

// importance draws standard normal rows from elsewhere, with the weights that make up for it.
func importance(n, d int) Side {
	return func(rng, shared *rand.Rand) sample.Input {
		input := rows(n, d, shifted(1, 1, 1))(rng, shared)
		for i := range n {
			input.Weights = append(input.Weights, math.Exp(-input.Points.Row(i)[0]))
		}
		return input
	}
}

// grouped deals the rows to groups, each with an offset in this sample and another that a group of that name has in both.
func grouped(s Side, prefix string, groups int, paired bool) Side {
	return func(rng, shared *rand.Rand) sample.Input {
		input := s(rng, shared)
		offsets := Affine(Normal(rng, groups, input.Points.Cols), 0.4, 0)
		if paired {
			floats.AddScaled(offsets.Data, 0.4, Normal(shared, groups, input.Points.Cols).Data)
		}
		for i := range input.Points.Rows {
			group := int(float64(groups) * math.Pow(rng.Float64(), 1.3)) // of unequal sizes
			floats.Add(input.Points.Row(i), offsets.Row(group))
			input.Groups = append(input.Groups, fmt.Sprint(prefix, group))
		}
		return input
	}
}

// Alike has one distribution on both sides.
var Alike = []Case{
	twice("normal, 1000 × 8", rows(1000, 8)),
	twice("one column", rows(500, 1)),
	twice("60 rows", rows(60, 4)),
	twice("lognormal, 300 × 100", rows(300, 100, lognormal)),
	twice("weather", rows(1000, 3, weather)),
	twice("sparse counts, 500 × 40", rows(500, 40, counts)),
	twice("counts, 2 columns", rows(1000, 2, counts)),
	twice("clusters", rows(1000, 6, lumps)),
	{Name: "80 rows against 3000, counts", Source: rows(80, 20, counts), Target: rows(3000, 20, counts)},
	twice("skewed weights", skewed(rows(1000, 5))),
	{Name: "skewed weights on one side", Source: skewed(rows(1000, 5)), Target: rows(1000, 5)},
	{Name: "importance weights", Source: importance(1000, 5), Target: rows(1000, 5)},
	twice("8 groups in both samples", grouped(rows(1000, 5), "", 8, true)),
	twice("3 groups in both samples", grouped(rows(1000, 5), "", 3, true)),
	{Name: "12 groups against 6 others", Source: grouped(rows(1000, 5), "a", 12, false), Target: grouped(rows(1000, 5), "b", 6, false)},
	twice("20 groups, skewed weights", skewed(grouped(rows(1000, 5), "", 20, false))),
	twice("20,000 rows", rows(20_000, 3)),
}

// Affinely has changes that the Gaussian map gets right.
var Affinely = []Case{
	{Name: "1000 × 2", Source: rows(1000, 2), Target: rows(1000, 2, stretch)},
	{Name: "1000 × 8", Source: rows(1000, 8), Target: rows(1000, 8, stretch)},
	{Name: "1000 × 20", Source: rows(1000, 20), Target: rows(1000, 20, stretch)},
	{Name: "200 × 10", Source: rows(200, 10), Target: rows(200, 10, stretch)},
	{Name: "500 × 50", Source: rows(500, 50), Target: rows(500, 50, stretch)},
	{Name: "8000 × 8, one split", Source: rows(8000, 8), Target: rows(8000, 8, stretch)},
	{Name: "skewed weights", Source: skewed(rows(1000, 5)), Target: skewed(rows(1000, 5, stretch))},
	{Name: "12 groups", Source: grouped(rows(1000, 5), "", 12, true), Target: grouped(rows(1000, 5, shifted(1, 3, 5)), "", 12, true)},
}

// WithinReach has cases whose true map is among the default candidates.
var WithinReach = []Case{
	{Name: "an affine change, 500 × 4", Source: rows(500, 4), Target: rows(500, 4, stretch)},
	{Name: "shifted clusters", Source: rows(500, 4, lumps), Target: rows(500, 4, lumps, shifted(1, 1, 4))},
	{Name: "normal to lognormal columns", Source: rows(500, 4), Target: rows(500, 4, lognormal)},
	twice("weather twice", rows(500, 3, weather)),
}

// ordered makes the second column exceed the first by a gap, which is normal or else as skewed as makes a normal one with the
// same mean and variance negative in 5% of rows.
func ordered(always bool) shape {
	const mean = 1.645 // the standard normal's 95th percentile
	logVariance := math.Log(1 + 1/(mean*mean))
	return func(z []float64, _ *rand.Rand) {
		gap := mean + z[1]
		if always {
			gap = mean * math.Exp(math.Sqrt(logVariance)*z[1]-logVariance/2)
		}
		z[0] *= 5
		z[1] = z[0] + gap
	}
}

func swapped(z []float64, rng *rand.Rand) {
	if rng.Float64() < 0.05 {
		z[0], z[1] = z[1], z[0]
	}
}

func parity(z []float64, _ *rand.Rand) { z[2] = math.Copysign(z[2], z[0]*z[1]) }

func inColumn(k int, f func(float64) float64) shape {
	return func(z []float64, _ *rand.Rand) { z[k-1] = f(z[k-1]) }
}

var (
	tiny      = inColumn(7, func(v float64) float64 { return 1e-6 * v })
	rectified = inColumn(7, func(v float64) float64 { return max(v, 0) })
	binary    = inColumn(3, func(v float64) float64 { return math.Ceil(min(max(v-0.5, 0), 1)) })
)

// Missed has what the Gaussian map cannot give.
var Missed = []Case{
	{"a rectified column of tiny scale among 20", rows(1000, 20, tiny), rows(1000, 20, tiny, rectified), []int{7}},
	{"a 0/1 column among 8", rows(1000, 8), rows(1000, 8, binary), []int{3}},
	{"an order broken in 5% of moved rows, among 8", rows(1000, 8, ordered(false)), rows(1000, 8, ordered(true)), []int{1, 2}},
	{"two columns swapped in 5% of source rows", rows(1000, 8, ordered(true), swapped), rows(1000, 8, ordered(true)), []int{1, 2}},
	{"a parity of 3 columns", rows(1000, 3), rows(1000, 3, parity), []int{1, 2, 3}},
	{"a parity of 3 columns among 20", rows(1000, 20), rows(1000, 20, parity), []int{1, 2, 3}},
}

// Faint has changes that a test finds about half of the time.
var Faint = []Case{
	{Name: "a shift, 2 columns", Source: rows(300, 2), Target: rows(300, 2, shifted(1, 0.19, 2))},
	{Name: "a shift of all 10 columns", Source: rows(300, 10), Target: rows(300, 10, shifted(1, 0.26, 10))},
	{Name: "a shift of 1 of 10 columns", Source: rows(300, 10), Target: rows(300, 10, shifted(1, 0.26, 1))},
	{Name: "a shift of all 50 columns", Source: rows(300, 50), Target: rows(300, 50, shifted(1, 0.36, 50))},
	{Name: "a shift, lognormal", Source: rows(300, 10, lognormal), Target: rows(300, 10, lognormal, shifted(1, 0.3, 10))},
	{Name: "10% move, 2 columns", Source: rows(300, 2), Target: rows(300, 2, shifted(0.1, 2, 2))},
	{Name: "10% move, in all 10 columns", Source: rows(300, 10), Target: rows(300, 10, shifted(0.1, 2.5, 10))},
	{Name: "10% move, in 1 of 10 columns", Source: rows(300, 10), Target: rows(300, 10, shifted(0.1, 2.5, 1))},
	{Name: "10% move, in all 50 columns", Source: rows(300, 50), Target: rows(300, 50, shifted(0.1, 3.5, 50))},
}

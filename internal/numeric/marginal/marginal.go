// Package marginal works on one column at a time: its distribution, and the increasing map from one distribution to another,
// which in one dimension is the optimal transport map.
package marginal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/radix"
	"brenier.example/brenier/sample"
)

// Distribution is a weighted sample of numbers.
type Distribution struct {
	// Values are distinct and increasing.
	Values []float64
	// Below has the mass under each value, and then 1. Value i therefore spans the ranks from Below[i] to Below[i+1].
	Below []float64
	// Draws counts the observations of each value.
	Draws []float64
	// Size is the effective number of observations.
	Size float64
}

// Of returns the distribution of one column.
func Of(s sample.Set, column int) Distribution { return New(s.Column(column), s.Weights, s.Draws) }

// New returns the distribution of values. draws may be nil, for one each.
func New(values, weights, draws []float64) Distribution {
	n := len(values)
	storage := make([]float64, 3*n+1)
	d := Distribution{Values: storage[:0:n], Draws: storage[n : n : 2*n], Below: storage[2*n : 2*n+1]}
	last := -1
	for _, i := range radix.Order(nil, values) {
		weight, count := weights[i], 1.0
		if draws != nil {
			count = draws[i]
		}
		d.Size += weight * weight / count
		if last >= 0 && values[i] == d.Values[last] {
			d.Below[last+1] += weight
			d.Draws[last] += count
			continue
		}
		last++
		d.Values = append(d.Values, values[i])
		d.Below = append(d.Below, d.Below[last]+weight)
		d.Draws = append(d.Draws, count)
	}
	total := d.Below[len(d.Values)]
	for i := range d.Below {
		d.Below[i] /= total
	}
	d.Size = total * total / d.Size
	return d
}

// Mass returns the share of value i, or zero if there is none.
func (d Distribution) Mass(i int) float64 {
	if i < 0 || i >= len(d.Values) {
		return 0
	}
	return d.Below[i+1] - d.Below[i]
}

// Min returns the least value.
func (d Distribution) Min() float64 { return d.Values[0] }

// Max returns the greatest value.
func (d Distribution) Max() float64 { return d.Values[len(d.Values)-1] }

// At returns the number of the value that spans a rank.
func (d Distribution) At(rank float64) int {
	i, _ := slices.BinarySearch(d.Below[1:len(d.Values)], rank)
	return i
}

// Quantile returns the value that spans a rank.
func (d Distribution) Quantile(rank float64) float64 { return d.Values[d.At(rank)] }

// Moments returns the mean and the variance of the quantiles between two ranks.
func (d Distribution) Moments(low, high float64) (mean, variance float64) {
	return d.momentsFrom(d.At(low), low, high)
}

// momentsFrom is given a value that lies at or below the rank low.
func (d Distribution) momentsFrom(first int, low, high float64) (mean, variance float64) {
	var mass, sum, squares float64
	origin := d.Values[first]
	for i := first; i < len(d.Values) && d.Below[i] < high; i++ {
		share := min(high, d.Below[i+1]) - max(low, d.Below[i])
		if share > 0 {
			v := d.Values[i] - origin
			mass += share
			sum += share * v
			squares += share * v * v
		}
	}
	if mass == 0 {
		return origin, 0
	}
	return origin + sum/mass, max(0, squares/mass-sum*sum/mass/mass)
}

// Atoms lists the values that a continuous distribution would not give: those with much of the mass, or with far more than
// their neighbours. Values that coincide only because they were rounded are not among them.
func (d Distribution) Atoms() []int {
	const (
		fewestDraws = 3
		heavyMass   = 0.05  // a value with this share is an atom whatever its neighbours have
		leastMass   = 0.003 // one with this share is an atom if it stands out from them
		spike       = 3
	)
	continuous := 2*float64(len(d.Values)) > floats.Sum(d.Draws)
	var atoms []int
	for i, draws := range d.Draws {
		mass, beside := d.Mass(i), max(d.Mass(i-1), d.Mass(i+1))
		// Among rounded values a count can exceed its neighbours' by chance, by a few times its root.
		excess := continuous || draws*(1-beside/mass) >= spike*math.Sqrt(draws)
		stands := mass >= spike*beside || (i == 0 || i == len(d.Values)-1) && mass > beside
		if draws >= fewestDraws && (mass >= heavyMass || mass >= leastMass && stands && excess) {
			atoms = append(atoms, i)
		}
	}
	return atoms
}

// Whole reports whether every value is a whole number, and many coincide, as in counts.
func (d Distribution) Whole() bool {
	fractional := slices.ContainsFunc(d.Values, func(v float64) bool { return v != math.Trunc(v) })
	return !fractional && 2*float64(len(d.Values)) <= floats.Sum(d.Draws)
}

// Discrepancy returns the two-sample statistic of Anderson and Darling (Pettitt 1976), which is about 1 for samples of one
// distribution, and over 2.5 one time in twenty. It works on ranks, and weighs the tails as much as the middle.
func Discrepancy(a, b Distribution) float64 {
	shareOfA := a.Size / (a.Size + b.Size)
	var sum, pooled float64
	for i, j := 0, 0; i < len(a.Values) && j < len(b.Values); {
		v := min(a.Values[i], b.Values[j])
		if a.Values[i] == v {
			i++
		}
		if b.Values[j] == v {
			j++
		}
		next := shareOfA*a.Below[i] + (1-shareOfA)*b.Below[j]
		if next < 1 {
			difference := a.Below[i] - b.Below[j]
			sum += (next - pooled) * difference * difference / (next * (1 - next))
		}
		pooled = next
	}
	return sum * a.Size * b.Size / (a.Size + b.Size)
}

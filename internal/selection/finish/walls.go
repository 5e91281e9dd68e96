package finish

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/sample"
)

// naturalCeilings are the upper limits of negative amounts, shares, percentages and bytes.
var naturalCeilings = []float64{0, 1, 100, 255}

// The ranks, counted from a limit, at which the distances from it are compared.
const nearRank, denseRank, medianRank, farRank, farthestRank = 0.02, 0.05, 0.5, 0.98, 0.999

// wallsOf returns the limits that a column's values press against, or infinities. The mere end of a sample is not one:
// a wall is an atom at the end, or a natural limit that the values come up to.
func wallsOf(d marginal.Distribution, atoms []int) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	switch {
	case slices.Contains(atoms, 0):
		low = d.Min()
	case d.Min() >= 0 && presses(d.Quantile):
		low = 0
	}
	// Where the masses fall towards the end, as those of counts do, there may be more beyond it.
	last := len(d.Values) - 1
	if slices.Contains(atoms, last) && (len(d.Values) <= 2 || d.Mass(last) > d.Mass(last-1)) {
		return low, d.Max()
	}
	for _, ceiling := range naturalCeilings {
		distance := func(rank float64) float64 { return ceiling - d.Quantile(1-rank) }
		// Positive values that merely stop short of a ceiling are common, so they must come very close to it.
		veryClose := distance(0) < distance(nearRank)-distance(0) && distance(nearRank) < distance(medianRank)/10
		near := ceiling == 0 || d.Min() >= 0 && veryClose
		if d.Max() <= ceiling && near && presses(distance) {
			return low, ceiling
		}
	}
	return low, high
}

// presses reports whether a limit shapes a distribution, given the quantiles of the distance from it: either the values are
// dense right up to it, or their tail on that side is cut so short that the other tail, mirrored, would cross it.
func presses(distance func(rank float64) float64) bool {
	const dense, skewed = 0.25, 1.4
	median := distance(medianRank)
	near, far := median-distance(nearRank), distance(farRank)-median
	return distance(denseRank) <= dense*median || far > skewed*near && distance(farthestRank)-median > median
}

// spreadWalls makes the walls agree with the orders: a column is no lower than one that it is over, and the other way round.
func (r *Rules) spreadWalls() {
	for _, o := range r.Orders {
		upper := &r.Columns[o[1]]
		upper.Low = min(max(upper.Low, r.Columns[o[0]].Low), upper.High)
	}
	for _, o := range slices.Backward(r.Orders) {
		lower := &r.Columns[o[0]]
		lower.High = max(min(lower.High, r.Columns[o[1]].High), lower.Low)
	}
}

// Walls are the user's own limits, low and high, by column.
type Walls map[int][2]float64

// Declare puts the user's walls in place of those that were found.
func (r *Rules) Declare(walls Walls) {
	for k, limits := range walls {
		c := &r.Columns[k]
		c.Low, c.High, c.PositiveFrom = limits[0], limits[1], math.Inf(1)
	}
	r.spreadWalls()
}

// DeclareWhereKept declares the walls that some points keep. The user's walls are for the target, whose units the source may not share.
func (r *Rules) DeclareWhereKept(walls Walls, points sample.Matrix) {
	for k, limits := range walls {
		if values := points.Column(k); floats.Min(values) >= limits[0] && floats.Max(values) <= limits[1] {
			r.Declare(Walls{k: limits})
		}
	}
}

package prepare

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// When clusters differ in share, the samples' means and covariances say little of which goes with which.
// The clusters' centres do not depend on the shares, so the shift and the scale that lay them on each other are searched for.

// clusterLayout is one side's clusters.
type clusterLayout struct {
	centres sample.Matrix
	// weights has each cluster's weight in the search. All count alike, but for the very small.
	weights []float64
	// spread is the root mean square distance of a point from its cluster's centre.
	spread float64
}

func newClusterLayout(s sample.Set, found cluster.Clustering) clusterLayout {
	const fullWeight = 0.03 // the share from which a cluster counts in full
	l := clusterLayout{centres: found.Centres, weights: make([]float64, found.Centres.Rows)}
	for i, c := range (potential.Gate{Centres: found.Cells, Pieces: found.ClusterOf}).Assign(s.Matrix) {
		l.weights[c] = min(fullWeight, l.weights[c]+s.Weights[i])
		l.spread += s.Weights[i] * pairs.SquaredDistance(s.Row(i), found.Centres.Row(int(c)))
	}
	l.spread = math.Sqrt(l.spread)
	return l
}

// scaleBetween takes the samples to be in the same units, unless both their whole spreads and their clusters' say otherwise.
// The first follow the shares, and the second how many clusters were found.
func scaleBetween(source, target clusterLayout, sameUnits float64) float64 {
	const (
		whole = 1 // the ratio of the whole spreads, in working coordinates
		alike = 2
	)
	near := func(a, b float64) bool { return a < alike*b && b < alike*a }
	within := target.spread / source.spread
	switch {
	case near(sameUnits, whole) || near(sameUnits, within):
		return sameUnits
	case near(within, whole):
		return within
	}
	return whole
}

// alignClusters returns the map that lays the source's clusters best on the target's. noMove is the user's identity.
func alignClusters(source, target clusterLayout, noMove potential.Affine) potential.Affine {
	const (
		rounds     = 3
		preference = 0.05 // for small moves, which settles ties
	)
	scale := scaleBetween(source, target, noMove.Scale)
	dim := source.centres.Cols
	scaled := potential.Affine{Scale: scale, Shift: make([]float64, dim)}.Apply(source.centres)
	// A centre further than this from any on the other side has no partner.
	limit := max(target.spread*target.spread, closestSquare(target.centres), closestSquare(scaled))

	starts := [][]float64{make([]float64, dim)}
	for i := range scaled.Rows {
		for j := range target.centres.Rows {
			starts = append(starts, floats.SubTo(make([]float64, dim), target.centres.Row(j), scaled.Row(i)))
		}
	}
	best, least := starts[0], math.Inf(1)
	for _, shift := range starts {
		var cost float64
		for range rounds {
			moved := potential.Affine{Scale: 1, Shift: shift}.Apply(scaled)
			pull, mass := make([]float64, dim), 0.0
			cost = preference * floats.Max(source.weights) * min(limit, floats.Dot(shift, shift), pairs.SquaredDistance(shift, noMove.Shift))
			link := func(i, j int, weight float64) {
				square := pairs.SquaredDistance(moved.Row(i), target.centres.Row(j))
				cost += weight * min(square, limit)
				if square < limit {
					floats.AddScaled(pull, weight, target.centres.Row(j))
					floats.AddScaled(pull, -weight, moved.Row(i))
					mass += weight
				}
			}
			for i, j := range cluster.Nearest(moved, target.centres) {
				link(i, int(j), source.weights[i])
			}
			for j, i := range cluster.Nearest(target.centres, moved) {
				link(int(i), j, target.weights[j])
			}
			if mass > 0 {
				floats.AddScaled(shift, 1/mass, pull)
			}
		}
		if cost < least {
			best, least = shift, cost
		}
	}
	return potential.Affine{Scale: scale, Shift: best}
}

// alignRanges returns the map of the given scale that lays the middle of each column's range on the target's.
func alignRanges(pair sample.Pair, scale float64) potential.Affine {
	const tail = 0.02
	middle := func(s sample.Set, k int) float64 {
		d := marginal.Of(s, k)
		return (d.Quantile(tail) + d.Quantile(1-tail)) / 2
	}
	shift := make([]float64, pair.Source.Cols)
	for k := range shift {
		shift[k] = middle(pair.Target, k) - scale*middle(pair.Source, k)
	}
	return potential.Affine{Scale: scale, Shift: shift}
}

// betterCovering returns the first move, unless the second leaves the rows of each sample clearly nearer to some row of the other.
// That does not depend on the shares, nor on which clusters were found.
func betterCovering(pair sample.Pair, first, second potential.Affine) potential.Affine {
	const clearly = 0.8
	apart := func(move potential.Affine) float64 {
		sides, total := [2]sample.Matrix{move.Apply(pair.Source.Matrix), pair.Target.Matrix}, 0.0
		for k, from := range sides {
			for i, j := range cluster.Nearest(from, sides[1-k]) {
				total += floats.Distance(from.Row(i), sides[1-k].Row(int(j)), 2) / float64(from.Rows)
			}
		}
		return total
	}
	if apart(second) < clearly*apart(first) {
		return second
	}
	return first
}

// closestSquare returns the squared distance between the two nearest points, or zero if there is only one.
func closestSquare(points sample.Matrix) float64 {
	least := 0.0
	for i := range points.Rows {
		for j := range i {
			if square := pairs.SquaredDistance(points.Row(i), points.Row(j)); least == 0 || square < least {
				least = square
			}
		}
	}
	return least
}

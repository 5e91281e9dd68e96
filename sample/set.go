package sample

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Set is a weighted sample: a probability measure on finitely many points.
type Set struct {
	Matrix
	// Weights are positive and sum to 1.
	Weights []float64
	// Draws says how many independent observations each point stands for. Nil means one each.
	Draws []float64
	// Groups numbers each point's group, such as its donor, from 0. Points of one group are not independent. Nil means that all are.
	Groups []int32
	// Labels numbers each point's kind, such as its cluster, from 0, or is nil. A kind has the same share of both samples of a [Pair].
	Labels []int32
	// Origins has each point's place in the whole sample that it was taken from, or is nil.
	Origins []int32
}

// Uniform gives every point the same weight.
func Uniform(points Matrix) Set {
	weights := make([]float64, points.Rows)
	floats.AddConst(1/float64(points.Rows), weights)
	return Set{Matrix: points, Weights: weights}
}

// Subset returns a copy of the given rows, with their weights scaled to sum to 1.
func (s Set) Subset(rows []int) Set {
	out := Set{
		Matrix:  s.Take(rows),
		Weights: Pick(s.Weights, rows),
		Draws:   Pick(s.Draws, rows),
		Groups:  Pick(s.Groups, rows),
		Labels:  Pick(s.Labels, rows),
		Origins: Pick(s.Origins, rows),
	}
	floats.Scale(1/floats.Sum(out.Weights), out.Weights)
	return out
}

// Pick returns the values at the given places, or nil if values is nil.
func Pick[T any](values []T, places []int) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(places))
	for k, i := range places {
		picked[k] = values[i]
	}
	return picked
}

// Join returns the points of several samples as one, in which each sample has its share of the mass.
// They must all have draws, groups, labels and origins, or all lack them.
func Join(sets []Set, shares []float64) Set {
	joined := Set{Cols: sets[0].Cols}
	for k, s := range sets {
		joined.Rows += s.Rows
		joined.Data = append(joined.Data, s.Data...)
		joined.Weights = append(joined.Weights, floats.ScaleTo(make([]float64, s.Rows), shares[k], s.Weights)...)
		joined.Draws = append(joined.Draws, s.Draws...)
		joined.Groups = append(joined.Groups, s.Groups...)
		joined.Labels = append(joined.Labels, s.Labels...)
		joined.Origins = append(joined.Origins, s.Origins...)
	}
	floats.Scale(1/floats.Sum(joined.Weights), joined.Weights)
	return joined
}

// At returns the sample with other points, such as their images, in place of its own.
func (s Set) At(points Matrix) Set {
	s.Matrix = points
	return s
}

// Thin returns a random sample of at most n distinct points whose expectation is s, or s itself if it is that small.
// Heavy points are kept for certain, and the others with a chance in proportion to their weight.
func (s Set) Thin(n int, rng *rand.Rand) Set {
	if s.Rows <= n {
		return s
	}
	// Find the weight of one draw: the level at which Σ min(1, weight/level) = n.
	level := 1 / float64(n)
	for certain := 0; ; {
		count, rest := 0, 0.0
		for _, w := range s.Weights {
			if w >= level {
				count++
			} else {
				rest += w
			}
		}
		if count <= certain || count >= n { // weights right at the level can come and go by rounding
			break
		}
		certain = count
		level = rest / float64(n-count)
	}
	// Systematic sampling, along the rows in random order.
	var rows []int
	position := rng.Float64()
	for _, i := range rng.Perm(s.Rows) {
		position += min(1, s.Weights[i]/level)
		if position >= 1 && len(rows) < n {
			position--
			rows = append(rows, i)
		}
	}
	out := s.Subset(rows)
	for k, i := range rows {
		out.Weights[k] = max(s.Weights[i], level)
	}
	floats.Scale(1/floats.Sum(out.Weights), out.Weights)
	return out
}

// Mean returns the weighted mean point.
func (s Set) Mean() []float64 {
	mean := make([]float64, s.Cols)
	for i, w := range s.Weights {
		floats.AddScaled(mean, w, s.Row(i))
	}
	return mean
}

// Variances returns the weighted variance of each column about mean.
func (s Set) Variances(mean []float64) []float64 {
	variances := make([]float64, s.Cols)
	for i, w := range s.Weights {
		for k, v := range s.Row(i) {
			variances[k] += w * (v - mean[k]) * (v - mean[k])
		}
	}
	return variances
}

// DrawsAt returns the number of independent observations that point i stands for.
func (s Set) DrawsAt(i int) float64 {
	if s.Draws == nil {
		return 1
	}
	return s.Draws[i]
}

// EffectiveSize returns the number of equally weighted draws that would be as informative (Kish's formula).
func (s Set) EffectiveSize() float64 {
	total := 0.0
	for i, w := range s.Weights {
		total += w * w / s.DrawsAt(i)
	}
	return 1 / total
}

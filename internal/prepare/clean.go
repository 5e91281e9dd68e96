// Package prepare turns users' samples into training problems: it cleans them, moves them to working coordinates, and splits them.
package prepare

import (
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Cloud is a cleaned sample. No row has zero weight, and no two rows of one group are equal.
type Cloud struct {
	sample.Set
	// Groups labels each row, or is nil.
	Groups []string
	// Outliers lists the original rows, counted from 0, that were left out as gross outliers.
	Outliers []int
}

const (
	// A point that holds this share of the mass, in at least heavyDraws copies, is an atom of the distribution.
	// Rarer copies are more likely one observation entered twice.
	heavyShare = 0.01
	heavyDraws = 4
)

// Clean merges equal rows and drops those without weight, so that a weight and a repetition are the same thing from here on.
// weights and groups may be nil; weights must not be negative or all zero. The result may share the storage of points.
func Clean(points sample.Matrix, weights []float64, groups []string, keepOutliers bool) Cloud {
	firsts, mass, mergedInto := merge(points, weights, groups)
	c := Cloud{Set: sample.Set{Matrix: points, Weights: mass}}
	if len(firsts) < points.Rows {
		c.Matrix = points.Take(firsts)
	}
	if !keepOutliers {
		if far := grossOutliers(c.Set); far != nil {
			var kept []int
			for k := range firsts {
				if !far[k] {
					mass[len(kept)] = mass[k]
					kept = append(kept, firsts[k])
				}
			}
			firsts, c.Set = kept, sample.Set{Matrix: points.Take(kept), Weights: mass[:len(kept)]}
			for i, k := range mergedInto {
				if k >= 0 && far[k] {
					c.Outliers = append(c.Outliers, i)
				}
			}
		}
	}
	total, oneDraw := floats.Sum(c.Weights), weightOfOneDraw(weights, c.Weights)
	c.Draws = make([]float64, c.Rows)
	for k, i := range firsts {
		c.Draws[k] = 1
		if draws := c.Weights[k] / oneDraw; c.Weights[k] > heavyShare*total && draws >= heavyDraws {
			c.Draws[k] = draws
		}
		c.Weights[k] = max(c.Weights[k]/total, 1e-30)
		if groups != nil {
			c.Groups = append(c.Groups, groups[i])
		}
	}
	return c
}

// weightOfOneDraw decides how much mass is one observation, given the rows' weights and the distinct points' masses.
// Too little would make atoms of ordinary rows, and so score candidates on the rows that they were fitted on.
func weightOfOneDraw(weights, masses []float64) float64 {
	const fewCounts, manyPoints = 30, 20
	one, rows := 1.0, floats.Count(func(w float64) bool { return w > 0 }, weights)
	// A few whole weights are the counts of a histogram. Many are more likely a survey's.
	if rows >= fewCounts || slices.ContainsFunc(weights, func(w float64) bool { return w != math.Trunc(w) }) {
		one = floats.Sum(weights) / float64(rows)
	}
	// Counts with a common factor come from a sample that was copied whole.
	least := floats.Min(masses)
	if len(masses) >= manyPoints && !slices.ContainsFunc(masses, func(m float64) bool { return math.Mod(m, least) != 0 }) {
		return max(one, least)
	}
	return one
}

// merge returns the first row and total weight of each distinct point, and which of them each row is, or −1.
func merge(points sample.Matrix, weights []float64, groups []string) (firsts []int, mass []float64, mergedInto []int) {
	// The table is open-addressed, which is several times faster than a map. A slot holds a hash's top bits and a point's number from 1.
	seed, salt, shift := maphash.MakeSeed(), rand.Uint64(), bits.Len(uint(points.Rows))+1
	table, mask := make([]uint64, 1<<shift), uint64(1)<<shift-1
	firsts, mass, mergedInto = make([]int, 0, points.Rows), make([]float64, 0, points.Rows), make([]int, points.Rows)
	for i := range points.Rows {
		weight, row, key := 1.0, points.Row(i), salt
		if weights != nil {
			weight = weights[i]
		}
		if mergedInto[i] = -1; weight == 0 {
			continue
		}
		if groups != nil {
			key = maphash.String(seed, groups[i])
		}
		for _, v := range row {
			high, low := bits.Mul64(key^math.Float64bits(v+0), 0x9e3779b97f4a7c15)
			key = high ^ low
		}
		slot := key & mask
		for ; table[slot] != 0; slot = (slot + 1) & mask {
			if (table[slot]^key)&^mask == 0 {
				if first := firsts[table[slot]&mask-1]; slices.Equal(row, points.Row(first)) && (groups == nil || groups[i] == groups[first]) {
					break
				}
			}
		}
		if table[slot] == 0 {
			firsts, mass = append(firsts, i), append(mass, 0)
			table[slot] = key&^mask | uint64(len(firsts))
		}
		mergedInto[i] = int(table[slot]&mask) - 1
		mass[mergedInto[i]] += weight
	}
	return firsts, mass, mergedInto
}

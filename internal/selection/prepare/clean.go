package prepare

import (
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
	// Copies counts the original rows that each point stands for.
	Copies []float64
	// Outliers lists the original rows, counted from 0, that were left out as gross outliers.
	Outliers []int
	// Rare marks the points of far clusters that the other sample has too, or is nil.
	Rare []bool

	pointOf []int // each original row's point before any was left out, or −1
}

// clean merges equal rows and drops those without weight, so that a weight and a repetition are the same thing from here on.
// weights and groups may be nil; weights must not be negative or all zero. The result may share the storage of points.
func clean(points sample.Matrix, weights []float64, groups []int32) Cloud {
	const leastWeight = 1e-30 // its logarithm must be finite in single precision
	m := merge(points, weights, groups)
	c := Cloud{Matrix: points, Weights: m.masses, Groups: sample.Pick(groups, m.firsts), Copies: m.copies, pointOf: m.into}
	if len(m.firsts) < points.Rows {
		c.Matrix = points.Take(m.firsts)
	}
	c.Draws = countDraws(c, weights)
	total := floats.Sum(c.Weights)
	for k, mass := range c.Weights {
		c.Weights[k] = max(mass/total, leastWeight)
	}
	return c
}

// withoutOutliers returns the cloud less the marked points, which may be none, and lists their rows.
func (c Cloud) withoutOutliers(far []bool) Cloud {
	if far == nil {
		return c
	}
	for i, k := range c.pointOf {
		if k >= 0 && far[k] {
			c.Outliers = append(c.Outliers, i)
		}
	}
	return c.without(far)
}

// without returns the cloud less the marked points.
func (c Cloud) without(marked []bool) Cloud {
	var kept []int
	for k := range c.Rows {
		if !marked[k] {
			kept = append(kept, k)
		}
	}
	c.Set = c.Subset(kept)
	c.Copies = sample.Pick(c.Copies, kept)
	c.Rare = sample.Pick(c.Rare, kept)
	return c
}

// merged describes the distinct points among some rows.
type merged struct {
	// For each point: its first row, its total weight, and its number of rows.
	firsts         []int
	masses, copies []float64
	// into is each row's point, or −1 for a row without weight.
	into []int
}

func merge(points sample.Matrix, weights []float64, groups []int32) merged {
	n := points.Rows
	m := merged{make([]int, 0, n), make([]float64, 0, n), make([]float64, 0, n), make([]int, n)}
	// The table is open-addressed, which is several times faster than a map. A slot holds a hash's top bits and a point's number from 1.
	size := uint64(1) << (bits.Len(uint(n)) + 1)
	table := make([]uint64, size)
	mask := size - 1
	salt := rand.Uint64()
	for i := range n {
		weight, key := 1.0, salt
		if weights != nil {
			weight = weights[i]
		}
		if weight == 0 {
			m.into[i] = -1
			continue
		}
		if groups != nil {
			key = mix(key, uint64(groups[i]))
		}
		key = hashFrom(key, points.Row(i))
		slot := key & mask
		for ; table[slot] != 0; slot = (slot + 1) & mask {
			if (table[slot]^key)&^mask != 0 {
				continue
			}
			first := m.firsts[table[slot]&mask-1]
			if slices.Equal(points.Row(i), points.Row(first)) && (groups == nil || groups[i] == groups[first]) {
				break
			}
		}
		if table[slot] == 0 {
			m.firsts, m.masses, m.copies = append(m.firsts, i), append(m.masses, 0), append(m.copies, 0)
			table[slot] = key&^mask | uint64(len(m.firsts))
		}
		point := int(table[slot]&mask) - 1
		m.into[i] = point
		m.masses[point] += weight
		m.copies[point]++
	}
	return m
}

// Hash identifies a point by its coordinates.
func Hash(point []float64) uint64 { return hashFrom(1, point) }

func hashFrom(key uint64, point []float64) uint64 {
	for _, v := range point {
		key = mix(key, math.Float64bits(v+0)) // adding zero makes −0 positive
	}
	return key
}

// mix folds a word into a hash, by multiplying with 2⁶⁴ over the golden ratio.
func mix(key, word uint64) uint64 {
	high, low := bits.Mul64(key^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

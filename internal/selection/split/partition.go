// Package split is the one splitter. It cuts the folds of a selection, the halves that a stack is cross-fitted on,
// and the rows that a network stops by.
package split

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/sample"
)

// Partition assigns the rows of two samples to parts, each of which can be held out.
type Partition struct {
	pair  sample.Pair
	parts int
	part  [2][]int8 // for each side and row
}

// MostParts is the limit of [Deal].
const MostParts = 100

// shared marks an atom. It belongs to every part: holding it out whole would make the two sides different distributions.
const shared = -1

var errTooFewGroups = &prepare.ScarceError{
	Short: prepare.TooFewRows,
	Long:  "each sample needs at least two groups, so that one can be held out",
}

// Deal cuts both samples at random into parts of about equal mass: as many as asked, or as many as the groups allow.
// A group that occurs in both samples gets the same part in both. Without groups, each label is spread evenly.
func Deal(pair sample.Pair, parts int, rng *rand.Rand) (Partition, error) {
	for ; parts >= 2; parts-- {
		p := Partition{pair: pair, parts: parts}
		partOfGroup := dealGroups(pair, parts, rng)
		for side, s := range pair.Sides() {
			if s.Groups == nil {
				p.part[side] = dealRows(s, parts, rng)
				continue
			}
			for _, group := range s.Groups {
				p.part[side] = append(p.part[side], partOfGroup[group])
			}
		}
		if p.complete() {
			return p, nil
		}
	}
	return Partition{}, errTooFewGroups
}

// Inner is [Deal] for rows that are already one side of a split, and so may have a single group. It then deals that group's rows.
func Inner(pair sample.Pair, parts int, rng *rand.Rand) (Partition, error) {
	for _, s := range []*sample.Set{&pair.Source, &pair.Target} {
		if s.GroupCount() < 2 {
			s.Groups = nil
		}
	}
	return Deal(pair, parts, rng)
}

// dealGroups gives each group, from the heaviest down, to the part that has least of the sides that it is on.
func dealGroups(pair sample.Pair, parts int, rng *rand.Rand) []int8 {
	var masses [][2]float64
	for side, s := range pair.Sides() {
		for i, group := range s.Groups {
			masses = append(masses, make([][2]float64, max(0, int(group)+1-len(masses)))...)
			masses[group][side] += s.Weights[i]
		}
	}
	// Single precision makes ties of masses that differ only by rounding, so that the shuffle decides between them.
	size := func(group int) float32 { return float32(masses[group][0] + masses[group][1]) }
	order := rng.Perm(len(masses))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(size(b), size(a)) })

	loads := make([][2]float64, parts)
	crowding := make([]float64, parts)
	partOf := make([]int8, len(masses))
	for _, group := range order {
		mass := masses[group]
		for k, load := range loads {
			crowding[k] = mass[0]*load[0] + mass[1]*load[1]
		}
		k := floats.MinIdx(crowding)
		partOf[group] = int8(k)
		loads[k][0] += mass[0]
		loads[k][1] += mass[1]
	}
	return partOf
}

// dealRows takes the labels in turn, and deals each one's rows from the heaviest down, back and forth across the parts.
func dealRows(s sample.Set, parts int, rng *rand.Rand) []int8 {
	order := rng.Perm(s.Rows)
	if s.Labels != nil || floats.Min(s.Weights) < floats.Max(s.Weights) {
		slices.SortStableFunc(order, func(a, b int) int {
			if s.Labels != nil && s.Labels[a] != s.Labels[b] {
				return cmp.Compare(s.Labels[a], s.Labels[b])
			}
			return cmp.Compare(s.Weights[b], s.Weights[a])
		})
	}
	partOf, dealt := make([]int8, s.Rows), 0
	for _, i := range order {
		if s.DrawsAt(i) > 1 {
			partOf[i] = shared
			continue
		}
		turn := dealt % (2 * parts)
		partOf[i] = int8(min(turn, 2*parts-1-turn))
		dealt++
	}
	return partOf
}

func (p Partition) complete() bool {
	for _, partOf := range p.part {
		for k := range int8(p.parts) {
			if !slices.Contains(partOf, k) && !slices.Contains(partOf, shared) {
				return false
			}
		}
	}
	return true
}

// Parts returns the number of parts.
func (p Partition) Parts() int { return p.parts }

// Inside returns the share of a row that is in part k: none, all, or for an atom an equal share.
func (p Partition) Inside(k, side, row int) float64 {
	switch p.part[side][row] {
	case shared:
		return 1 / float64(p.parts)
	case int8(k):
		return 1
	}
	return 0
}

// Mass returns the share of each sample that is in part k.
func (p Partition) Mass(k int) (mass [2]float64) {
	for side, s := range p.pair.Sides() {
		for i, w := range s.Weights {
			mass[side] += w * p.Inside(k, side, i)
		}
	}
	return mass
}

// typical returns the part whose mass is nearest an equal share. With uneven groups the first part can be most of the sample.
func (p Partition) typical() int {
	misses := make([]float64, p.parts)
	for k := range misses {
		for _, mass := range p.Mass(k) {
			misses[k] += math.Abs(mass - 1/float64(p.parts))
		}
	}
	return floats.MinIdx(misses)
}

// HoldOut returns the rows outside part k, and the rows in it.
func (p Partition) HoldOut(k int) (train, test sample.Pair) { return p.Training(k), p.HeldOut(k) }

// Training returns the rows outside part k.
func (p Partition) Training(k int) sample.Pair {
	return p.take(func(side, row int) float64 { return 1 - p.Inside(k, side, row) })
}

// HeldOut returns the rows in part k.
func (p Partition) HeldOut(k int) sample.Pair {
	return p.take(func(side, row int) float64 { return p.Inside(k, side, row) })
}

func (p Partition) take(share func(side, row int) float64) sample.Pair {
	var sides [2]sample.Set
	for side, whole := range p.pair.Sides() {
		var rows []int
		for i := range whole.Rows {
			if share(side, i) > 0 {
				rows = append(rows, i)
			}
		}
		s := whole.Subset(rows)
		for at, i := range rows {
			if p.part[side][i] == shared {
				s.Weights[at] *= share(side, i)
				s.Draws[at] = max(1, s.Draws[at]*share(side, i))
			}
		}
		floats.Scale(1/floats.Sum(s.Weights), s.Weights)
		sides[side] = s
	}
	return sample.Pair{Source: sides[0], Target: sides[1]}.EqualShares()
}

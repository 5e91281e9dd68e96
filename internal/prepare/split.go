package prepare

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Partition assigns the rows of a cloud to parts, each of which can be held out.
type Partition struct {
	cloud Cloud
	parts int
	part  []int
}

// shared marks a heavy atom. It belongs to every part: holding it out whole would make the two sides different distributions.
const shared = -1

// errTooFewGroups reports groups that leave nothing to hold out.
var errTooFewGroups = errors.New("each sample needs at least two groups, so that one can be held out")

// Split deals both clouds into parts of about equal mass: as many as asked, or as many as the groups allow.
// A group that occurs in both clouds gets the same part in both.
func Split(source, target Cloud, parts int, rng *rand.Rand) (x, y Partition, err error) {
	for ; parts >= 2; parts-- {
		ofGroup := dealGroups([2]Cloud{source, target}, parts, rng)
		x, y = deal(source, parts, ofGroup, rng), deal(target, parts, ofGroup, rng)
		if x.complete() && y.complete() {
			return x, y, nil
		}
	}
	return x, y, errTooFewGroups
}

func dealGroups(clouds [2]Cloud, parts int, rng *rand.Rand) map[string]int {
	masses := map[string][2]float64{}
	for side, c := range clouds {
		for i, group := range c.Groups {
			mass := masses[group]
			mass[side] += c.Weights[i]
			masses[group] = mass
		}
	}
	groups := slices.Sorted(maps.Keys(masses))
	rng.Shuffle(len(groups), func(a, b int) { groups[a], groups[b] = groups[b], groups[a] })
	slices.SortStableFunc(groups, func(a, b string) int {
		return cmp.Compare(float32(masses[b][0]+masses[b][1]), float32(masses[a][0]+masses[a][1]))
	})
	loads, crowding, ofGroup := make([][2]float64, parts), make([]float64, parts), map[string]int{}
	for _, group := range groups {
		mass := masses[group]
		for p, load := range loads {
			crowding[p] = mass[0]*load[0] + mass[1]*load[1]
		}
		p := floats.MinIdx(crowding)
		ofGroup[group], loads[p] = p, [2]float64{loads[p][0] + mass[0], loads[p][1] + mass[1]}
	}
	return ofGroup
}

func deal(c Cloud, parts int, ofGroup map[string]int, rng *rand.Rand) Partition {
	p, dealt := Partition{c, parts, make([]int, c.Rows)}, 0
	for _, i := range rng.Perm(c.Rows) {
		switch {
		case c.Groups != nil:
			p.part[i] = ofGroup[c.Groups[i]]
		case c.Draws != nil && c.Draws[i] > 1:
			p.part[i] = shared
		default:
			p.part[i] = dealt % parts
			dealt++
		}
	}
	return p
}

func (p Partition) complete() bool {
	for k := range p.parts {
		if !slices.Contains(p.part, k) && !slices.Contains(p.part, shared) {
			return false
		}
	}
	return true
}

// Parts returns the number of parts.
func (p Partition) Parts() int { return p.parts }

// HoldOut returns the rows outside part k and the rows in it.
func (p Partition) HoldOut(k int) (train, test sample.Set) {
	take := func(inside bool, atomShare float64) sample.Set {
		var rows []int
		for i, part := range p.part {
			if part == shared || (part == k) == inside {
				rows = append(rows, i)
			}
		}
		s := p.cloud.Subset(rows)
		for at, i := range rows {
			if p.part[i] == shared {
				s.Weights[at] *= atomShare
				s.Draws[at] = max(1, s.Draws[at]*atomShare)
			}
		}
		floats.Scale(1/floats.Sum(s.Weights), s.Weights)
		return s
	}
	return take(false, 1-1/float64(p.parts)), take(true, 1/float64(p.parts))
}

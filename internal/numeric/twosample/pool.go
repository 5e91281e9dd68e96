package twosample

import (
	"math"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/sample"
)

// pool is the rows of both samples in random order, so that its first rows are a fair subsample.
type pool struct {
	sample.Matrix
	// signed has each row's weight in its own sample, negated in the second.
	signed []float64
	// groups is nil unless a sample has several.
	groups []int32

	rows [2]int
	size float64
}

func newPool(a, b sample.Set, most int, rng *rand.Rand) pool {
	sides := withGroupsAlike(a, b)
	var p pool
	var signed []float64
	for k, s := range sides {
		sides[k] = evenOut(s, most, rng)
		p.rows[k] = sides[k].Rows
		for _, weight := range sides[k].Weights {
			signed = append(signed, float64(1-2*k)*weight)
		}
	}
	p.size = 1 / (1/sides[0].EffectiveSize() + 1/sides[1].EffectiveSize())

	order := rng.Perm(len(signed))
	p.Matrix = sample.NewMatrix(len(order), a.Cols)
	for at, i := range order {
		if i < p.rows[0] {
			copy(p.Row(at), sides[0].Row(i))
		} else {
			copy(p.Row(at), sides[1].Row(i-p.rows[0]))
		}
	}
	p.signed = sample.Pick(signed, order)
	if sides[0].Groups != nil {
		p.groups = sample.Pick(slices.Concat(sides[0].Groups, sides[1].Groups), order)
	}
	return p
}

// withGroupsAlike gives groups to both samples or to neither. Where only one has them, the other's rows are dealt into as many:
// a shuffle then stays fair even though its groups vary less.
func withGroupsAlike(a, b sample.Set) [2]sample.Set {
	sides := [2]sample.Set{a, b}
	counts := [2]int{a.GroupCount(), b.GroupCount()}
	for k := range sides {
		other := counts[1-k]
		switch {
		case counts[k] > 1: // it keeps its own
		case other > 1:
			firstFree := slices.Max(sides[1-k].Groups) + 1
			sides[k].Groups = make([]int32, sides[k].Rows)
			for i := range sides[k].Groups {
				sides[k].Groups[i] = firstFree + int32(i%other)
			}
		default:
			sides[k].Groups = nil
		}
	}
	return sides
}

// evenOut returns rows that are close to equally weighted draws, as a shuffle assumes. Light rows are drawn by their weights,
// and a point that stands for many draws is repeated, so that a shuffle can part them.
func evenOut(s sample.Set, most int, rng *rand.Rand) sample.Set {
	// Twice the effective number of rows keeps the power and leaves few heavy ones. Fewer would empty the tails by chance.
	const surplus = 2
	most = int(min(float64(most), math.Ceil(surplus*s.EffectiveSize())))
	s = s.Thin(most, rng)
	if s.Draws == nil || slices.Max(s.Draws) == 1 {
		return s
	}
	var rows []int
	s.Weights = slices.Clone(s.Weights)
	for i, weight := range s.Weights {
		copies := max(1, int(min(s.Draws[i], weight*float64(most))))
		rows = append(rows, slices.Repeat([]int{i}, copies)...)
		s.Weights[i] = weight / float64(copies)
	}
	s.Draws = nil
	return s.Subset(rows)
}

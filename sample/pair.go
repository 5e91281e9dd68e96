package sample

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Pair is the two samples of a transport problem. A group or a label has the same number in both.
type Pair struct{ Source, Target Set }

// Sides returns the source and then the target.
func (p Pair) Sides() [2]Set { return [2]Set{p.Source, p.Target} }

// Thin thins both samples to at most n points each; see [Set.Thin].
func (p Pair) Thin(n int, rng *rand.Rand) Pair {
	if max(p.Source.Rows, p.Target.Rows) <= n {
		return p
	}
	return Pair{p.Source.Thin(n, rng), p.Target.Thin(n, rng)}.EqualShares()
}

// EqualShares returns the pair weighted so that each label has one share in both samples: the mean of the two, by their sizes.
// Taking rows at random upsets the shares, and a map would have to carry the difference from one label to another.
func (p Pair) EqualShares() Pair {
	if p.Source.Labels == nil || p.Target.Labels == nil {
		return p
	}
	count := max(codeCount(p.Source.Labels), codeCount(p.Target.Labels))
	source := totalsBy(p.Source.Labels, count, p.Source.Weights)
	target := totalsBy(p.Target.Labels, count, p.Target.Weights)
	n, m := p.Source.EffectiveSize(), p.Target.EffectiveSize()
	reweigh := func(s Set, own []float64) Set {
		s.Weights = slices.Clone(s.Weights)
		for i, label := range s.Labels {
			if source[label] > 0 && target[label] > 0 {
				s.Weights[i] *= (n*source[label] + m*target[label]) / (n + m) / own[label]
			}
		}
		floats.Scale(1/floats.Sum(s.Weights), s.Weights)
		return s
	}
	return Pair{reweigh(p.Source, source), reweigh(p.Target, target)}
}

// GroupCount returns the number of different groups among the points, or zero if they have none.
func (s Set) GroupCount() int {
	masses := totalsBy(s.Groups, codeCount(s.Groups), s.Weights)
	return floats.Count(func(mass float64) bool { return mass > 0 }, masses)
}

// codeCount returns one more than the greatest group or label number.
func codeCount(codes []int32) int {
	if len(codes) == 0 {
		return 0
	}
	return int(slices.Max(codes)) + 1
}

// totalsBy adds up the values of each group or label.
func totalsBy(codes []int32, count int, values []float64) []float64 {
	totals := make([]float64, count)
	for i, code := range codes {
		totals[code] += values[i]
	}
	return totals
}

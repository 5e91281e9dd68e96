package prepare

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

const (
	// A point must hold this share of the mass, in at least heavyDraws copies, to be an atom of the distribution.
	// Rarer copies are more likely one observation entered twice.
	heavyShare = 0.01
	heavyDraws = 4
	// fewPoints is the number of distinct points under which whole weights are the counts of a histogram.
	fewPoints = 30
	// histogramDraws stands in for the size of the sample behind a histogram whose weights are shares.
	histogramDraws = 10_000
)

// countDraws returns the number of independent observations behind each point of a cloud whose weights are still the user's.
//
// An atom, such as a dry day or a bin of a histogram, has many, and is shared between training and testing. A heavy weight or a
// repeated record has one: sharing it would score candidates on a row that they were fitted on. Mass alone cannot tell the two
// apart, so a heavy point is an atom only where the data give a reason for values to coincide.
func countDraws(c Cloud, weights []float64) []float64 {
	draws := slices.Repeat([]float64{1}, c.Rows)
	whole := !slices.ContainsFunc(weights, func(w float64) bool { return w != math.Trunc(w) })
	layout := sync.OnceValue(func() layout { return layoutOf(c) })
	total := floats.Sum(c.Weights)
	if !whole && floats.Max(c.Copies) == 1 && c.Rows <= histogramDraws && layout().filled {
		for k, mass := range c.Weights {
			draws[k] = max(1, histogramDraws*mass/total)
		}
		return draws
	}

	counts := c.Copies
	if whole {
		counts = c.Weights
	}
	once := commonFactor(counts)
	const most = 0.8 // of the points
	singles := floats.Count(func(count float64) bool { return count == once }, counts)
	mostlySingle := float64(singles) >= most*float64(c.Rows)
	for k, count := range counts {
		if c.Weights[k] <= heavyShare*total || count < heavyDraws*once {
			continue
		}
		repeated := c.Copies[k] >= heavyDraws
		if c.Rows < fewPoints || repeated && (mostlySingle || layout().gridded) || layout().filled || layout().isCorner(c.Row(k)) {
			draws[k] = count / once
		}
	}
	return draws
}

// commonFactor returns the number of times that a sample was copied whole.
func commonFactor(counts []float64) float64 {
	const manyPoints = 20
	least := floats.Min(counts)
	if len(counts) < manyPoints || slices.ContainsFunc(counts, func(count float64) bool { return math.Mod(count, least) != 0 }) {
		return 1
	}
	return least
}

// layout is how a sample's points are arranged.
type layout struct {
	// gridded means that every column takes evenly spaced values, and filled that the points take up most of that grid.
	gridded, filled bool
	low, high       []float64
}

func layoutOf(c Cloud) layout {
	// Among n continuous values the median gap is about n times the least.
	const evenGaps = 2.5
	l, cells := layout{gridded: true}, 1.0
	for k := range c.Cols {
		values := slices.Compact(slices.Sorted(slices.Values(c.Column(k))))
		l.low, l.high = append(l.low, values[0]), append(l.high, values[len(values)-1])
		cells *= float64(len(values))
		if len(values) > 1 {
			gaps := floats.SubTo(make([]float64, len(values)-1), values[1:], values[:len(values)-1])
			slices.Sort(gaps)
			l.gridded = l.gridded && gaps[len(gaps)/2] <= evenGaps*gaps[0]
		}
	}
	l.filled = l.gridded && cells <= 2*float64(c.Rows)
	return l
}

// isCorner reports whether a point is at an end of every column, where censored values pile up.
func (l layout) isCorner(point []float64) bool {
	for k, v := range point {
		if v != l.low[k] && v != l.high[k] {
			return false
		}
	}
	return true
}

package marginal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Ranks are measured as normal scores, so that the tails get as many knots as the middle.
const (
	// leastBinWidth is the span of the bins that matched values are averaged in, unless the rows are too few to fill them.
	leastBinWidth = 0.03
	// A tail's slope is measured between the ranks up to tailEnd, and those from there to tailStart.
	tailEnd, tailStart = 0.02, 0.12
)

// Matching is the increasing coupling of two distributions, from which curves of any smoothness can be drawn.
type Matching struct {
	runs     []run
	binWidth float64
	// The slopes of the two tails, and the distance over which each was measured.
	slopes, spans [2]float64
}

// run is a stretch of a matching: either one that lands on an atom, or one between atoms.
type run struct {
	atom        bool
	first, last point
	bins        []point
}

type point struct{ x, y float64 }

// Match couples two distributions. The given atoms of the second stay exact in every curve, which jumps on and off them.
func Match(from, to Distribution, atoms []int) Matching {
	size := max(from.Size, to.Size)
	m := Matching{binWidth: max(leastBinWidth, 1/size)}
	images, landsOn := barycentres(from, to, atoms)
	matched := Distribution{Values: images, Below: from.Below}
	edges := binEdges(size, m.binWidth)
	for first := 0; first < len(images); {
		last := first
		for last+1 < len(images) && landsOn[last+1] == landsOn[first] {
			last++
		}
		r := run{
			atom:  landsOn[first]%2 == 1,
			first: point{from.Values[first], images[first]},
			last:  point{from.Values[last], images[last]},
		}
		for b := 1; b < len(edges) && !r.atom; b++ {
			low := max(edges[b-1], from.Below[first])
			high := min(edges[b], from.Below[last+1])
			if low < high {
				at := max(from.At(low), first)
				x, _ := from.momentsFrom(at, low, high)
				y, _ := matched.momentsFrom(at, low, high)
				r.bins = append(r.bins, point{x, y})
			}
		}
		m.runs = append(m.runs, r)
		first = last + 1
	}

	m.slopes[0], m.spans[0] = tailSlope(from, matched, [3]float64{0, tailEnd, tailStart})
	m.slopes[1], m.spans[1] = tailSlope(from, matched, [3]float64{1, 1 - tailEnd, 1 - tailStart})
	return m
}

// tailSlope compares the means of two neighbouring ranges of ranks, the outer one first; the most extreme values alone are too
// noisy to go by. Ties can make that slope nearly zero or infinite, so it is kept near the slope from the outer range to all the rest.
func tailSlope(from, matched Distribution, ranks [3]float64) (slope, span float64) {
	const steepest, flattest = 8, 0.05 // as multiples of the overall slope
	const tied = 1e-3                  // two ranges nearer than this share of the span count as one value
	step := func(d Distribution, inner float64) float64 {
		outside, _ := d.Moments(min(ranks[0], ranks[1]), max(ranks[0], ranks[1]))
		inside, _ := d.Moments(min(ranks[1], inner), max(ranks[1], inner))
		return math.Abs(outside - inside)
	}
	span = step(from, 1-ranks[0])
	end := from.Quantile(ranks[0])
	if !apart(end, end+span) {
		return 1, max(1, math.Abs(end)) // a single value says nothing of a slope
	}
	overall := step(matched, 1-ranks[0]) / span
	local := step(from, ranks[2])
	if local < tied*span {
		return overall, span
	}
	return min(max(step(matched, ranks[2])/local, flattest*overall), steepest*overall), span
}

// barycentres returns the mean of what each value of from is coupled with, unless its middle rank lands on an atom.
// Where it lands is numbered in order: even numbers between the atoms, and odd ones on them.
func barycentres(from, to Distribution, atoms []int) (images []float64, landsOn []int) {
	images, landsOn = make([]float64, len(from.Values)), make([]int, len(from.Values))
	at, passed := 0, 0
	for i := range images {
		low, high := from.Below[i], from.Below[i+1]
		middle := (low + high) / 2
		for passed < len(atoms) && to.Below[atoms[passed]+1] < middle {
			passed++
		}
		landsOn[i] = 2 * passed
		if passed < len(atoms) {
			if to.Below[atoms[passed]] <= middle {
				images[i] = to.Values[atoms[passed]]
				landsOn[i] = 2*passed + 1
				continue
			}
			high = min(high, to.Below[atoms[passed]])
		}
		if passed > 0 {
			low = max(low, to.Below[atoms[passed-1]+1])
		}
		for at+1 < len(to.Values) && to.Below[at+1] <= low {
			at++
		}
		images[i], _ = to.momentsFrom(at, low, high)
	}
	return images, landsOn
}

// binEdges returns ranks from 0 to 1, evenly spaced as normal scores out to the most extreme of n values.
func binEdges(n, width float64) []float64 {
	steps := int(-distuv.UnitNormal.Quantile(0.5/max(n, 2)) / width)
	edges := []float64{0}
	for step := -steps; step <= steps; step++ {
		edges = append(edges, distuv.UnitNormal.CDF(float64(step)*width))
	}
	return append(edges, 1)
}

// TailSlopes returns the slopes of the low tail and the high one.
func (m Matching) TailSlopes() [2]float64 { return m.slopes }

// WithSlopesWithin returns the matching with limits on the slopes of its tails.
func (m Matching) WithSlopesWithin(least, greatest float64) Matching {
	for tail, slope := range m.slopes {
		m.slopes[tail] = min(max(slope, least), greatest)
	}
	return m
}

// Curve smooths the matching with a normal kernel of the given deviation, in normal scores. Smoothing both coordinates
// alike keeps the curve increasing, and a straight line straight. Beyond the data it goes on at the tail's slope.
func (m Matching) Curve(smoothing float64) Curve {
	var c Curve
	for k, r := range m.runs {
		// A run reaches halfway to the next, where the curve jumps.
		if k > 0 {
			c.add((m.runs[k-1].last.x+r.first.x)/2, r.first.y)
		} else if r.atom {
			c.add(r.first.x, r.first.y)
		}
		for _, p := range smooth(r.bins, smoothing/m.binWidth) {
			c.add(p.x, p.y)
		}
		if k+1 < len(m.runs) {
			c.add((r.last.x+m.runs[k+1].first.x)/2, r.last.y)
		} else if r.atom {
			c.add(r.last.x, r.last.y)
		}
	}
	slopes := m.slopes
	for tail, r := range []run{m.runs[0], m.runs[len(m.runs)-1]} {
		if r.atom {
			slopes[tail] = 0
		}
	}
	last := len(c.X) - 1
	c.add(c.X[last]+m.spans[1], c.Y[last]+slopes[1]*m.spans[1])
	c.X = slices.Insert(c.X, 0, c.X[0]-m.spans[0])
	c.Y = slices.Insert(c.Y, 0, c.Y[0]-slopes[0]*m.spans[0])
	return c
}

// smooth returns weighted means of neighbouring points, about two to a deviation of the kernel, with increasing x.
func smooth(points []point, deviation float64) []point {
	const reach = 3 // deviations
	kernel := make([]float64, 1+int(min(reach*deviation, float64(len(points)))))
	for k := range kernel {
		kernel[k] = math.Exp(-0.5 * float64(k*k) / (deviation * deviation))
	}
	var smoothed []point
	stride := max(1, int(min(deviation/2, float64(len(points)))))
	for centre := 0; centre < len(points)+stride-1; centre += stride {
		at := min(centre, len(points)-1)
		var mean point
		total := 0.0
		for k := max(0, at-len(kernel)+1); k < min(len(points), at+len(kernel)); k++ {
			w := kernel[max(k-at, at-k)]
			mean.x += w * (points[k].x - points[at].x)
			mean.y += w * (points[k].y - points[at].y)
			total += w
		}
		next := point{points[at].x + mean.x/total, points[at].y + mean.y/total}
		n := len(smoothed)
		if n == 0 || apart(smoothed[n-1].x, next.x) {
			smoothed = append(smoothed, next)
		}
	}
	return smoothed
}

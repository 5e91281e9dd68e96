// Package lbfgs holds the limited-memory BFGS update (Nocedal 1980) and the line search shared by the convex solvers.
// The solvers keep their own loops, because they evaluate in batches and choose their own preconditioners.
package lbfgs

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

type pair struct {
	step, change     []float64
	curvature, alpha float64
}

// History remembers recent steps and the changes of gradient that they caused.
type History struct {
	// Memory is the number of steps kept.
	Memory int
	pairs  []pair
}

// Reset forgets every step.
func (h *History) Reset() { h.pairs = h.pairs[:0] }

// Push records a move of length·direction that took the gradient from before to after.
// A step that met no curvature is not kept.
func (h *History) Push(length float64, direction, before, after []float64) {
	curvature := length * (floats.Dot(direction, after) - floats.Dot(direction, before))
	if !(curvature > 0) {
		return
	}
	switch {
	case len(h.pairs) == h.Memory:
		oldest := h.pairs[0]
		copy(h.pairs, h.pairs[1:])
		h.pairs[len(h.pairs)-1] = oldest
	case h.pairs == nil:
		h.pairs = make([]pair, 1, h.Memory)
	default:
		h.pairs = h.pairs[:len(h.pairs)+1]
	}
	p := &h.pairs[len(h.pairs)-1]
	if p.step == nil {
		both := make([]float64, 2*len(direction))
		p.step, p.change = both[:len(direction)], both[len(direction):]
	}
	floats.ScaleTo(p.step, length, direction)
	floats.SubTo(p.change, after, before)
	p.curvature = curvature
}

// Latest returns the last change of gradient and its dot product with the step, or nil if there is none.
func (h *History) Latest() (change []float64, curvature float64) {
	if len(h.pairs) == 0 {
		return nil, 0
	}
	last := h.pairs[len(h.pairs)-1]
	return last.change, last.curvature
}

// Begin is the first half of multiplying v by the inverse Hessian estimate.
// The caller then applies its preconditioner to v and calls [History.Finish].
func (h *History) Begin(v []float64) {
	for i := len(h.pairs) - 1; i >= 0; i-- {
		p := &h.pairs[i]
		p.alpha = floats.Dot(p.step, v) / p.curvature
		floats.AddScaled(v, -p.alpha, p.change)
	}
}

// Finish is the second half of the product.
func (h *History) Finish(v []float64) {
	for _, p := range h.pairs {
		floats.AddScaled(v, p.alpha-floats.Dot(p.change, v)/p.curvature, p.step)
	}
}

// Trial compares the two ends of a step along a descent direction of a convex function.
type Trial struct {
	Rise                 float64 // the change in value
	StartSlope, EndSlope float64 // derivatives along the whole step
	Noise                float64 // how far rounding may move Rise
}

const (
	// sufficientFall is the share of the fall that the starting slope promises which a step must achieve (Armijo's condition).
	sufficientFall = 0.05
	// mostRebound limits the slope at the end of a step that is judged by slopes, as a share of that at its start.
	mostRebound = 0.8
	// A promised fall of under this many times the noise is too small to measure by values.
	noiseMultiple = 40

	// Shrink's limits, and its answer to a trial that it cannot interpolate.
	leastShrink, mostShrink, blindShrink = 1e-3, 0.8, 0.1
)

func (t Trial) withinNoise() bool { return -t.StartSlope < noiseMultiple*t.Noise }

// Acceptable reports whether the step made progress. Where rounding hides the change in value, the slopes decide.
func (t Trial) Acceptable() bool {
	if math.IsNaN(t.Rise+t.EndSlope) || t.Rise > t.Noise {
		return false
	}
	fellEnough := t.Rise <= sufficientFall*t.StartSlope-t.Noise
	flattened := t.EndSlope <= -mostRebound*t.StartSlope
	stillFalling := t.EndSlope <= 0
	return fellEnough || flattened && t.withinNoise() || stillFalling
}

// Shrink returns the fraction of a rejected step to try next.
func (t Trial) Shrink() float64 {
	// The secant is exact for a parabola, and the meeting point of the two tangents for a corner.
	// They agree on a parabola's midpoint only, so the tangents are trusted as far as they leave it.
	secant := t.StartSlope / (t.StartSlope - t.EndSlope)
	corner := (t.EndSlope - t.Rise) / (t.EndSlope - t.StartSlope)
	if t.withinNoise() {
		corner = 0.5
	}
	trust := min(1, 2*math.Abs(corner-0.5))
	if corner < 0.5 {
		secant *= 2 * corner
	}
	fraction := trust*corner + (1-trust)*secant
	if math.IsNaN(fraction) {
		return blindShrink
	}
	return min(max(fraction, leastShrink), mostShrink)
}

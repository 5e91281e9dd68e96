package ssnb

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/sample"
)

// A projector finds the knots at its points, consistent with its bounds, whose gradients are nearest to the targets.
// It reports whether it converged, and starts each call from the last.
type projector interface {
	project(ctx context.Context, targets sample.Matrix) (knotSet, bool)
}

// newProjector takes a tolerance relative to the spread of the targets.
func newProjector(points sample.Set, bounds Bounds, tolerance float64) projector {
	if points.Cols == 1 {
		return lineProjector{points, bounds}
	}
	n, d := points.Rows, points.Cols
	p := &pairProjector{points: points, bounds: bounds, tolerance: tolerance, centre: points.Mean(), x: points.Clone()}
	p.unit = math.Sqrt(floats.Sum(points.Variances(p.centre))) + tiny
	for i := range n {
		floats.Scale(1/p.unit, floats.SubTo(p.x.Row(i), p.x.Row(i), p.centre))
	}
	p.g, p.goal = sample.NewMatrix(n, d), sample.NewMatrix(n, d)
	p.t, p.weights = make([]float64, n), make([]float64, n)
	return p
}

// pairProjector works with centred points x of unit variance, and with the knots of h, where f = (l+L)|x|²/4 + (L−l)h/2.
// The values t and gradients g of h are consistent when, for all i and j, with Δ for i less j,
//
//	cᵢⱼ = tⱼ − tᵢ + (gᵢ+gⱼ)·Δx/2 + (|Δg|² − |Δx|²)/4 ≤ 0.
//
// It runs an augmented Lagrangian method (Hestenes 1969; Powell 1969)
// on a working set of pairs, which scans of all pairs keep up to date.
type pairProjector struct {
	points    sample.Set
	bounds    Bounds
	tolerance float64
	centre    []float64
	unit      float64

	x, g, goal sample.Matrix
	t, weights []float64
	pairs      []pair // in order of i
	penalty    float64
	// fineness is the scale on which g matters. It is small when the bounds are far wider than the data need.
	fineness float64
	newton
}

type pair struct {
	i, j       int32
	closeness  float64 // the pair's share of the penalty, 1/(|Δx|² + leastSquare)
	multiplier float64
	c          float64
}

const (
	firstPenalty, lastPenalty = 3.0, 3000.0
	stepsPerScan              = 5
	neighbours                = 10

	leastSquare = 1e-4   // bounds the closeness of points that coincide
	tiny        = 1e-100 // keeps a divisor above zero
)

func (p *pairProjector) project(ctx context.Context, targets sample.Matrix) (knotSet, bool) {
	const (
		mostRounds = 400
		// The factors of [pairProjector.solved] that end the Newton steps, and that let the multipliers move.
		stopFactor, updateFactor = 2, 6
		slopeFactor              = 30 // of the tolerance, for the gradient at convergence
	)
	drift := p.setGoal(targets)
	if p.pairs == nil {
		p.renew(pairs.Near(p.x, p.x, neighbours))
	}
	p.penalty = firstPenalty
	converged := false
	for round := 0; round < mostRounds && !converged && ctx.Err() == nil; round++ {
		for step := 0; step < stepsPerScan && ctx.Err() == nil; step++ {
			slope, change := p.linearise()
			if step > 0 && p.solved(slope, change, stopFactor) {
				break
			}
			p.descend()
		}
		p.scan()
		// Moving the multipliers after a poor solve, or after the scan has spoilt a good one, makes the method diverge.
		slope, change := p.linearise()
		if p.solved(slope, change, updateFactor) {
			for k := range p.pairs {
				p.pairs[k].multiplier = p.force(&p.pairs[k])
			}
			allowed := p.tolerance * p.fineness * math.Sqrt(float64(p.x.Rows))
			converged = change/math.Sqrt(p.penalty) <= allowed && slope <= slopeFactor*allowed
			p.penalty = min(2*p.penalty, lastPenalty)
		}
	}
	return p.knots(drift), converged
}

// solved reports whether the inner problem's gradient is small beside the change of multipliers that it implies.
func (p *pairProjector) solved(slope, change, factor float64) bool {
	return slope <= factor*max(change, p.tolerance*p.fineness)
}

// setGoal turns the targets into the g that would meet them, and returns their mean, which the constraints ignore.
func (p *pairProjector) setGoal(targets sample.Matrix) (drift []float64) {
	set := sample.Set{Matrix: targets, Weights: p.points.Weights}
	drift = set.Mean()
	half, middle := (p.bounds.Upper-p.bounds.Lower)/2, (p.bounds.Upper+p.bounds.Lower)/2
	for i := range targets.Rows {
		goal := floats.SubTo(p.goal.Row(i), targets.Row(i), drift)
		floats.Scale(1/(half*p.unit), goal)
		floats.AddScaled(goal, -middle/half, p.x.Row(i))
	}
	spread := math.Sqrt(floats.Sum(set.Variances(drift))) / p.unit
	p.fineness = min(1, max(spread, p.bounds.Lower)/half)
	// A goal far outside the bounds would need huge multipliers; scaling the objective down keeps them near 1.
	distance := floats.Norm(p.goal.Data, 2) / math.Sqrt(float64(targets.Rows))
	floats.ScaleTo(p.weights, float64(targets.Rows)/max(1, distance), p.points.Weights)
	if p.pairs == nil {
		// Start from the multiple of |x|² that fits best.
		start := min(max(floats.Dot(p.goal.Data, p.x.Data)/(floats.Dot(p.x.Data, p.x.Data)+tiny), -1), 1)
		floats.ScaleTo(p.g.Data, start, p.x.Data)
		for i := range p.t {
			p.t[i] = floats.Dot(p.g.Row(i), p.x.Row(i)) / 2
		}
	}
	return drift
}

func (p *pairProjector) knots(drift []float64) knotSet {
	half, middle := (p.bounds.Upper-p.bounds.Lower)/2, (p.bounds.Upper+p.bounds.Lower)/2
	k := knotSet{p.points.Matrix, sample.NewMatrix(p.x.Rows, p.x.Cols), make([]float64, p.x.Rows)}
	for i := range k.Values {
		x := p.x.Row(i)
		gradient := floats.AddScaledTo(k.Gradients.Row(i), drift, middle*p.unit, x)
		floats.AddScaled(gradient, half*p.unit, p.g.Row(i))
		k.Values[i] = p.unit*p.unit*(middle*floats.Dot(x, x)/2+half*p.t[i]) + p.unit*floats.Dot(drift, x)
	}
	return k
}

func (p *pairProjector) newPair(i int, j int32) pair {
	square, linear := 0.0, 0.0
	xj, gi, gj := p.x.Row(int(j)), p.g.Row(i), p.g.Row(int(j))
	for k, xi := range p.x.Row(i) {
		dx, dg := xi-xj[k], gi[k]-gj[k]
		square += dx * dx
		linear += (gi[k]+gj[k])*dx/2 + (dg-dx)*(dg+dx)/4
	}
	return pair{i: int32(i), j: j, closeness: 1 / (square + leastSquare), c: p.t[j] - p.t[i] + linear}
}

// force is the multiplier that a pair would get if the multipliers were moved now.
func (p *pairProjector) force(e *pair) float64 { return max(0, e.multiplier+p.penalty*e.closeness*e.c) }

// scan adds each row's most violated pairs. cᵢⱼ is (xᵢ−gᵢ)·(xⱼ+gⱼ)/2 plus a term in i and a term in j.
func (p *pairProjector) scan() {
	n := p.x.Rows
	left, right := p.x.Clone(), p.x.Clone()
	bias, floor := make([]float64, n), make([]float64, n)
	floats.Sub(left.Data, p.g.Data)
	floats.Add(right.Data, p.g.Data)
	floats.Scale(0.5, left.Data)
	for i := range n {
		x, g := p.x.Row(i), p.g.Row(i)
		own := p.t[i] - floats.Dot(g, x)/2
		shared := (floats.Dot(g, g) - floats.Dot(x, x)) / 4
		bias[i], floor[i] = own+shared, own-shared-p.margin()
	}
	perRow := 4 + p.x.Cols/2
	found, _ := pairs.Top(left, right, bias, floor, perRow)
	p.renew(found)
}

// margin is how near to binding a pair must be to stay in the working set.
func (p *pairProjector) margin() float64 {
	const share = 0.003
	return share * p.fineness
}

// renew drops the pairs that are slack, and adds those found.
func (p *pairProjector) renew(found [][]int32) {
	old, next := p.pairs, slices.Grow(p.spare[:0], 1)
	for i, columns := range found {
		first := len(next)
		for ; len(old) > 0 && int(old[0].i) == i; old = old[1:] {
			if old[0].multiplier > 0 || old[0].c > -p.margin() {
				next = append(next, old[0])
			}
		}
		kept := next[first:]
		for _, j := range columns {
			if int(j) != i && !slices.ContainsFunc(kept, func(e pair) bool { return e.j == j }) {
				next = append(next, p.newPair(i, j))
			}
		}
	}
	p.pairs, p.spare = next, p.pairs
}

package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type registers = []reg.VecPhysical

// polynomial returns an emitter of out = Σ coefficients[k]·xᵏ, interleaved over the registers to hide latency.
func (t *target) polynomial(coefficients []float64) func(out, x registers) {
	held := make([]operand.Op, len(coefficients))
	for k, c := range coefficients {
		held[k] = t.constant(c)
	}
	return func(out, x registers) {
		for v := range out {
			t.move(held[len(held)-1], out[v])
		}
		for k := len(held) - 2; k >= 0; k-- {
			for v := range out {
				t.fmaScale(held[k], x[v], out[v])
			}
		}
	}
}

// powerOfTwo returns an emitter of out = 2^x for x ≤ 0, which overwrites x and whole.
// The floor on x matches kernel.exponentFloor.
func (t *target) powerOfTwo() func(out, x, whole registers) {
	floor := t.constant(pick(t.single(), -80.0, -800.0))
	mantissaBits := pick(t.single(), 23, 52)
	var rounder operand.Op
	if !t.avx512() {
		// Adding 1.5·2^mantissaBits leaves the nearest integer in the low bits.
		rounder = t.constant(math.Ldexp(1.5, mantissaBits))
	}
	fraction := t.polynomial(pick(t.single(), interpolate(math.Exp2, -0.5, 0.5, 5), exp2Taylor(11)))
	return func(out, x, whole registers) {
		for v := range out {
			t.max(floor, x[v], x[v])
			if t.avx512() {
				pick(t.single(), build.VRNDSCALEPS, build.VRNDSCALEPD)(operand.U8(8), x[v], whole[v])
				t.sub(whole[v], x[v], x[v])
			} else {
				t.add(rounder, x[v], whole[v])
				t.sub(rounder, whole[v], out[v])
				t.sub(out[v], x[v], x[v])
			}
		}
		fraction(out, x)
		for v := range out {
			if t.avx512() {
				pick(t.single(), build.VSCALEFPS, build.VSCALEFPD)(whole[v], out[v], out[v])
			} else {
				t.shiftLeft(operand.U8(mantissaBits), whole[v], whole[v])
				t.addInt(whole[v], out[v], out[v])
			}
		}
	}
}

func exp2Taylor(degree int) []float64 {
	coefficients := []float64{1}
	for k := 1; k <= degree; k++ {
		coefficients = append(coefficients, coefficients[k-1]*math.Ln2/float64(k))
	}
	return coefficients
}

// interpolate returns the polynomial that meets f at the Chebyshev points of [lo, hi], which is close to the minimax one.
func interpolate(f func(float64) float64, lo, hi float64, degree int) []float64 {
	nodes, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range nodes {
		nodes[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		c[i] = f(nodes[i])
	}
	// Divided differences, then Newton's form expanded into powers (Björck and Pereyra).
	for k := 1; k <= degree; k++ {
		for i := degree; i >= k; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-k])
		}
	}
	for k := degree - 1; k >= 0; k-- {
		for i := k; i < degree; i++ {
			c[i] -= nodes[k] * c[i+1]
		}
	}
	return c
}

package main

import "math"

// polynomial returns an emitter of out = Σ coefficients[k]·xᵏ, interleaved over the registers to hide latency.
func (t *target) polynomial(coefficients []float64) func(out, x []*vector) {
	constants := make([]operand, len(coefficients))
	for k, c := range coefficients {
		constants[k] = t.constant(c)
	}
	return func(out, x []*vector) {
		for v := range out {
			t.load(out[v], constants[len(constants)-1])
		}
		for k := len(constants) - 2; k >= 0; k-- {
			for v := range out {
				t.horner(out[v], x[v], constants[k])
			}
		}
	}
}

// powerOfTwo returns an emitter of out = 2^x for x ≤ 0, which overwrites x and whole. It scales a polynomial in the fraction
// of x by two to its whole part. The floor on x matches kernel.exponentFloor.
func (t *target) powerOfTwo() func(out, x, whole []*vector) {
	floor := t.constant(pick(t.single(), -80.0, -800.0))
	mantissaBits := pick(t.single(), 23, 52)
	native, hasScale := t.machine.(scaler)
	var rounder operand
	if !hasScale {
		// Adding 1.5·2^mantissaBits leaves the nearest integer in the low bits.
		rounder = t.constant(math.Ldexp(1.5, mantissaBits))
	}
	fraction := t.polynomial(pick(t.single(), interpolate(math.Exp2, -0.5, 0.5, 5), exp2Taylor(11)))
	return func(out, x, whole []*vector) {
		for v := range out {
			t.apply(maximum, x[v], x[v], floor)
			if hasScale {
				native.round(whole[v], x[v])
				t.apply(subtract, x[v], x[v], whole[v])
			} else {
				t.apply(add, whole[v], x[v], rounder)
				t.apply(subtract, out[v], whole[v], rounder)
				t.apply(subtract, x[v], x[v], out[v])
			}
		}
		fraction(out, x)
		for v := range out {
			if hasScale {
				native.scale(out[v], whole[v])
			} else {
				t.shiftLanes(whole[v], mantissaBits)
				t.apply(addBits, out[v], out[v], whole[v])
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

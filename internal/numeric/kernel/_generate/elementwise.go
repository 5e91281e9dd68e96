package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (t *target) elementwise() {
	t.multiplyAdd()
	t.adam()
	t.softplus()
}

func (t *target) multiplyAdd() {
	t.begin("multiplyAdd", "func(dst, a, b, c []T)")
	dst, a, b, c := base("dst"), base("a"), base("b"), base("c")
	x, sum := t.vector(), t.vector()
	t.sweep(t.lengthBytes("dst"), []int{1}, func(offset reg.Register, _ int) {
		t.move(at(a, offset, 0), x)
		t.move(at(c, offset, 0), sum)
		t.fmaInto(at(b, offset, 0), x, sum)
		t.move(sum, at(dst, offset, 0))
	})
	t.end()
}

func (t *target) adam() {
	t.begin("adam", "func(weights, gradient, mean, square, lowest, rates []T, meanRate, squareRate, step, epsilon, penalty, leeway T)")
	weights, gradient, mean, square, lowest := base("weights"), base("gradient"), base("mean"), base("square"), base("lowest")
	meanRate, squareRate, step := t.scalar("meanRate"), t.scalar("squareRate"), t.scalar("step")
	rates, epsilon := base("rates"), t.scalar("epsilon")
	penalty, leeway, zero := t.scalar("penalty"), t.scalar("leeway"), t.constant(0)
	g, m, s, w := t.vector(), t.vector(), t.vector(), t.vector()
	tiny := t.constant(1e-18)
	t.sweep(t.lengthBytes("weights"), []int{1}, func(offset reg.Register, _ int) {
		follow := func(stored reg.Register, average, value, rate reg.VecPhysical) {
			t.move(at(stored, offset, 0), average)
			t.sub(average, value, w)
			t.fmaInto(w, rate, average)
			t.move(average, at(stored, offset, 0))
		}
		t.move(at(gradient, offset, 0), g)
		t.add(tiny, g, g)
		t.move(at(lowest, offset, 0), w)
		t.sub(at(weights, offset, 0), w, w)
		t.max(zero, w, w)
		t.mul(penalty, w, w)
		t.sub(w, g, g)
		follow(mean, m, g, meanRate)
		t.mul(g, g, g)
		follow(square, s, g, squareRate)
		t.sqrt(s, s)
		t.add(epsilon, s, s)
		t.div(s, m, m)
		t.mul(step, m, m)
		t.mul(at(rates, offset, 0), m, m)
		t.move(at(weights, offset, 0), w)
		t.sub(m, w, w)
		t.move(at(lowest, offset, 0), m)
		t.sub(leeway, m, m)
		t.max(m, w, w)
		t.move(w, at(weights, offset, 0))
	})
	t.end()
}

// softplus uses e = exp(−|z|): the value is max(z, 0) + log(1+e), and the slope is 1/(1+e) or e/(1+e).
// In double precision log(1+e) is 2·atanh(s) with s = e/(2+e), whose series converges far sooner.
func (t *target) softplus() {
	t.begin("softplus", "func(value, slope, input []T)")
	value, slope, input := base("value"), base("slope"), base("input")
	width := pick(t.avx512(), 2, 1)
	z, x, scratch, e := t.vectors(width), t.vectors(width), t.vectors(width), t.vectors(width)
	s := e
	if !t.single() {
		s = t.vectors(width)
	}
	zero, one := t.constant(0), t.constant(1)
	sign, log2e := t.constant(math.Copysign(0, -1)), t.constant(math.Log2E)
	power := t.powerOfTwo()
	var atanhRatio []float64
	for k := range 16 {
		atanhRatio = append(atanhRatio, 2/float64(2*k+1))
	}
	logRatio := t.polynomial(pick(t.single(), interpolate(func(e float64) float64 { return math.Log1p(e) / e }, 0, 1, 8), atanhRatio))
	t.sweep(t.lengthBytes("input"), pick(t.avx512(), []int{2, 1}, []int{1}), func(offset reg.Register, width int) {
		for v := range width {
			t.move(at(input, offset, v*t.bytes), z[v])
			t.or(sign, z[v], x[v])
			t.mul(log2e, x[v], x[v])
		}
		power(e[:width], x, scratch)
		for v := 0; !t.single() && v < width; v++ {
			t.add(one, e[v], s[v])
			t.add(one, s[v], s[v])
			t.div(s[v], e[v], s[v])
			t.mul(s[v], s[v], scratch[v])
		}
		logRatio(x[:width], pick(t.single(), e, scratch))
		for v := range width {
			t.max(zero, z[v], scratch[v])
			t.fmaInto(s[v], x[v], scratch[v])
			t.move(scratch[v], at(value, offset, v*t.bytes))
			t.add(one, e[v], x[v])
			if t.avx512() {
				t.compare(operand.U8(greaterThan), zero, z[v], reg.K1)
				t.move(one, reg.K1, e[v])
			} else {
				pick(t.single(), build.VBLENDVPS, build.VBLENDVPD)(z[v], e[v], one, e[v])
			}
			t.div(x[v], e[v], e[v])
			t.move(e[v], at(slope, offset, v*t.bytes))
		}
	})
	t.end()
}

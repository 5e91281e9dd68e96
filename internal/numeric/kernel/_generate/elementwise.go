package main

import "math"

func (t *target) multiplyAdd() {
	t.begin("multiplyAdd", "func(dst, a, b, c []T)")
	dst, a, b, c := t.base("dst"), t.base("a"), t.base("b"), t.base("c")
	x, sum := t.vector(), t.vector()
	t.sweep(t.inBytes("dst", sliceLength), []int{t.lineVectors()}, func(offset integer, width int) {
		for v := range width {
			t.load(x, t.at(a, offset, v))
			t.load(sum, t.at(c, offset, v))
			t.addProduct(sum, x, t.at(b, offset, v))
			t.store(t.at(dst, offset, v), sum)
		}
	})
	t.finish(nil)
}

func (t *target) adam() {
	t.begin("adam", "func(weights, gradient, mean, square, lowest, rates []T, meanRate, squareRate, step, epsilon, penalty, leeway T)")
	weights, gradient, lowest, rates := t.base("weights"), t.base("gradient"), t.base("lowest"), t.base("rates")
	mean, square := t.base("mean"), t.base("square")
	meanRate, squareRate, step := t.scalar("meanRate"), t.scalar("squareRate"), t.scalar("step")
	epsilon, penalty, leeway := t.scalar("epsilon"), t.scalar("penalty"), t.scalar("leeway")
	g, m, s, w := t.vector(), t.vector(), t.vector(), t.vector()
	zero, tiny := t.held(0), t.held(1e-18)
	t.sweep(t.inBytes("weights", sliceLength), []int{1}, func(offset integer, _ int) {
		at := func(slice integer) place { return t.at(slice, offset, 0) }
		follow := func(stored integer, average, value, rate *vector) {
			t.load(average, at(stored))
			t.apply(subtract, w, value, average)
			t.addProduct(average, rate, w)
			t.store(at(stored), average)
		}
		t.load(g, at(gradient))
		t.apply(add, g, g, tiny)
		t.load(w, at(lowest))
		t.apply(subtract, w, w, at(weights))
		t.apply(maximum, w, w, zero)
		t.apply(multiply, w, w, penalty)
		t.apply(subtract, g, g, w)

		follow(mean, m, g, meanRate)
		t.apply(multiply, g, g, g)
		follow(square, s, g, squareRate)
		t.squareRoot(s, s)
		t.apply(add, s, s, epsilon)
		t.apply(divide, m, m, s)
		t.apply(multiply, m, m, step)
		t.apply(multiply, m, m, at(rates))

		t.load(w, at(weights))
		t.apply(subtract, w, w, m)
		t.load(m, at(lowest))
		t.apply(subtract, m, m, leeway)
		t.apply(maximum, w, w, m)
		t.store(at(weights), w)
	})
	t.finish(nil)
}

// logRatio returns the coefficients of log(1+e)/s, where s is e in single precision.
// In double precision s is e/(2+e) and the polynomial is in s², since the series of 2·atanh(s) converges far sooner.
func (t *target) logRatio() []float64 {
	const singleDegree, doubleTerms = 8, 16
	if t.single() {
		return interpolate(func(e float64) float64 { return math.Log1p(e) / e }, 0, 1, singleDegree)
	}
	var coefficients []float64
	for k := range doubleTerms {
		coefficients = append(coefficients, 2/float64(2*k+1))
	}
	return coefficients
}

// softplus uses e = exp(−|z|): the value is max(z, 0) + log(1+e), and the slope is 1/(1+e) or e/(1+e).
func (t *target) softplus() {
	t.begin("softplus", "func(value, slope, input []T)")
	value, slope, input := t.base("value"), t.base("slope"), t.base("input")
	width := pick(t.roomy(), 2, 1)
	z, x, scratch, e := t.vectors(width), t.vectors(width), t.vectors(width), t.vectors(width)
	s := e
	if !t.single() {
		s = t.vectors(width)
	}
	zero, one, sign, log2e := t.held(0), t.held(1), t.held(math.Copysign(0, -1)), t.held(math.Log2E)
	power, logRatio := t.powerOfTwo(), t.polynomial(t.logRatio())
	t.sweep(t.inBytes("input", sliceLength), []int{width, 1}, func(offset integer, width int) {
		for v := range width {
			t.load(z[v], t.at(input, offset, v))
			t.apply(bitwiseOr, x[v], z[v], sign)
			t.apply(multiply, x[v], x[v], log2e)
		}
		power(e[:width], x, scratch)
		for v := 0; !t.single() && v < width; v++ {
			t.apply(add, s[v], e[v], one)
			t.apply(add, s[v], s[v], one)
			t.apply(divide, s[v], e[v], s[v])
			t.apply(multiply, scratch[v], s[v], s[v])
		}
		logRatio(x[:width], pick(t.single(), e, scratch))
		for v := range width {
			t.apply(maximum, scratch[v], z[v], zero)
			t.addProduct(scratch[v], x[v], s[v])
			t.store(t.at(value, offset, v), scratch[v])
			t.apply(add, x[v], e[v], one)
			t.replaceWherePositive(e[v], one, z[v], zero)
			t.apply(divide, e[v], e[v], x[v])
			t.store(t.at(slope, offset, v), e[v])
		}
	})
	t.finish(nil)
}

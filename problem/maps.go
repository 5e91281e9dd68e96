package problem

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

func uniform(x []float64, rng *rand.Rand) {
	for k := range x {
		x[k] = rng.Float64()
	}
}

func normal(x []float64, rng *rand.Rand) {
	for k := range x {
		x[k] = rng.NormFloat64()
	}
}

// anyRow draws every row alike.
func anyRow(draw func(x []float64, rng *rand.Rand)) func(int, []float64, *rand.Rand) {
	return func(_ int, x []float64, rng *rand.Rand) { draw(x, rng) }
}

func normalMatrix(rows, cols int, rng *rand.Rand) sample.Matrix {
	m := sample.NewMatrix(rows, cols)
	normal(m.Data, rng)
	return m
}

// alongAxes returns the map that applies an increasing function along each of d random orthogonal axes.
func alongAxes(d int, rng *rand.Rand, curve func(axis int, t float64) float64) func(y, x []float64) {
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(linalg.Dense(normalMatrix(d, d, rng)))
	qr.QTo(&q)
	axes := linalg.FromDense(&q)
	return func(y, x []float64) {
		for k := range d {
			floats.AddScaled(y, curve(k, floats.Dot(axes.Row(k), x)), axes.Row(k))
		}
	}
}

// addSoftmax adds the gradient of temperature·log Σ exp(centre·x/temperature + shift).
func addSoftmax(y, x []float64, centres sample.Matrix, shifts []float64, temperature float64) {
	logits := make([]float64, centres.Rows)
	for k := range logits {
		logits[k] = floats.Dot(centres.Row(k), x)/temperature + shifts[k]
	}
	total := floats.LogSumExp(logits)
	for k, logit := range logits {
		floats.AddScaled(y, math.Exp(logit-total), centres.Row(k))
	}
}

// quadratic is an affine map of the unit cube, along oblique axes.
func quadratic(p *Problem, rng *rand.Rand) {
	slopes, offsets := make([]float64, p.Dim), make([]float64, p.Dim)
	uniform(slopes, rng)
	normal(offsets, rng)
	p.draw = anyRow(uniform)
	p.transport = alongAxes(p.Dim, rng, func(k int, t float64) float64 { return (0.25+slopes[k])*t + offsets[k] })
}

// tensorised sends every column of the unit cube through the same wavy curve.
func tensorised(p *Problem, _ *rand.Rand) {
	p.draw = anyRow(uniform)
	p.transport = func(y, x []float64) {
		for k, t := range x {
			y[k] = t + 1/(6-math.Cos(6*math.Pi*t)) - 0.2
		}
	}
}

// logSumExp maps the unit cube by the gradient of a soft maximum of planes, plus a slight quadratic.
func logSumExp(p *Problem, rng *rand.Rand) {
	const planes, temperature, slope = 10, 0.3, 0.001
	centres, shifts := sample.NewMatrix(planes, p.Dim), make([]float64, planes)
	for i := range centres.Data {
		centres.Data[i] = 2*rng.Float64() - 1
	}
	normal(shifts, rng)
	floats.Scale(1/temperature, shifts)
	p.draw = anyRow(uniform)
	p.transport = func(y, x []float64) {
		floats.ScaleTo(y, slope, x)
		addSoftmax(y, x, centres, shifts, temperature)
	}
}

// skewed takes a normal to log-normals along oblique axes.
func skewed(p *Problem, rng *rand.Rand) {
	rates := make([]float64, p.Dim)
	uniform(rates, rng)
	p.draw = anyRow(normal)
	p.transport = alongAxes(p.Dim, rng, func(k int, t float64) float64 { return math.Exp((0.3 + 0.4*rates[k]) * t) })
}

// radial stretches a normal's outer shells, giving heavier tails.
func radial(p *Problem, _ *rand.Rand) {
	p.draw = anyRow(normal)
	p.transport = func(y, x []float64) { floats.ScaleTo(y, 0.2+floats.Dot(x, x)/float64(p.Dim), x) }
}

// clustered splits a normal into six separate clusters.
func clustered(p *Problem, rng *rand.Rand) {
	const (
		clusters    = 6
		radius      = 2.5 // about the distance of a centre from the origin
		slope       = 0.3 // of the map within a cluster
		temperature = 0.4
	)
	centres, shifts := normalMatrix(clusters, p.Dim, rng), make([]float64, clusters)
	floats.Scale(radius/math.Sqrt(float64(p.Dim)), centres.Data)
	p.draw = anyRow(normal)
	p.transport = func(y, x []float64) {
		floats.ScaleTo(y, slope, x)
		addSoftmax(y, x, centres, shifts, temperature)
	}
}

// nearAffine bends an affine map slightly.
func nearAffine(p *Problem, rng *rand.Rand) {
	slopes := make([]float64, p.Dim)
	uniform(slopes, rng)
	p.draw = anyRow(normal)
	p.transport = alongAxes(p.Dim, rng, func(k int, t float64) float64 { return (0.5+slopes[k])*t + 0.3*math.Tanh(2*t-1) })
}

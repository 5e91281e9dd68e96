package problem

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// randomBend returns one of several increasing curves that suit a standard normal: a skew, heavier tails, a step or a saturation.
func randomBend(rng *rand.Rand) func(t float64) float64 {
	strength := 0.5 + 0.5*rng.Float64()
	place := 0.5 * rng.NormFloat64()
	return []func(t float64) float64{
		func(t float64) float64 { return math.Expm1(0.6*strength*t) / (0.6 * strength) },
		func(t float64) float64 { return 0.6*t + 0.2*strength*t*t*t },
		func(t float64) float64 { return 0.4*t + strength*math.Tanh(4*(t-place)) },
		func(t float64) float64 { return 0.2*t + 1.5*strength*math.Tanh(t-place) },
	}[rng.IntN(4)]
}

// randomAxes returns orthonormal rows.
func randomAxes(count, dim int, rng *rand.Rand) sample.Matrix {
	return linalg.Orthonormalise(normalMatrix(min(count, dim), dim, rng))
}

// changeAlong returns the map that shifts every point, and sends its coordinate on each axis through a curve.
func changeAlong(axes sample.Matrix, curves []func(float64) float64, shift []float64) func(y, x []float64) {
	return func(y, x []float64) {
		floats.AddTo(y, x, shift)
		for k := range axes.Rows {
			t := floats.Dot(axes.Row(k), x)
			floats.AddScaled(y, curves[k](t)-t, axes.Row(k))
		}
	}
}

func randomBends(count int, rng *rand.Rand) (curves []func(float64) float64) {
	for range count {
		curves = append(curves, randomBend(rng))
	}
	return curves
}

// columnWise bends each column of a normal whose neighbouring columns are correlated.
func columnWise(p *Problem, rng *rand.Rand) {
	const correlation = 0.5
	curves := randomBends(p.Dim, rng)
	p.draw = anyRow(func(x []float64, rng *rand.Rand) {
		normal(x, rng)
		for k := 1; k < len(x); k++ {
			x[k] = correlation*x[k-1] + math.Sqrt(1-correlation*correlation)*x[k]
		}
	})
	p.transport = func(y, x []float64) {
		for k, t := range x {
			y[k] = curves[k](t)
		}
	}
}

// fewDirections bends a normal along three oblique directions.
func fewDirections(p *Problem, rng *rand.Rand) {
	const directions = 3
	p.draw = anyRow(normal)
	axes := randomAxes(directions, p.Dim, rng)
	curves := randomBends(directions, rng)
	p.transport = changeAlong(axes, curves, make([]float64, p.Dim))
}

// nearShift shifts a normal, and stretches it along one direction.
func nearShift(p *Problem, rng *rand.Rand) {
	slope := 1.2 + 0.3*rng.Float64()
	stretch := func(t float64) float64 { return slope * t }
	p.draw = anyRow(normal)
	axis := randomAxes(1, p.Dim, rng)
	shift := normalMatrix(1, p.Dim, rng).Data
	p.transport = changeAlong(axis, []func(float64) float64{stretch}, shift)
}

// factors is for wide data. A few hidden factors carry half of the variance, and the map bends along them.
func factors(p *Problem, rng *rand.Rand) {
	const count = 8
	axes := randomAxes(count, p.Dim, rng)
	spreads := make([]float64, axes.Rows)
	curves := randomBends(axes.Rows, rng)
	for k, bend := range curves {
		spreads[k] = math.Sqrt(float64(p.Dim)/count) * (0.5 + rng.Float64())
		spread := math.Hypot(1, spreads[k])
		curves[k] = func(t float64) float64 { return spread * bend(t/spread) }
	}
	p.draw = anyRow(func(x []float64, rng *rand.Rand) {
		normal(x, rng)
		for k, spread := range spreads {
			floats.AddScaled(x, spread*rng.NormFloat64(), axes.Row(k))
		}
	})
	p.transport = changeAlong(axes, curves, make([]float64, p.Dim))
}

package directions

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/lbfgs"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// A map that is Tₖ along direction k, and has the slope s off the directions, lowers J by Σ E(Tₖ(t) − s·t)²/(2s) against the
// straight map, on its training rows. So the best directions are those that maximise the projections' Wasserstein distances.
// They are found as independent components are: by L-BFGS over rotations, with a diagonal Hessian as its preconditioner.

// flat is a variance or a slope that counts as none, in working units.
const flat = 1e-9

// pursuit is the search on one pair of samples.
type pursuit struct {
	centred     [2]sample.Set
	covariances [2]sample.Matrix
	// noise is the sum of the reciprocals of the samples' sizes.
	noise, smoothing float64
}

func newPursuit(pair sample.Pair) *pursuit {
	const smoothingScale = 0.7
	p := &pursuit{noise: 1/pair.Source.EffectiveSize() + 1/pair.Target.EffectiveSize()}
	p.smoothing = smoothingScale * math.Pow(p.noise/2, 0.2)
	for side, s := range pair.Sides() {
		mean := s.Mean()
		p.centred[side] = s.At(s.Clone())
		p.covariances[side] = linalg.Covariance(s, mean)
		for i := range s.Rows {
			floats.Sub(p.centred[side].Row(i), mean)
		}
	}
	return p
}

// column is what the samples and the map T look like along one direction.
type column struct {
	// source and target are the variances, and product is E t·T(t).
	source, target, product float64
	// slope and flatness are the means of T′ and of its reciprocal.
	slope, flatness float64
	// gain is the mean squared distance of T from the frame's straight map.
	gain float64
}

// measured is a frame with J and its derivatives there. Those are in the angles by which each bent direction turns towards each later one.
type measured struct {
	frame
	columns             []column
	value               float64
	gradient, curvature []float64
}

func (p *pursuit) measure(f frame) measured {
	d := f.basis.Rows
	m := measured{frame: f, columns: make([]column, d)}
	pulled := [2]sample.Matrix{linalg.Mul(f.basis, p.covariances[0]), linalg.Mul(f.basis, p.covariances[1])}
	for k := range m.columns {
		source, target := floats.Dot(pulled[0].Row(k), f.basis.Row(k)), floats.Dot(pulled[1].Row(k), f.basis.Row(k))
		m.columns[k] = column{source: source, target: target, product: f.slope * source, slope: f.slope, flatness: 1 / f.slope}
	}

	// Row k of each of these holds the points along direction k, and then what bend leaves there.
	var along [2]sample.Matrix
	for side, s := range p.centred {
		along[side] = linalg.Transpose(linalg.Mul(s.Matrix, linalg.Transpose(f.basis.Slice(0, f.bent))))
	}
	parallel.For(f.bent, func(k int) { p.bend(&m.columns[k], along[0].Row(k), along[1].Row(k), f.slope) })
	pulls := linalg.Mul(along[0], p.centred[0].Matrix)
	floats.Add(pulls.Data, linalg.Mul(along[1], p.centred[1].Matrix).Data)
	pulls = linalg.Mul(pulls, linalg.Transpose(f.basis))

	for k, c := range m.columns[:f.bent] {
		m.value -= c.gain / (2 * f.slope)
		for l := k + 1; l < d; l++ {
			gradient := pulls.Row(k)[l]
			if l < f.bent {
				gradient -= pulls.Row(l)[k]
			}
			m.gradient = append(m.gradient, gradient)
			m.curvature = append(m.curvature, curvature(c, m.columns[l]))
		}
	}
	return m
}

// bend fits T along one direction, and fills in the column. It replaces each source t by its weight times T(t) − slope·t,
// and each target by the same for the inverse.
func (p *pursuit) bend(c *column, source, target []float64, slope float64) {
	const leastSlope = 1e-3 // of the straight map's; it keeps T invertible
	of := func(s sample.Set, values []float64) marginal.Distribution {
		return marginal.Of(s.At(sample.Matrix{Rows: len(values), Cols: 1, Data: values}), 0)
	}
	curve := marginal.Match(of(p.centred[0], source), of(p.centred[1], target), nil).Curve(p.smoothing)
	floats.AddScaled(curve.Y, leastSlope*slope, curve.X)

	c.product, c.slope, c.flatness = 0, 0, 0
	for i, w := range p.centred[0].Weights {
		t, piece := source[i], curve.Piece(source[i])
		local := max(curve.Slope(piece), flat)
		image := curve.Y[piece] + local*(t-curve.X[piece])
		change := image - slope*t
		c.product += w * t * image
		c.slope += w * local
		c.flatness += w / local
		c.gain += w * change * change
		source[i] = w * change
	}
	inverse := marginal.Curve{X: curve.Y, Y: curve.X}
	for j, w := range p.centred[1].Weights {
		target[j] = w * (inverse.At(target[j]) - target[j]/slope)
	}
}

// curvature is J's second derivative in the angle between two directions, if the source is independent along them.
func curvature(a, b column) float64 {
	const floor = 0.04 // where both maps are straight it vanishes
	half := func(a, b column) float64 { return a.slope*b.source + a.flatness*b.target - 2*b.product }
	return max(half(a, b)+half(b, a), 0) + floor*(a.product+b.product) + flat
}

// ascend turns a frame for at most the given number of steps, or until J falls by much less than its noise.
func (p *pursuit) ascend(ctx context.Context, f frame, steps int) measured {
	const (
		memory            = 8
		longestTurn       = 0.5  // in radians
		tries, shortening = 3, 3 // of the line search
		enough            = 0.03 // of J's noise
	)
	history := lbfgs.History{Memory: memory}
	at := p.measure(f)
	for step := 0; step < steps && len(at.gradient) > 0 && ctx.Err() == nil; step++ {
		angles := floats.ScaleTo(make([]float64, len(at.gradient)), -1, at.gradient)
		history.Begin(angles)
		floats.Div(angles, at.curvature)
		history.Finish(angles)

		length := min(1, longestTurn/floats.Norm(angles, math.Inf(1)))
		if !(length > 0) {
			break
		}
		next := p.measure(at.turned(length, angles))
		for try := 1; try < tries && !(next.value < at.value); try++ {
			length /= shortening
			next = p.measure(at.turned(length, angles))
		}
		if !(next.value < at.value) {
			break
		}
		history.Push(length, angles, at.gradient, next.gradient)
		fall := at.value - next.value
		at = next
		if fall < enough*p.noise {
			break
		}
	}
	return at
}

// turned returns the frame after a rotation by about length times the angles.
func (f frame) turned(length float64, angles []float64) frame {
	basis := f.basis.Clone()
	for k := range f.bent {
		for l := k + 1; l < basis.Rows; l++ {
			angle := length * angles[0]
			floats.AddScaled(basis.Row(k), angle, f.basis.Row(l))
			floats.AddScaled(basis.Row(l), -angle, f.basis.Row(k))
			angles = angles[1:]
		}
	}
	f.basis = linalg.Orthonormalise(basis)
	return f
}

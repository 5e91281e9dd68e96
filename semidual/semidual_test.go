package semidual

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// separable sums a function of one number over the coordinates.
type separable struct {
	dim   int
	curve func(t float64) (value, slope float64)
}

func (s separable) Dim() int { return s.dim }

func (s separable) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	clear(value)
	for i, t := range x.Data {
		v, slope := s.curve(t)
		value[i/s.dim] += v
		gradient.Data[i] = slope
	}
}

// midpoints stands in for the uniform distribution on [lo, lo+1].
func midpoints(lo float64) sample.Matrix {
	const n = 2000
	x := sample.NewMatrix(n, 1)
	for i := range x.Data {
		x.Data[i] = lo + (float64(i)+0.5)/float64(n)
	}
	return x
}

// measure returns J and the error e of a γ-strongly convex f, where the optimal map takes x to y.
func measure(t *testing.T, f potential.Potential, gamma float64, x, y sample.Matrix) (score Score, e float64) {
	c := Criterion{Source: sample.Uniform(x), Target: sample.Uniform(y), Gaussian: Scaling(x.Cols, 1), Gap: 1e-12}
	_, images := Eval(f, x)
	return Must(c.ScoreAsIs(t.Context(), f, gamma, sample.Matrix{})), problem.Error(images, y)
}

func TestTheRatioOfCurvaturesIsSharp(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		const m, gamma, n = 3.0, 0.5, 2000
		alpha := gamma / 2 * (math.Sqrt(1+4*(m-gamma)/(3*gamma)) - 1)
		h := Scaling(1, gamma)
		h.To[0] = alpha
		jg, eg := measure(t, Scaling(1, m), gamma, midpoints(0), sample.NewMatrix(n, 1))
		jh, eh := measure(t, h, gamma, midpoints(0), sample.NewMatrix(n, 1))
		Close(t, "J(g), J(h), e(g), e(h)", []float64{jg.J, jh.J, eg, eh}, []float64{m / 6, m / 6, m * m / 3, m * gamma / 3}, 1e-6)
	})
}

func TestSmoothnessIsNeeded(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		kinked := func(lambda float64) separable {
			return separable{1, func(t float64) (float64, float64) {
				t -= lambda
				return math.Abs(t) + t*t/2, math.Copysign(1, t) + t
			}}
		}
		x := midpoints(-0.5)
		_, y := Eval(kinked(0), x)
		for _, lambda := range []float64{0, 0.1, 0.5} {
			score, e := measure(t, kinked(lambda), 1, x, y)
			Close(t, "J, e", []float64{score.J, e}, []float64{1.0/3 + 1.5*lambda*lambda, 4*lambda + 5*lambda*lambda}, 1e-6)
		}
	})
}

func TestExcessBoundsTheError(t *testing.T) {
	for seed := range 40 {
		rng, d := Rand(seed), 1+seed%5
		// γt²/2 + (M−γ)·log cosh(t − shift) is γ-strongly convex and M-smooth.
		random := func() (f separable, gamma, m float64) {
			gamma = 0.2 + rng.Float64()
			m = gamma + 3*rng.Float64()
			shift := rng.NormFloat64()
			return separable{d, func(t float64) (float64, float64) {
				return gamma*t*t/2 + (m-gamma)*math.Log(math.Cosh(t-shift)), gamma*t + (m-gamma)*math.Tanh(t-shift)
			}}, gamma, m
		}
		optimal, optimalGamma, _ := random()
		f, gamma, m := random()
		x := Normal(rng, 200, d)
		_, y := Eval(optimal, x)
		least, _ := measure(t, optimal, optimalGamma, x, y)
		score, e := measure(t, f, gamma, x, y)
		excess := score.J - least.J
		if excess < e/(2*m)-1e-9 || excess > e/(2*gamma)+1e-9 {
			t.Errorf("seed %d: the excess %g is outside [%g, %g]", seed, excess, e/(2*m), e/(2*gamma))
		}
		origin, lipschitz := sample.NewMatrix(x.Rows, d), 0.0
		for i := range x.Rows {
			lipschitz = max(lipschitz, problem.Error(score.Preimages.Slice(i, i+1), origin.Slice(0, 1)))
		}
		if bound := 2 * math.Sqrt(e*(lipschitz+problem.Error(x, origin))/2); excess > bound {
			t.Errorf("seed %d: the excess %g is over the Lipschitz bound %g", seed, excess, bound)
		}
		if lower := (problem.Error(x, origin)+problem.Error(y, origin))/2 - score.J; lower > problem.Error(x, y)/2+1e-9 {
			t.Errorf("seed %d: the lower bound %g is over W₂²/2 = %g", seed, lower, problem.Error(x, y)/2)
		}
	}
}

func TestPairedVarianceMatchesRepeatedDraws(t *testing.T) {
	var gaps, variances []float64
	for seed := range 1500 {
		rng := Rand(seed)
		c := Criterion{Source: Weighted(rng, Normal(rng, 60, 2)), Target: Weighted(rng, Normal(rng, 40, 2)), Gaussian: Scaling(2, 1)}
		a, b := Must(c.Score(t.Context(), Scaling(2, 1.3), sample.Matrix{})), Must(c.Score(t.Context(), Scaling(2, 1.1), sample.Matrix{}))
		gaps, variances = append(gaps, a.J-b.J), append(variances, math.Pow(Difference(c.Pair, a, b).Stderr, 2))
	}
	Close(t, "the ratio of stated to actual variance", []float64{stat.Mean(variances, nil) / stat.Variance(gaps, nil)}, []float64{1}, 0.1)
}

func TestAMapThatNeedsNoRegulariserIsNotChargedForOne(t *testing.T) {
	bent := func(sharpness float64) separable {
		return separable{1, func(t float64) (float64, float64) {
			return t*t/2 + sharpness*(math.Cosh(t)-t*t/2), t + sharpness*(math.Sinh(t)-t)
		}}
	}
	x := Affine(midpoints(-0.5), 4, 0)
	_, y := Eval(bent(0.5), x)
	c := Criterion{Source: sample.Uniform(x), Target: sample.Uniform(y), Gaussian: Scaling(1, 1)}
	exact, _ := measure(t, bent(0.5), 1, x, y)
	truth, blunt := Must(c.Score(t.Context(), bent(0.5), sample.Matrix{})), Must(c.Score(t.Context(), bent(0.3), sample.Matrix{}))
	Close(t, "the true potential's score", []float64{truth.J}, []float64{exact.J}, 1e-4)
	if blunt.J < truth.J+1e-3 {
		t.Errorf("a blunter map scores %v, and the true one %v", blunt.J, truth.J)
	}
}

package gaussian

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

func TestMatchesMeanAndCovarianceAtEveryColumnScale(t *testing.T) {
	const d = 6
	rng, scales := Rand(1), []float64{1e-3, 1, 100, 5, 0.1, 30}
	draw := func(n int) sample.Set {
		m := Affine(linalg.Mul(Normal(rng, n, d), Normal(rng, d, d)), 1, rng.NormFloat64())
		for i := range n {
			floats.Mul(m.Row(i), scales)
		}
		return sample.Uniform(m)
	}
	source, target := draw(300), draw(300)
	q := Must(Fit(source, target))
	_, images := Eval(q, source.Matrix)
	moments := func(m sample.Matrix) []float64 {
		m = m.Clone()
		for i := range m.Rows {
			floats.Div(m.Row(i), scales)
		}
		var covariance mat.SymDense
		stat.CovarianceMatrix(&covariance, linalg.Dense(m), nil)
		return append(linalg.FromDense(&covariance).Data, sample.Uniform(m).Mean()...)
	}
	Close(t, "moments", moments(images), moments(target.Matrix), 1e-9)
	// Only one positive definite matrix matches the covariances.
	if !linalg.Cholesky(q.A.Matrix(d).Clone().Data, d) {
		t.Error("the map is not positive definite")
	}
}

func TestSingularCovariancesGiveSensibleMaps(t *testing.T) {
	plain := func(sample.Matrix) {}
	for name, c := range map[string]struct {
		n, d  int
		spoil func(sample.Matrix)
	}{
		"as many rows as columns": {129, 128, plain},
		"far more columns":        {60, 1500, plain},
		"constant and copied columns": {200, 4, func(m sample.Matrix) {
			for i := range m.Rows {
				m.Row(i)[0], m.Row(i)[1] = 3, m.Row(i)[2]
			}
		}},
	} {
		rng := Rand(2)
		draw := func() sample.Matrix {
			m := Normal(rng, c.n, c.d)
			c.spoil(m)
			return m
		}
		q, fresh := Must(Fit(sample.Uniform(draw()), sample.Uniform(Affine(draw(), 2, 1)))), draw()
		_, images := Eval(q, fresh)
		if uvp := problem.UVP(images, Affine(fresh, 2, 1)); !(uvp < 25) {
			t.Errorf("%s: the error is %.1f%%", name, uvp)
		}
		_, back := Eval(q.Conjugate(), images)
		Close(t, name+": inverse", back.Data, fresh.Data, 1e-6)
	}
}

func TestAFlatSourceDoesNotAmplifyNoise(t *testing.T) {
	rng := Rand(4)
	x, y := Normal(rng, 500, 4), linalg.Mul(Normal(rng, 500, 4), Normal(rng, 4, 4))
	for i := range x.Rows {
		x.Row(i)[1], x.Row(i)[3] = x.Row(i)[0], x.Row(i)[2]-x.Row(i)[0]
	}
	q, noisy := Must(Fit(sample.Uniform(x), sample.Uniform(y))), Affine(Normal(rng, 500, 4), 0.01, 0)
	floats.Add(noisy.Data, x.Data)
	_, images := Eval(q, x)
	_, shaken := Eval(q, noisy)
	_, back := Eval(q.Conjugate(), shaken)
	Close(t, "images of noisy points", shaken.Data, images.Data, 0.3)
	Close(t, "inverse", back.Data, noisy.Data, 1e-6)
}

func TestIsotropicMatchesTotalVariance(t *testing.T) {
	x := Normal(Rand(3), 50, 3)
	_, images := Eval(Isotropic(sample.Uniform(x), sample.Uniform(Affine(x, math.Pi, -2))), x)
	Close(t, "images", images.Data, Affine(x, math.Pi, -2).Data, 1e-12)
}

package linalg_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
)

func TestAgainstGonum(t *testing.T) {
	for seed, shape := range [][2]int{{5, 1}, {40, 7}, {90, 25}, {70_000, 9}, {400, 110}} {
		rng, d := Rand(seed), shape[1]
		s := Weighted(rng, Normal(rng, shape[0], d))
		var want mat.SymDense
		stat.CovarianceMatrix(&want, linalg.Dense(s.Matrix), Affine(linalg.FromDense(mat.NewVecDense(s.Rows, s.Weights)), 1e15, 0).Data)
		covariance := linalg.Covariance(s, s.Mean())
		Close(t, "covariance", covariance.Data, linalg.FromDense(&want).Data, 1e-11)

		b := Normal(rng, d, 3)
		r, solved := linalg.Factor(covariance, b, 1e-12)
		Close(t, "RᵀR", linalg.Gram(r).Data, covariance.Data, 1e-12)
		Close(t, "Rᵀ times the solution", linalg.Cross(r, solved).Data, b.Data, 1e-12)

		for _, spread := range []float64{1, 1e6} {
			m := linalg.ScaleRows(Normal(rng, d, d), func(i int) float64 { return math.Pow(spread, float64(i)/float64(d)) })
			var svd mat.SVD
			var u, v mat.Dense
			svd.Factorize(linalg.Dense(m), mat.SVDThin)
			svd.UTo(&u)
			svd.VTo(&v)
			Close(t, "polar factor", Must(linalg.Polar(m)).Data, linalg.Mul(linalg.FromDense(&u), linalg.FromDense(v.T())).Data, 1e-8)
		}
	}
}

package softmax

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

func randomPoints(rng *rand.Rand, n, d int) sample.Matrix {
	m := sample.NewMatrix(n, d)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

// plainSoftmax is the reference: one row's weights and log-sum-exp, with no tiles and no skipping.
func plainSoftmax(x []float64, y sample.Matrix, bias []float64, scale float64) ([]float64, float64) {
	weights := make([]float64, y.Rows)
	for j := range weights {
		weights[j] = scale*floats.Dot(x, y.Row(j)) + bias[j]
	}
	logSum := floats.LogSumExp(weights)
	for j, logit := range weights {
		weights[j] = math.Exp(logit - logSum)
	}
	return weights, logSum
}

func TestReductionsMatchPlainSoftmax(t *testing.T) {
	kernel.EachPath(func(name string) {
		t.Run(name+"/float32", func(t *testing.T) { testReductions[float32](t, 1e-3) })
		t.Run(name+"/float64", func(t *testing.T) { testReductions[float64](t, 1e-11) })
	})
}

func testReductions[T kernel.Float](t *testing.T, tolerance float64) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 30 {
		if testing.Short() && trial == 8 {
			return
		}
		n, m, d := 1+rng.IntN(150), 1+rng.IntN([]int{20, 2500}[trial%2]), []int{1, 2, 4, 7, 70}[trial/2%5]
		scale := []float64{0.3, 4, 40}[trial%3]
		x, y := sample.Uniform(randomPoints(rng, n, d)), randomPoints(rng, m, d)
		if order := SupportOrder(y); order != nil && trial%4 < 3 {
			x, y = x.Subset(SourceOrder(x.Matrix)), y.Take(order)
		}
		support, rows := NewSupport[T](y), rng.Perm(n)
		if trial%2 == 1 {
			t.Cleanup(support.Remember(t.Context(), x.Matrix))
		}
		coupling := NewCoupling(x, support, scale, tolerance/10)
		// Later rounds start from the last one's row sums, with the biases moved a little, some way, and far.
		for _, spread := range []float64{1, 0.1, 4, 300} {
			bias := randomPoints(rng, 1, m).Data
			floats.Scale(spread, bias)
			for j := 0; trial%7 > 1 && j < m; j++ { // as in a transport plan, where most pairs can be skipped
				bias[j] -= scale * floats.Dot(y.Row(j), y.Row(j)) / 2
			}
			got := Moments{make([]float64, n), sample.NewMatrix(n, d), sample.NewMatrix(n, d*d)}
			support.Moments(x.Matrix, rows, scale, support.Bias(bias), got)
			want := Moments{make([]float64, n), sample.NewMatrix(n, d), sample.NewMatrix(n, d*d)}
			mass, wantMass, centred := make([]float64, m), make([]float64, m), make([]float64, d)
			squares, wantSquares := make([]float64, m), make([]float64, m)
			logSum := coupling.Marginal(t.Context(), bias, mass, squares)
			for i := range n {
				var weights []float64
				weights, want.LogSum[i] = plainSoftmax(x.Row(i), y, bias, scale)
				floats.AddScaled(wantMass, x.Weights[i], weights)
				for j, w := range weights {
					wantSquares[j] += x.Weights[i] * w * w
					floats.AddScaled(want.Mean.Row(i), w, y.Row(j))
				}
				for j, w := range weights {
					floats.SubTo(centred, y.Row(j), want.Mean.Row(i))
					for a, v := range centred {
						floats.AddScaled(want.Covariance.Row(i)[a*d:(a+1)*d], w*v, centred)
					}
				}
			}
			for what, pair := range map[string][2][]float64{
				"log-sum-exp": {got.LogSum, want.LogSum}, "mean": {got.Mean.Data, want.Mean.Data},
				"covariance": {got.Covariance.Data, want.Covariance.Data}, "marginal": {mass, wantMass},
				"sum of squares": {squares, wantSquares}, "mean log-sum-exp": {{logSum}, {floats.Dot(x.Weights, want.LogSum)}},
			} {
				if !floats.EqualApprox(pair[0], pair[1], tolerance) {
					t.Errorf("n=%d m=%d d=%d scale=%v: the %s differs by %g", n, m, d, scale, what, floats.Distance(pair[0], pair[1], math.Inf(1)))
				}
			}
		}
	}
}

func BenchmarkMarginal(b *testing.B) {
	for _, size := range [][2]int{{1024, 8}, {4096, 8}, {4096, 64}, {30000, 16}} {
		n, d := size[0], size[1]
		b.Run(fmt.Sprintf("n=%d/d=%d", n, d), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			coupling := NewCoupling(sample.Uniform(randomPoints(rng, n, d)), NewSupport[float32](randomPoints(rng, n, d)), 1, 1e-4)
			bias, mass := make([]float64, n), make([]float64, n)
			for b.Loop() {
				coupling.Marginal(b.Context(), bias, mass, nil)
			}
			b.ReportMetric(float64(n*n*b.N)/float64(b.Elapsed().Nanoseconds()), "Gpairs/s")
			b.ReportMetric(float64(2*d*n*n*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}

package brenier_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

// These tests are of what sampling noise must not do to a selection.

var quickStack = []string{"gaussian", "shift", "identity", "sinkhorn", "stack"}

func TestClustersAreNotTornToMatchTheirCounts(t *testing.T) {
	for seed, m := range []problem.Mixture{
		{Dim: 2, Change: problem.Unchanged}, {Dim: 2, Change: problem.Shifted}, {Dim: 2, Change: problem.Reshaped},
		{Dim: 6, Change: problem.Unchanged}, {Dim: 6, Change: problem.Shifted}, {Dim: 6, Change: problem.Reshaped},
		{Dim: 3, Change: problem.Shifted, EqualCounts: true},
	} {
		m.Clusters, m.Separation = 5, 10
		rng := Rand(seed)
		p := m.New(rng)
		x, y, fresh := p.Source(700, rng), p.Target(700, rng), p.Source(2000, rng)
		errorOf := func(candidates ...string) float64 {
			return problem.Error(apply(t, fit(t, x, y, brenier.Options{Candidates: candidates}), fresh), p.Map(fresh))
		}
		if ratio := errorOf(quickStack...) / min(errorOf("shift"), errorOf("gaussian:covariance=full")); ratio > 1.15 {
			t.Errorf("%+v: the error is %.2f times the better affine map's", m, ratio)
		}
	}
}

func TestATrueShiftIsSeldomSaidToBeBeaten(t *testing.T) {
	const draws = 60
	claims := 0
	for seed := range draws {
		rng := Rand(seed)
		v := fit(t, Normal(rng, 300, 3), Affine(Normal(rng, 300, 3), 1, 1), brenier.Options{Candidates: quickStack}).Leaderboard.Verdict
		if beats := func(gain brenier.Estimate) bool { return gain.Value > 1.96*gain.Stderr }; beats(*v.GainOverShift) ||
			beats(v.GainOverIsotropic) {
			claims++
		}
	}
	if claims > draws/10 {
		t.Errorf("a gain was claimed %d times in %d", claims, draws)
	}
}

// design gives a sample weights or groups. effects has a row for each group, and is the same for both samples.
type design func(s *brenier.Sample, effects brenier.Matrix, rng *rand.Rand)

func plainRows(*brenier.Sample, brenier.Matrix, *rand.Rand) {}

func skewedWeights(s *brenier.Sample, _ brenier.Matrix, rng *rand.Rand) {
	for range s.Points.Rows {
		s.Weights = append(s.Weights, math.Exp(1.5*rng.NormFloat64()))
	}
}

func sharedGroups(s *brenier.Sample, effects brenier.Matrix, _ *rand.Rand) {
	for i := range s.Points.Rows {
		floats.AddScaled(s.Points.Row(i), 0.5, effects.Row(i%effects.Rows))
		s.Groups = append(s.Groups, fmt.Sprint(i%effects.Rows))
	}
}

func ownGroups(s *brenier.Sample, effects brenier.Matrix, rng *rand.Rand) {
	sharedGroups(s, Normal(rng, effects.Rows, effects.Cols), rng)
}

// Over repeated draws of all the rows, a gap's interval should cover the gap's mean.
func TestIntervalsCover(t *testing.T) {
	const draws, rows, dim, groups = 500, 400, 3, 12
	p := Must(problem.New("clustered", dim, Rand(1)))
	fixed := [2]brenier.Sample{{Points: p.Source(300, Rand(2))}, {Points: p.Target(300, Rand(3))}}
	for _, c := range []struct {
		name        string
		design      design
		testSamples bool
	}{
		{"test samples", plainRows, true},
		{"cross-validation", plainRows, false},
		{"skewed weights", skewedWeights, false},
		{"groups in both samples", sharedGroups, false},
		{"groups of their own", ownGroups, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var gaps, stderrs []float64
			for seed := range draws {
				rng := Rand(100 + seed)
				samples := [2]brenier.Sample{{Points: p.Source(rows, rng)}, {Points: p.Target(rows, rng)}}
				effects := Normal(rng, groups, dim)
				c.design(&samples[0], effects, rng)
				c.design(&samples[1], effects, rng)
				options := brenier.Options{Candidates: []string{"gaussian:covariance=isotropic", "sinkhorn:eps=0.2"}}
				if c.testSamples {
					options.TestSource, options.TestTarget = new(samples[0]), new(samples[1])
					samples = fixed
				}
				board := Must(brenier.Fit(t.Context(), samples[0], samples[1], options)).Leaderboard
				a, b := candidate(t, board, "gaussian-isotropic"), candidate(t, board, "sinkhorn-eps0.2")
				gaps, stderrs = append(gaps, *a.Gap-*b.Gap), append(stderrs, *a.Stderr+*b.Stderr)
			}
			covered, mean := 0.0, stat.Mean(gaps, nil)
			for i, gap := range gaps {
				if math.Abs(gap-mean) <= 1.96*stderrs[i] {
					covered += 1.0 / draws
				}
			}
			t.Logf("%.3f", covered)
			if covered < 0.93 || covered > 0.985 {
				t.Errorf("the coverage is %.3f", covered)
			}
		})
	}
}

func TestSkewedWeightsDoNotRewardOverfitting(t *testing.T) {
	var ours, plain float64
	for seed := range 20 {
		rng := Rand(seed)
		x, y, fresh := brenier.Sample{Points: Normal(rng, 200, 2)}, brenier.Sample{Points: Normal(rng, 200, 2)}, Normal(rng, 500, 2)
		skewedWeights(&x, brenier.Matrix{}, rng)
		skewedWeights(&y, brenier.Matrix{}, rng)
		errorOf := func(candidates ...string) float64 {
			model := Must(brenier.Fit(t.Context(), x, y, brenier.Options{Candidates: candidates}))
			return problem.UVP(apply(t, model, fresh), fresh)
		}
		ours += errorOf(quickStack...)
		plain += errorOf("gaussian:covariance=full")
	}
	if ours > plain {
		t.Errorf("the error is %.2f times the Gaussian map's", ours/plain)
	}
}

func TestAGroupOfOneRowHardlyMovesTheDistance(t *testing.T) {
	rng := Rand(1)
	x, y := brenier.Sample{Points: Normal(rng, 601, 2)}, brenier.Sample{Points: Affine(Normal(rng, 601, 2), 2, 2)}
	var distances []float64
	for _, last := range []string{"0", "alone"} {
		x.Groups = nil
		for i := range 600 {
			x.Groups = append(x.Groups, fmt.Sprint(i%3))
		}
		x.Groups = append(x.Groups, last)
		y.Groups = x.Groups
		distances = append(
			distances,
			Must(brenier.Fit(t.Context(), x, y, brenier.Options{Candidates: quick})).Leaderboard.Verdict.W2Squared.Value,
		)
	}
	Close(t, "W2²", distances[1:], distances[:1], 0.01)
}

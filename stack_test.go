package brenier_test

import (
	"math"
	"testing"
	"time"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

func TestTheDefaultBeatsSinkhornAtItsBest(t *testing.T) {
	for _, name := range []string{"clustered", "skewed"} {
		x, y, fresh, truth := known(name, 1000, 6, 11)
		best := math.Inf(1)
		all := brenier.Options{Candidates: quick, TestSource: &brenier.Sample{Points: fresh}, TestTarget: &brenier.Sample{Points: truth}}
		for _, e := range candidateErrors(t, fit(t, x, y, all), fresh, truth) {
			best = min(best, e)
		}
		if ours := problem.Error(apply(t, fit(t, x, y, brenier.Options{}), fresh), truth); ours > 0.7*best {
			t.Errorf("%s: the error is %.2f times the oracle's", name, ours/best)
		}
	}
}

func TestAStackNamedAloneIsTheOnlyCompetitor(t *testing.T) {
	x, y, _, _ := known("clustered", 200, 2, 1)
	board := fit(t, x, y, brenier.Options{Candidates: []string{"stack"}, Folds: 1}).Leaderboard
	if len(board.Candidates) != 1 || len(board.Candidates[0].Params) < 2 {
		t.Errorf("%+v", board.Candidates)
	}
}

func TestASpentBudgetStillGivesAMap(t *testing.T) {
	x, y := blobs()
	for _, candidates := range [][]string{nil, {"sinkhorn"}} {
		model := fit(t, x, y, brenier.Options{Candidates: candidates, Budget: time.Nanosecond})
		if uvp := problem.UVP(apply(t, model, x), Affine(x, 1, 1)); uvp > 10 {
			t.Errorf("%s has the error %.1f%%", model.ID, uvp)
		}
	}
}

func TestTheVerdict(t *testing.T) {
	rng := Rand(1)
	x, y := Affine(Normal(rng, 3000, 2), 1, 1e5), Affine(Normal(rng, 3000, 2), 2, 1e5+1)
	v := fit(t, x, y, brenier.Options{Candidates: quick, Curvature: &brenier.Curvature{Least: 1, Greatest: 3}}).Leaderboard.Verdict
	// Each of the two coordinates moves by 1 in mean and by 1 in deviation.
	if math.Abs(v.W2Squared.Value-4) > 3*v.W2Squared.Stderr || v.W2Squared.Stderr > 0.2 || v.Distance > v.NoiseFloor || v.Bound.Factor != 3 ||
		v.Bound.Additive <= 0 {
		t.Errorf("an affine problem: %+v", v)
	}
	x, y, _, _ = known("clustered", 3000, 2, 1)
	poor := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian:covariance=isotropic"}}).Leaderboard.Verdict
	good := fit(t, x, y, brenier.Options{Candidates: quick}).Leaderboard.Verdict
	if poor.Distance < poor.NoiseFloor || good.GainOverIsotropic.Value < 3*good.GainOverIsotropic.Stderr ||
		math.Abs(poor.GainOverIsotropic.Value) > 1e-5 {
		t.Errorf("clusters: %+v and %+v", poor, good)
	}
}

package brenier_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

func TestTheDefaultBeatsSinkhornAtItsBest(t *testing.T) {
	for _, name := range []string{"clustered", "skewed"} {
		x, y, fresh, truth := known(name, 1000, 6, 11)
		folder, best := t.TempDir(), math.Inf(1)
		all := brenier.Options{Candidates: quick, Workdir: folder, TestSource: &brenier.Sample{Points: fresh}, TestTarget: &brenier.Sample{Points: truth}}
		for _, c := range fit(t, x, y, all).Leaderboard.Candidates {
			best = min(best, problem.Error(apply(t, Must(brenier.Load(filepath.Join(folder, c.ID+".safetensors"))), fresh), truth))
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

func TestTheRaceDropsOnlyDerivedCandidates(t *testing.T) {
	x, y, _, _ := known("clustered", 8200, 2, 1)
	board := fit(t, x, y, brenier.Options{Candidates: []string{"sinkhorn", "sinkhorn:eps=50"}}).Leaderboard
	dropped := slices.ContainsFunc(board.Candidates, func(c brenier.Candidate) bool {
		return c.Status == brenier.Skipped && strings.Contains(c.Reason, "behind")
	})
	if pinned := candidate(t, board, "sinkhorn-eps50"); !dropped || pinned.Status != brenier.OK {
		t.Errorf("%+v", board.Candidates)
	}
}

func TestASpentBudgetStillGivesAMap(t *testing.T) {
	x, y := blobs()
	for _, candidates := range [][]string{nil, {"sinkhorn"}} {
		model := fit(t, x, y, brenier.Options{Candidates: candidates, Budget: time.Nanosecond})
		if uvp := problem.UVP(apply(t, model, x), Affine(x, 1, 1)); model.Family != "gaussian" || uvp > 10 {
			t.Errorf("%s has the error %.1f%%", model.ID, uvp)
		}
	}
}

// Over repeated draws of all the rows, a gap's interval should cover the gap's mean.
func TestIntervalsCover(t *testing.T) {
	p := Must(problem.New("clustered", 3, Rand(1)))
	rng := Rand(2)
	x, y := p.Source(300, rng), p.Target(300, rng)
	for name, vary := range map[string]func() (brenier.Matrix, brenier.Matrix, brenier.Options){
		"test samples": func() (brenier.Matrix, brenier.Matrix, brenier.Options) {
			return x, y, brenier.Options{TestSource: &brenier.Sample{Points: p.Source(300, rng)}, TestTarget: &brenier.Sample{Points: p.Target(300, rng)}}
		},
		"cross-validation": func() (brenier.Matrix, brenier.Matrix, brenier.Options) {
			return p.Source(400, rng), p.Target(400, rng), brenier.Options{Folds: 4}
		},
	} {
		var gaps, stderrs []float64
		for range 400 {
			x, y, options := vary()
			options.Candidates = []string{"gaussian:covariance=isotropic", "sinkhorn:eps=0.2"}
			board := fit(t, x, y, options).Leaderboard
			a, b := candidate(t, board, "gaussian-isotropic"), candidate(t, board, "sinkhorn-eps0.2")
			gaps, stderrs = append(gaps, *a.Gap-*b.Gap), append(stderrs, *a.Stderr+*b.Stderr)
		}
		covered, mean := 0.0, stat.Mean(gaps, nil)
		for i, gap := range gaps {
			if math.Abs(gap-mean) <= 1.96*stderrs[i] {
				covered += 1 / float64(len(gaps))
			}
		}
		t.Logf("%s: %.3f", name, covered)
		Close(t, name+": coverage", []float64{covered}, []float64{0.95}, 0.035)
	}
}

func TestTheVerdict(t *testing.T) {
	rng := Rand(1)
	x, y := Affine(Normal(rng, 3000, 2), 1, 1e5), Affine(Normal(rng, 3000, 2), 2, 1e5+1)
	v := fit(t, x, y, brenier.Options{Candidates: quick, Curvature: &brenier.Curvature{Least: 1, Greatest: 3}}).Leaderboard.Verdict
	// Each of the two coordinates moves by 1 in mean and by 1 in deviation.
	if math.Abs(v.W2Squared.Value-4) > 3*v.W2Squared.Stderr || v.W2Squared.Stderr > 0.2 || v.Distance > v.NoiseFloor || v.Bound.Factor != 3 || v.Bound.Additive <= 0 {
		t.Errorf("an affine problem: %+v", v)
	}
	x, y, _, _ = known("clustered", 3000, 2, 1)
	poor := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian:covariance=isotropic"}}).Leaderboard.Verdict
	good := fit(t, x, y, brenier.Options{Candidates: quick}).Leaderboard.Verdict
	if poor.Distance < poor.NoiseFloor || good.GainOverIsotropic.Value < 3*good.GainOverIsotropic.Stderr || math.Abs(poor.GainOverIsotropic.Value) > 1e-5 {
		t.Errorf("clusters: %+v and %+v", poor, good)
	}
}

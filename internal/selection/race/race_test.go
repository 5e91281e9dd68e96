package race_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stagetest"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/problem"
)

func clustered(rows, dim int) *split.Folds {
	rng := Rand(2)
	p := Must(problem.New("clustered", dim, rng))
	return Must(split.Run(stagetest.Problem(p.Source(rows, rng), p.Target(rows, rng)), split.Settings{}))
}

func TestADerivedLadderGrowsPastItsBestRung(t *testing.T) {
	folds := clustered(1500, 1)
	for _, spec := range []string{"sinkhorn", "sinkhorn:points=800"} {
		entered := stagetest.Candidates(folds, nil, spec)
		results := Must(race.Run(t.Context(), folds, entered, race.Settings{})).Results
		if best := race.Best(results, race.Any); len(results) <= len(entered) || best == results[0] || best == results[len(results)-1] {
			t.Errorf("%s: %s is the best of %d rungs, of which %d were entered", spec, best.ID, len(results), len(entered))
		}
	}
}

func TestOnlyDerivedCandidatesAreDropped(t *testing.T) {
	folds := clustered(8200, 2)
	entered := stagetest.Candidates(folds, nil, "sinkhorn:eps=50", "sinkhorn")
	standings := Must(race.Run(t.Context(), folds, entered, race.Settings{}))
	dropped := slices.ContainsFunc(standings.Results, func(r *race.Result) bool { return strings.Contains(r.Reason, "behind") })
	if pinned := standings.Find(entered[0]); !dropped || !pinned.OK() {
		t.Errorf("some were dropped: %v; the pinned one is %s", dropped, pinned.Status)
	}
}

func TestOnlyInstantCandidatesOutliveTheDeadline(t *testing.T) {
	folds := clustered(200, 2)
	entered := stagetest.Candidates(folds, nil, "gaussian:covariance=full", "sinkhorn:eps=1")
	standings := Must(race.Run(t.Context(), folds, entered, race.Settings{Deadline: policy.Deadline{Time: time.Now()}}))
	if instant, late := standings.Find(
		entered[0],
	), standings.Find(
		entered[1],
	); !instant.OK() || !late.OutOfTime ||
		late.Status != leaderboard.Skipped {
		t.Errorf("got %s and %s", instant.Status, late.Status)
	}
}

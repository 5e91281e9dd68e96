package brenier_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

func TestThePapersOneDimensionalExample(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		model := fit(t, readCSV("testdata/paper1d/source_train.csv"), readCSV("testdata/paper1d/target_train.csv"), brenier.Options{
			Candidates: []string{"sinkhorn:eps=0.5,0.1,0.05,0.01,0.005"}, Delta: 1e-3, Tolerance: 1e-5,
			TestSource: &brenier.Sample{Points: readCSV("testdata/paper1d/source_test.csv")},
			TestTarget: &brenier.Sample{Points: readCSV("testdata/paper1d/target_test.csv")},
		})
		for eps, want := range map[float64]float64{0.5: 0.5877463, 0.1: 0.3470542, 0.05: 0.3279798, 0.01: 0.3187528, 0.005: 0.3181646} {
			id := fmt.Sprint("sinkhorn-eps", eps)
			Close(t, id, []float64{*candidate(t, model.Leaderboard, id).Score}, []float64{want}, 1e-5)
		}
		if model.ID != "sinkhorn-eps0.005" || model.Leaderboard.Refitted {
			t.Errorf("selected %s, refitted=%v", model.ID, model.Leaderboard.Refitted)
		}
	})
}

func TestUnitsAndOriginDoNotMatter(t *testing.T) {
	x, y, fresh, _ := known("clustered", 300, 3, 1)
	reference := fit(t, x, y, brenier.Options{Candidates: quick})
	want := apply(t, reference, fresh)
	for _, c := range [][4]float64{{1e-4, 0, 1, 0}, {1, 0, 1e-4, 0}, {1e3, 0, 1e-4, 0}, {1, 0, 1e3, 0}, {1, 1e6, 1, 0}, {1, -1e6, 1, 1e6}} {
		model := fit(t, Affine(x, c[0], c[1]), Affine(y, c[2], c[3]), brenier.Options{Candidates: quick})
		got := Affine(apply(t, model, Affine(fresh, c[0], c[1])), 1/c[2], -c[3]/c[2])
		Close(t, fmt.Sprint("the map under ", c), got.Data, want.Data, 1e-3)
	}
}

func TestSelectionIsNearlyTheBestCandidate(t *testing.T) {
	logSum, runs := 0.0, 0.0
	for _, name := range problem.Names() {
		if name == "near-shift" {
			continue // beside so small an error any other is large, and only the stack asks a flexible map for evidence
		}
		for seed, d := range []int{8, 8, 3, 1, 16} {
			x, y, fresh, truth := known(name, 1024, d, seed)
			model := fit(t, x, y, brenier.Options{Candidates: quick})
			board, errors := model.Leaderboard, candidateErrors(t, model, fresh, truth)
			ratio := errors[board.Selected] / slices.Min(slices.Collect(maps.Values(errors)))
			t.Logf("%s, seed %d: %s has %.2f times the least error", name, seed, board.Selected, ratio)
			logSum, runs = logSum+math.Log(ratio), runs+1
			if ratio > 2 {
				t.Errorf("%s, seed %d: the ratio is over 2", name, seed)
			}
		}
	}
	if mean := math.Exp(logSum / runs); mean > 1.25 {
		t.Errorf("the geometric mean is %.2f", mean)
	}
}

func TestModelsDoNotDependOnTheNumberOfCores(t *testing.T) {
	x, y, _, _ := known("skewed", 300, 3, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	files := map[string]bool{}
	for _, cores := range []int{1, 5} {
		runtime.GOMAXPROCS(cores)
		path := filepath.Join(t.TempDir(), "map")
		if err := fit(t, x, y, brenier.Options{Folds: 2}).Save(path); err != nil {
			t.Fatal(err)
		}
		files[string(Must(os.ReadFile(path)))] = true
	}
	if len(files) != 1 {
		t.Error("the files differ")
	}
}

func TestTheLadderDoesNotFollowNoise(t *testing.T) {
	x, y := Normal(Rand(1), 1000, 4), Normal(Rand(2), 1000, 4)
	for i, v := range y.Data {
		y.Data[i] = math.Copysign(1, v)
	}
	model := fit(t, x, y, brenier.Options{Candidates: []string{"sinkhorn"}})
	last := model.Leaderboard.Candidates[len(model.Leaderboard.Candidates)-1]
	if model.Params.Number("eps") < 0.005 || last.Reason != "not measurably better than "+model.ID {
		t.Errorf("selected %s, and ended on %+v", model.ID, last)
	}
}

// shift is the potential of x ↦ x + 1, to which spoil is applied.
type shift struct {
	spoil func(value, slope float64) (float64, float64)
}

func (shift) Dim() int { return 2 }

func (s shift) Eval(x brenier.Matrix, value []float64, gradient brenier.Matrix) {
	clear(value)
	for i, v := range x.Data {
		term, slope := s.spoil(v*v/2+v, v+1)
		value[i/2] += term
		gradient.Data[i] = slope
	}
}

func TestCustomPotentialsCompeteAndFailAlone(t *testing.T) {
	x, y := blobs()
	rng := Rand(8)
	model := fit(t, x.Slice(0, 30), y.Slice(0, 30), brenier.Options{
		Candidates: quick,
		TestSource: &brenier.Sample{Points: Normal(rng, 2000, 2)}, TestTarget: &brenier.Sample{Points: Affine(Normal(rng, 2000, 2), 1, 1)},
		Custom: []brenier.Custom{
			{"truth", shift{func(v, s float64) (float64, float64) { return v, s }}},
			{"panics", shift{func(float64, float64) (float64, float64) { panic("broken") }}},
			{"nan", shift{func(_, s float64) (float64, float64) { return math.NaN(), s }}},
			{"concave", shift{func(v, s float64) (float64, float64) { return -v, -s }}},
		},
	})
	Close(t, "the winner's map", apply(t, model, x).Data, Affine(x, 1, 1).Data, 1e-12)
	for id, reason := range map[string]string{"panics": "broken", "nan": "not finite", "concave": "not convex"} {
		if c := candidate(t, model.Leaderboard, id); c.Status != brenier.Failed || !strings.Contains(c.Reason, reason) {
			t.Errorf("%s is %s: %s", id, c.Status, c.Reason)
		}
	}
}

func TestAnUnconvergedCandidateDoesNotWin(t *testing.T) {
	x, y := blobs()
	_, err := brenier.Fit(
		t.Context(),
		brenier.Sample{Points: x},
		brenier.Sample{Points: y},
		brenier.Options{Candidates: []string{"sinkhorn:eps=1"}, Tolerance: 1e-30},
	)
	if failure := new(brenier.NoWinnerError); !errors.As(err, &failure) || failure.Leaderboard.Candidates[0].Status != brenier.Unconverged {
		t.Errorf("got %v", err)
	}
}

func TestCancelling(t *testing.T) {
	x, y := blobs()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := brenier.Fit(ctx, brenier.Sample{Points: x}, brenier.Sample{Points: y}, brenier.Options{Progress: func(_ string, done, _ int) {
		if done > 2 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWorkdirResumesOnlyItsOwnWork(t *testing.T) {
	x, y := blobs()
	options := brenier.Options{Candidates: []string{"sinkhorn:eps=0.3"}, Workdir: t.TempDir()}
	stat := func() os.FileInfo {
		return Must(os.Stat(filepath.Join(options.Workdir, "sinkhorn-eps0.3.safetensors")))
	}
	first, written := fit(t, x, y, options), stat()
	Close(t, "the resumed map", apply(t, fit(t, x, y, options), x).Data, apply(t, first, x).Data, 0)
	if !os.SameFile(written, stat()) {
		t.Error("the same job was fitted again")
	}
	y.Data[5] += 0.5
	afresh := fit(t, x, y, brenier.Options{Candidates: options.Candidates})
	Close(t, "the map of other data", apply(t, fit(t, x, y, options), x).Data, apply(t, afresh, x).Data, 0)
}

func TestARefitIsNotResumedFromOtherFolds(t *testing.T) {
	x, y, _, _ := known("clustered", 300, 2, 1)
	network, folder := []string{"icnn:recipe=smooth:steps=60"}, t.TempDir()
	fit(t, x, y, brenier.Options{Candidates: network, Workdir: folder})
	resumed := fit(t, x, y, brenier.Options{Candidates: network, Folds: 2, Workdir: folder})
	afresh := fit(t, x, y, brenier.Options{Candidates: network, Folds: 2})
	Close(t, "the map", apply(t, resumed, x).Data, apply(t, afresh, x).Data, 0)
}

func TestScoreRepeatsTheLeaderboardAndRanksAcrossFits(t *testing.T) {
	x, y, _, _ := known("clustered", 800, 2, 3)
	testX, testY := brenier.Sample{Points: x.Slice(400, 800)}, brenier.Sample{Points: y.Slice(400, 800)}
	for _, delta := range []float64{0, 0.01} {
		folder := t.TempDir()
		board := fit(
			t,
			x.Slice(0, 400),
			y.Slice(0, 400),
			brenier.Options{Candidates: quick, TestSource: &testX, TestTarget: &testY, Workdir: folder, Delta: delta},
		).Leaderboard
		board.Candidates = slices.DeleteFunc(board.Candidates, func(c brenier.Candidate) bool { return c.Status == brenier.Skipped })
		var models []*brenier.Model
		for _, c := range board.Candidates {
			models = append(models, Must(brenier.Load(filepath.Join(folder, c.ID+".safetensors"))))
		}
		unrelated := fit(t, Affine(x, 3, 5), y, brenier.Options{Candidates: []string{"sinkhorn:eps=7"}})
		again := Must(brenier.Score(t.Context(), testX, testY, append(models, unrelated), brenier.ScoreOptions{Delta: delta}))
		reordered := Must(brenier.Score(t.Context(), testX, testY, slices.Insert(models, 0, unrelated), brenier.ScoreOptions{Delta: delta}))
		for _, c := range board.Candidates {
			Close(t, c.ID, []float64{*candidate(t, again, c.ID).Score, *candidate(t, reordered, c.ID).Gap}, []float64{*c.Score, *c.Gap}, 1e-5)
		}
	}
}

func TestScoreMarksAnUnconvergedModel(t *testing.T) {
	x, y := blobs()
	model := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "sinkhorn:eps=1"}, Tolerance: 1e-30})
	stalled, _ := model.Candidate("sinkhorn-eps1")
	models := []*brenier.Model{stalled, model}
	board := Must(brenier.Score(t.Context(), brenier.Sample{Points: x}, brenier.Sample{Points: y}, models, brenier.ScoreOptions{}))
	if c := candidate(t, board, stalled.ID); c.Status != brenier.Unconverged || board.Selected != model.ID {
		t.Errorf("%s is %s, and %s was selected", c.ID, c.Status, board.Selected)
	}
}

func TestANetworkTooLargeForMemoryIsRefused(t *testing.T) {
	x, y := blobs()
	options := brenier.Options{Candidates: []string{"icnn:width=2048:depth=8:networks=64"}}
	_, err := brenier.Fit(t.Context(), brenier.Sample{Points: x}, brenier.Sample{Points: y}, options)
	if err == nil || !strings.Contains(err.Error(), "GiB") {
		t.Errorf("got %v", err)
	}
}

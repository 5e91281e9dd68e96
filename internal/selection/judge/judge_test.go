package judge_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/judge"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/stagetest"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

func TestScoresComeOutInTheDatasUnits(t *testing.T) {
	x, y := Affine(Normal(Rand(1), 50, 2), 3, 7), Affine(Normal(Rand(2), 40, 2), 0.5, -2)
	p := stagetest.Problem(x, y)
	// For f(x) = |x|², f*(y) = |y|²/4.
	want := floats.Dot(x.Data, x.Data)/50 + floats.Dot(y.Data, y.Data)/40/4
	f := p.Frame.Adopt(Scaling(2, 2))
	paper := prepare.Scoring{Delta: 1}
	score := Must(paper.Criterion(p.Frame, p.Pair, Scaling(2, 1)).Score(t.Context(), f, sample.Matrix{}))
	got := Must(judge.NewUnits(t.Context(), p.Frame, p.Raw, p.Frame, paper)).Convert(score)
	Close(t, "J", []float64{got.J}, []float64{want}, 1e-12)
}

func TestTheWinnerComesFirstAndTiesAreMarked(t *testing.T) {
	noise := Normal(Rand(1), 100, 1).Data
	floats.AddConst(-floats.Sum(noise)/100, noise)
	rows := sample.Uniform(sample.NewMatrix(100, 1))
	entry := func(id string, status leaderboard.Status, j, spread float64) judge.Entry {
		terms := Affine(potential.Vector(noise), spread, j).Data
		score := semidual.Score{J: j, SourceTerms: terms, TargetTerms: make([]float64, 100)}
		return judge.Entry{ID: id, Status: status, Score: score}
	}
	board := judge.Rank(sample.Pair{Source: rows, Target: rows}, []judge.Entry{
		entry("broken", leaderboard.Failed, 0, 0),
		entry("stalled", leaderboard.Unconverged, -5, 1),
		entry("behind", leaderboard.OK, 1, 1),
		entry("lucky", leaderboard.OK, -0.1, 1),
		entry("winner", leaderboard.OK, 0, 0),
	}, "winner")
	for place, want := range []string{"winner", "lucky", "behind", "stalled", "broken"} {
		if c := board.Candidates[place]; c.ID != want || c.Tied != (want == "lucky") || (c.Score == nil) != (want == "broken") {
			t.Errorf("place %d has %+v", place, c)
		}
	}
	Close(t, "the gaps", []float64{*board.Candidates[1].Gap, *board.Candidates[2].Gap}, []float64{-0.1, 1}, 1e-12)
}

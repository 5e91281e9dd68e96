package brenier_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

// structured leaves out the slow families, which have no part in these tests.
var structured = []string{"gaussian", "quantile", "directions", "clusters", "stack"}

// checkWhole fails unless a model is the same once saved, and its inverse undoes it.
func checkWhole(t *testing.T, model *brenier.Model, points brenier.Matrix) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "map")
	if err := model.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded, images := Must(brenier.Load(path)), apply(t, model, points)
	Close(t, "images after loading", apply(t, loaded, points).Data, images.Data, 1e-12)
	Close(t, "a row alone", apply(t, loaded, points.Slice(7, 8)).Data, images.Row(7), 1e-12)
	Close(t, "there and back", Must(loaded.Invert(t.Context(), images)).Points.Data, points.Data, 1e-3)
}

func TestEachStructureBeatsTheGaussianMapWhereItIsTrue(t *testing.T) {
	rng := Rand(5)
	for member, p := range map[string]*problem.Problem{
		"directions":      Must(problem.New("directions", 24, rng)),
		"gaussian-shrunk": Must(problem.New("near-shift", 24, rng)),
		"clusters":        problem.Mixture{Dim: 4, Clusters: 4, Separation: 12, Change: problem.Reshaped}.New(rng),
	} {
		rng := Rand(6)
		x, y, fresh := p.Source(2000, rng), p.Target(2000, rng), p.Source(500, rng)
		model := fit(t, x, y, brenier.Options{Candidates: structured})
		plain := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian:covariance=full"}})
		ratio := problem.Error(apply(t, model, fresh), p.Map(fresh)) / problem.Error(apply(t, plain, fresh), p.Map(fresh))
		if chosen := model.ID + " " + model.Leaderboard.Candidates[0].Note; ratio > 0.4 || !strings.Contains(chosen, member) {
			t.Errorf("%s has %.2f of the Gaussian map's error, where %s is true", chosen, ratio, member)
		}
		checkWhole(t, model, fresh)
	}
}

func TestWideDataChooseTheirComponents(t *testing.T) {
	x, y, fresh, truth := known("factors", 400, 600, 1)
	model := fit(t, x, y, brenier.Options{Candidates: structured})
	shift := fit(t, x, y, brenier.Options{Candidates: []string{"shift"}})
	ratio := problem.Error(apply(t, model, fresh), truth) / problem.Error(apply(t, shift, fresh), truth)
	if model.Components() < 8 || model.Components() > 17 || ratio > 0.6 {
		t.Errorf("with %d components for 8 factors, the error is %.2f of a shift's", model.Components(), ratio)
	}
	checkWhole(t, model, fresh.Slice(0, 50))
	if all := fit(t, x, y, brenier.Options{Candidates: []string{"shift", "stack"}, PCA: x.Cols}); all.Components() != 0 {
		t.Errorf("asked for every column, it took %d components", all.Components())
	}
}

func TestWideDataWithManyRowsKeepAChangeInEveryColumn(t *testing.T) {
	const d = 150
	stretched := func(m brenier.Matrix) brenier.Matrix {
		for i := range m.Data {
			m.Data[i] *= 0.5 + 1.5*float64(i%d)/d
		}
		return m
	}
	model := fit(t, Normal(Rand(1), 2000, d), stretched(Normal(Rand(2), 2000, d)), brenier.Options{Candidates: []string{"quantile", "stack"}})
	if uvp := problem.UVP(apply(t, model, Normal(Rand(3), 200, d)), stretched(Normal(Rand(3), 200, d))); model.Components() > 0 || uvp > 1 {
		t.Errorf("with %d components the error is %.2f%%", model.Components(), uvp)
	}
}

func TestWideDataAreNotReducedWhereThatWouldLoseTheTrueMap(t *testing.T) {
	const d = 500
	for name, slope := range map[string]func(column int) float64{
		"no move":                 func(int) float64 { return 1 },
		"a slope for each column": func(column int) float64 { return 0.6 + float64(column%11)/10 },
	} {
		draw := func(seed int) (points, images brenier.Matrix) {
			points = Normal(Rand(seed), 300, d)
			images = points.Clone()
			for i := range images.Data {
				images.Data[i] *= slope(i % d)
			}
			return points, images
		}
		x, _ := draw(1)
		_, y := draw(2)
		fresh, truth := draw(3)
		model := fit(t, x, y, brenier.Options{Candidates: []string{"quantile", "stack"}})
		if uvp := problem.UVP(apply(t, model, fresh), truth); uvp > 1.5 || name == "no move" && uvp > 0.05 { // a shift has 0.7%
			t.Errorf("%s: with %d components the error is %.2f%%", name, model.Components(), uvp)
		}
	}
}

// With few rows, chance gives some of the many columns a miss or a wall, and gives the principal axes a shape.
func TestWideDataWithFewRowsAreNotSpoiltByChance(t *testing.T) {
	const d = 600
	sparse := func(z float64) float64 { return float64(max(0, int(z-0.65))) }
	for name, c := range map[string]struct {
		shape        func(float64) float64
		scale, shift float64
		rows         int
	}{
		"lognormal": {math.Exp, 1, 0, 30},
		"sparse":    {sparse, 2, 0, 120},
		"normal":    {func(z float64) float64 { return z }, 1, 0.9, 20},
	} {
		draw := func(seed, rows int) brenier.Matrix { return Mapped(Normal(Rand(seed), rows, d), c.shape) }
		x, y, fresh := draw(1, c.rows), Affine(draw(2, c.rows), c.scale, c.shift), draw(3, 100)
		truth := Affine(fresh, c.scale, c.shift)
		model := fit(t, x, y, brenier.Options{Candidates: []string{"quantile", "stack"}})
		shift := fit(t, x, y, brenier.Options{Candidates: []string{"shift"}})
		forward := problem.Error(apply(t, model, fresh), truth) / problem.Error(apply(t, shift, fresh), truth)
		back := func(m *brenier.Model) float64 { return problem.Error(Must(m.Invert(t.Context(), truth)).Points, fresh) }
		if backward := back(model) / back(shift); forward > 1.5 || backward > 1.5 {
			t.Errorf("%s: the errors are %.2f and, for the inverse, %.2f of a shift's", name, forward, backward)
		}
	}
}

func TestComponentsThatWeChoseLeaveTheCostAsItWas(t *testing.T) {
	const d, scale, shift = 500, 1.5, 0.4
	draw := func(seed int) brenier.Matrix {
		m := Normal(Rand(seed), 300, d)
		for i := range m.Rows {
			m.Row(i)[0] *= 6 // an axis to reduce to
		}
		return m
	}
	x, y := draw(1), Affine(draw(2), scale, shift)
	model := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "stack"}})
	want := d*shift*shift + (d+35)*(scale-1)*(scale-1)
	if got := model.Leaderboard.Verdict.W2Squared.Value; model.Components() == 0 || math.Abs(got/want-1) > 0.05 {
		t.Errorf("on %d components W2² is %.1f, want %.1f", model.Components(), got, want)
	}

	if gain, want := model.Leaderboard.Verdict.GainOverShift.Value, (d+35)*(scale-1)*(scale-1)/2; math.Abs(gain/want-1) > 0.1 {
		t.Errorf("the gain over a shift is %.1f, want %.1f", gain, want)
	}

	// The two maps are nearly the same, so their scores must be.
	isotropic := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian:covariance=isotropic"}})
	source, target := brenier.Sample{Points: draw(3)}, brenier.Sample{Points: Affine(draw(4), scale, shift)}
	board := Must(brenier.Score(t.Context(), source, target, []*brenier.Model{model, isotropic}, brenier.ScoreOptions{}))
	scores := []float64{*board.Candidates[0].Score, *board.Candidates[1].Score}
	if floats.Max(scores)-floats.Min(scores) > 1e-3*d {
		t.Errorf("the scores are %v", scores)
	}
}

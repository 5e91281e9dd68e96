package brenier_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

// These tests are of outputs that must be values that could occur, right in every column.

var quickDefault = []string{"gaussian", "shift", "identity", "quantile", "sinkhorn", "stack"}

func shareOf(m brenier.Matrix, k int, value float64) float64 {
	return float64(floats.Count(func(v float64) bool { return v == value }, m.Column(k))) / float64(m.Rows)
}

// weather has rain that is zero on the given share of days, the day's least and greatest temperature, and a humidity that saturates.
func weather(dry, width float64) func(z []float64) []float64 {
	return func(z []float64) []float64 {
		rain := 5 * math.Pow(max(z[0]-distuv.UnitNormal.Quantile(dry), 0), 1.5)
		least := 8*z[1] + z[0]
		return []float64{rain, least, least + width*math.Exp(z[2]), min(100, 85+10*width*z[3]+5*z[0])}
	}
}

func reloaded(model *brenier.Model) *brenier.Model {
	loaded := new(brenier.Model)
	Must(0, loaded.UnmarshalBinary(Must(model.MarshalBinary())))
	return loaded
}

func TestWallsAtomsAndOrdersHoldInBothDirections(t *testing.T) {
	modelled, observed := weather(0.2, 2), weather(0.55, 1)
	for seed, options := range []brenier.Options{{}, {Standardize: true}, {PCA: 2}} {
		rng := Rand(seed)
		x, y := Table(rng, 1500, 4, modelled), Table(rng, 1500, 4, observed)
		if options.Candidates = quickDefault; seed == 0 {
			options.Candidates = nil
		}
		model := reloaded(fit(t, x, y, options))
		for _, c := range []struct {
			inverse      bool
			fresh, aimed brenier.Matrix
		}{{false, Table(rng, 3000, 4, modelled), y}, {true, Table(rng, 3000, 4, observed), x}} {
			out := Must(model.Transport(t.Context(), c.fresh, brenier.ApplyOptions{Inverse: c.inverse})).Points
			for i := range out.Rows {
				if day := out.Row(i); day[0] < 0 || day[1] > day[2] || day[3] > 100 {
					t.Fatalf("%+v, inverse %v: an impossible day, %v", options, c.inverse, day)
				}
			}
			Close(t, fmt.Sprintf("seed %d, inverse %v: the dry and the saturated share", seed, c.inverse),
				[]float64{shareOf(out, 0, 0), shareOf(out, 3, 100)}, []float64{shareOf(c.aimed, 0, 0), shareOf(c.aimed, 3, 100)}, 0.04)
		}
		if board := model.Leaderboard; len(board.Walls) != 2 || !slices.Equal(board.Orders, [][2]string{{"column 2", "column 3"}}) {
			t.Errorf("the walls are %+v, and the orders %v", board.Walls, board.Orders)
		}
	}
}

func TestTheVerdictJudgesTheFinishedMap(t *testing.T) {
	x := Normal(Rand(1), 2000, 1)
	y := Mapped(Normal(Rand(2), 2000, 1), func(v float64) float64 { return max(v, 0) })
	finished := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "stack"}}).Leaderboard.Verdict
	plain := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian"}}).Leaderboard.Verdict
	if finished.Distance > finished.NoiseFloor || plain.Distance < plain.NoiseFloor {
		t.Errorf("finished: %+v; plain: %+v", finished, plain)
	}
}

func TestBoundsOverrideTheWalls(t *testing.T) {
	x, y := Normal(Rand(1), 500, 2), Mapped(Normal(Rand(2), 500, 2), math.Abs)
	far := brenier.Matrix{Rows: 2, Cols: 2, Data: []float64{-30, -30, 30, 30}}
	bounds := []brenier.Wall{{Column: "1"}, {Column: "2", Low: new(0.5), High: new(2.0)}}
	for _, candidates := range [][]string{quickDefault, {"gaussian"}} {
		out := apply(t, reloaded(fit(t, x, y, brenier.Options{Candidates: candidates, Bounds: bounds})), far)
		if out.Row(0)[0] >= 0 || out.Row(0)[1] != 0.5 || out.Row(1)[1] != 2 {
			t.Errorf("%v: the images are %v", candidates, out.Data)
		}
	}
	for _, wall := range []brenier.Wall{{Column: "3"}, {Column: "1", Low: new(2.0), High: new(1.0)}} {
		if _, err := brenier.Fit(t.Context(), brenier.Sample{Points: x}, brenier.Sample{Points: y}, brenier.Options{Bounds: []brenier.Wall{wall}}); err == nil {
			t.Errorf("%+v was accepted", wall)
		}
	}
}

func TestEveryColumnIsRightInItsOwnUnits(t *testing.T) {
	// The true map is triangular: income first, then age given it, then the rate given both.
	people := func(spread, link float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			return []float64{1e-6 * (link*z[1] + z[0]), 40 + 10*spread*z[1], 5e4 * math.Exp(spread*z[2]/2)}
		}
	}
	for seed := range 3 {
		rng := Rand(seed)
		x, y := Table(rng, 1500, 3, people(1, -0.5)), Table(rng, 1500, 3, people(1.3, 0.8))
		model := reloaded(fit(t, x, y, brenier.Options{}))
		fresh, truth := Table(Rand(9), 2000, 3, people(1, -0.5)), Table(Rand(9), 2000, 3, people(1.3, 0.8))
		images := apply(t, model, fresh)
		for k := range 3 {
			if miss := floats.Distance(images.Column(k), truth.Column(k), 2); miss*miss/2000 > 0.04*stat.Variance(truth.Column(k), nil) {
				t.Errorf("seed %d: column %d has the error %.1f%%", seed, k, miss*miss/20/stat.Variance(truth.Column(k), nil))
			}
		}
		back := Must(model.Invert(t.Context(), images)).Points
		floats.Div(back.Data, fresh.Data)
		Close(t, "there and back, as a ratio", []float64{stat.Mean(back.Data, nil)}, []float64{1}, 1e-3)
	}
}

func TestALiftedModelIsScoredForTheUsersCost(t *testing.T) {
	narrow := func(z []float64) []float64 { return []float64{z[0], 1e-4 * z[1]} }
	moved := func(z []float64) []float64 { return []float64{2*z[0] + 1, 1e-4 * (z[1] + 30)} }
	rng := Rand(1)
	x, y := Table(rng, 2000, 2, narrow), Table(rng, 2000, 2, moved)
	lifted, plain := fit(t, x, y, brenier.Options{Candidates: quickDefault}), fit(t, x, y, brenier.Options{Candidates: []string{"gaussian"}})
	fresh := [2]brenier.Sample{{Points: Table(rng, 2000, 2, narrow)}, {Points: Table(rng, 2000, 2, moved)}}
	board := Must(brenier.Score(t.Context(), fresh[0], fresh[1], []*brenier.Model{lifted, plain}, brenier.ScoreOptions{}))
	Close(t, "the gap", []float64{*board.Candidates[1].Gap}, []float64{0}, 0.01)
	Close(t, "W2²", []float64{lifted.Leaderboard.Verdict.W2Squared.Value}, []float64{plain.Leaderboard.Verdict.W2Squared.Value}, 0.02)
	if lifted.Standardized() {
		t.Error("the model says that it was standardized")
	}
}

func TestTheLowEndOfALognormalIsRight(t *testing.T) {
	rng := Rand(1)
	skew := func(v float64) float64 { return math.Exp(2 * v) }
	model, fresh := fit(t, Normal(rng, 1000, 3), Mapped(Normal(rng, 1000, 3), skew), brenier.Options{}), Normal(rng, 1000, 3)
	var misses []float64
	for i, v := range apply(t, model, fresh).Data {
		if fresh.Data[i] < -0.5 {
			misses = append(misses, math.Abs(math.Log(v)-2*fresh.Data[i]))
		}
	}
	if miss := stat.Mean(misses, nil); !(miss < 0.3) {
		t.Errorf("the low values are off by the factor %.2f", math.Exp(miss))
	}
}

func TestOneColumnIsAsGoodAsTheSampleQuantileMap(t *testing.T) {
	var ratios []float64
	for seed := range 24 {
		shape := []func(float64) float64{math.Exp, math.Tanh, func(v float64) float64 { return max(v, 0) }, func(v float64) float64 { return 2 * v }}[seed%4]
		rng := Rand(seed)
		x, y, fresh := Normal(rng, 600, 1), Mapped(Normal(rng, 600, 1), shape), Normal(rng, 3000, 1)
		ours := apply(t, fit(t, x, y, brenier.Options{Candidates: quickDefault}), fresh)
		slices.Sort(x.Data)
		slices.Sort(y.Data)
		theirs := Mapped(fresh, func(v float64) float64 {
			return stat.Quantile(stat.CDF(v, stat.Empirical, x.Data, nil), stat.LinInterp, y.Data, nil)
		})
		ratios = append(ratios, problem.Error(ours, Mapped(fresh, shape))/problem.Error(theirs, Mapped(fresh, shape)))
	}
	if mean := stat.GeometricMean(ratios, nil); mean > 1 {
		t.Errorf("the error is %.2f times the quantile map's", mean)
	}
}

func TestTheMapGoesOnBeyondTheData(t *testing.T) {
	bend := func(v float64) float64 { return v + math.Tanh(2*v) }
	for seed, candidates := range [][]string{nil, {"sinkhorn", "stack"}} {
		rng := Rand(seed)
		model := fit(t, Normal(rng, 1000, 2), Mapped(Normal(rng, 1000, 2), bend), brenier.Options{Candidates: candidates})
		out := apply(t, model, brenier.Matrix{Rows: 2, Cols: 2, Data: []float64{4, 0, 7, 0}})
		Close(t, fmt.Sprint("the slope with ", candidates), []float64{(out.Row(1)[0] - out.Row(0)[0]) / 3}, []float64{1}, 0.45)
	}
}

func TestARareClusterThatBothSamplesHaveIsMapped(t *testing.T) {
	rng := Rand(1)
	x, y := Normal(rng, 1000, 2), Affine(Normal(rng, 1000, 2), 2, 0)
	for i := range 4 {
		x.Row(i)[0] += 60
	}
	for j := range 7 {
		y.Row(j)[0] += 60
	}
	images := apply(t, fit(t, x, y, brenier.Options{Candidates: quickDefault}), x)
	Close(t, "the cluster's images", images.Column(0)[:4], []float64{60, 60, 60, 60}, 0.1)
	if uvp := problem.UVP(images.Slice(4, 1000), Affine(x.Slice(4, 1000), 2, 0)); uvp > 3 {
		t.Errorf("the ordinary rows have the error %.1f%%", uvp)
	}
}

func TestADrawPartsTies(t *testing.T) {
	counts := func(level float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			return []float64{math.Round(distuv.UnitNormal.CDF(z[0] + level)), math.Floor(math.Exp(z[1]/2 + level))}
		}
	}
	rng := Rand(1)
	x, y := Table(rng, 2000, 2, counts(0)), Table(rng, 2000, 2, counts(0.5))
	model := reloaded(fit(t, x, y, brenier.Options{Candidates: quickDefault}))
	draw := func(points brenier.Matrix, o brenier.ApplyOptions) brenier.Matrix {
		o.Sample = true
		return Must(model.Transport(t.Context(), points, o)).Points
	}
	out, back := draw(x, brenier.ApplyOptions{}), draw(y, brenier.ApplyOptions{Inverse: true})
	Close(t, "the draws, rounded", Mapped(out, math.Round).Data, out.Data, 0)
	for k := range 2 {
		for _, value := range []float64{0, 1, 2} {
			got, want := []float64{shareOf(out, k, value), shareOf(back, k, value)}, []float64{shareOf(y, k, value), shareOf(x, k, value)}
			Close(t, fmt.Sprintf("the share of %v in column %d, forward and back", value, k), got, want, 0.03)
		}
	}
	fallen := 0 // the optimal plan only raises the flag
	for i := range x.Rows {
		if out.Row(i)[0] < x.Row(i)[0] {
			fallen++
		}
	}
	if fallen > x.Rows/50 || slices.Equal(draw(x, brenier.ApplyOptions{Seed: 1}).Data, out.Data) {
		t.Errorf("%d flags fell, or another seed gave the same draws", fallen)
	}
	Close(t, "a later batch", draw(x.Slice(700, 900), brenier.ApplyOptions{FirstRow: 700}).Data, out.Slice(700, 900).Data, 0)

	named := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian"}})
	if _, err := named.Transport(t.Context(), x, brenier.ApplyOptions{Sample: true}); err == nil {
		t.Error("a plain map gave draws")
	}
}

func TestGapsAndCodesComeOutAsGaps(t *testing.T) {
	x, y := blobs()
	model := reloaded(fit(t, x, y, brenier.Options{Candidates: quickDefault, Missing: []float64{-7}}))
	points := brenier.Matrix{Rows: 4, Cols: 2, Data: []float64{0, 1, math.NaN(), 0, 1, -7, 1, 1}}
	out := Must(model.Transport(t.Context(), points, brenier.ApplyOptions{KeepMissing: true})).Points
	Close(t, "the whole rows", out.Take([]int{0, 3}).Data, apply(t, model, points.Take([]int{0, 3})).Data, 0)
	if gaps := floats.Count(math.IsNaN, out.Slice(1, 3).Data); gaps != 4 {
		t.Errorf("the gaps became %v", out.Slice(1, 3).Data)
	}
	for code, want := range map[float64]string{-7: "--keep-missing", -9999: "--missing -9999"} {
		if _, err := model.Apply(t.Context(), brenier.Matrix{Rows: 1, Cols: 2, Data: []float64{0, code}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the code %v: %v", code, err)
		}
	}
}

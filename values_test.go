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

// These tests are of outputs that must be right in every column, and beyond the data.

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

func TestTheVerdictJudgesTheFinishedMap(t *testing.T) {
	x := Normal(Rand(1), 2000, 1)
	y := Mapped(Normal(Rand(2), 2000, 1), func(v float64) float64 { return max(v, 0) })
	finished := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "stack"}}).Leaderboard.Verdict
	plain := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian"}}).Leaderboard.Verdict
	if !*finished.Matches || *plain.Matches {
		t.Errorf("finished: %+v; plain: %+v", finished, plain)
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
	shapes := []func(float64) float64{
		math.Exp,
		math.Tanh,
		func(v float64) float64 { return max(v, 0) },
		func(v float64) float64 { return 2 * v },
	}
	for seed := range 24 {
		shape := shapes[seed%len(shapes)]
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

func TestTiesAtTheEndOfAColumnGiveNoWildSlope(t *testing.T) {
	for seed := range 4 {
		rng := Rand(seed)
		capped := Table(rng, 300, 2, func(z []float64) []float64 { return []float64{z[0], min(z[1], 1)} })
		model := fit(t, capped, Normal(rng, 300, 2), brenier.Options{Candidates: quickDefault})
		out := apply(t, model, brenier.Matrix{Rows: 2, Cols: 2, Data: []float64{0, 1.001, 0, 2}})
		if images := out.Column(1); slices.Min(images) < 1 || slices.Max(images) > 8 {
			t.Errorf("seed %d: just past the cap the images are %v", seed, images)
		}
	}
}

func TestTheInverseOfATinyOrConstantTargetStaysNearTheSource(t *testing.T) {
	for seed := range 20 {
		rng := Rand(seed)
		target := func(z []float64) []float64 { return []float64{math.Exp(z[0]), 7, z[2]} }
		y := Table(rng, 8+seed, 3, target)
		model := fit(t, Normal(rng, 100, 3), y, brenier.Options{Candidates: quickDefault})
		if back := Must(model.Invert(t.Context(), y)).Points; floats.Norm(back.Data, math.Inf(1)) > 10 {
			t.Errorf("seed %d: the preimages reach %v", seed, floats.Norm(back.Data, math.Inf(1)))
		}
	}
}

func TestAFlagDoesNotPutCurvesOnColumnsThatAreRight(t *testing.T) {
	flagged := func(shift float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			return []float64{z[0] + shift, z[1] - shift, math.Copysign(0.5, z[2]) + 0.5}
		}
	}
	rng := Rand(1)
	model := fit(t, Table(rng, 400, 3, flagged(0)), Table(rng, 400, 3, flagged(1)), brenier.Options{Candidates: quickDefault})
	if notes := strings.Join(model.Leaderboard.Notes, " "); !strings.Contains(notes, "atoms: column 3.") {
		t.Error(notes)
	}
}

func TestAShiftOfSkewedColumnsIsNotBentToTheirNoise(t *testing.T) {
	var ours, plain float64
	for seed := range 10 {
		rng := Rand(seed)
		draw := func(n int, shift float64) brenier.Matrix {
			return Affine(Mapped(Normal(rng, n, 3), math.Exp), 1, shift)
		}
		x, y, fresh := draw(400, 0), draw(400, 1), draw(2000, 0)
		ours += problem.Error(apply(t, fit(t, x, y, brenier.Options{Candidates: quickDefault}), fresh), Affine(fresh, 1, 1))
		plain += problem.Error(apply(t, fit(t, x, y, brenier.Options{Candidates: []string{"shift"}}), fresh), Affine(fresh, 1, 1))
	}
	if ours > 1.5*plain {
		t.Errorf("the error is %.1f times a shift's", ours/plain)
	}
}

func TestAGeneThatWasSilentInTheSourceDoesNotExplode(t *testing.T) {
	for seed, expressed := range []float64{9, 2.6} { // in no cell, and in one or two
		genes := func(threshold float64) func(z []float64) []float64 {
			return func(z []float64) []float64 {
				return []float64{z[0], max(z[1], 0), math.Ceil(max(z[2]+z[0]/4-threshold, 0))}
			}
		}
		rng := Rand(seed)
		model := fit(t, Table(rng, 300, 3, genes(expressed)), Table(rng, 300, 3, genes(1)), brenier.Options{Candidates: quickDefault})
		if image := apply(t, model, brenier.Matrix{Rows: 1, Cols: 3, Data: []float64{0, 0, 2}}).Data[2]; image < 1 || image > 12 {
			t.Errorf("seed %d: a count of 2 became %v", seed, image)
		}
	}
}

func TestAColumnThatChangesItsUnitsStaysInTheTargetsRange(t *testing.T) {
	for seed := range 20 {
		rng := Rand(seed)
		large := func(z []float64) []float64 { return []float64{z[0], z[1], z[2], math.Exp(z[3])} }
		tiny := func(z []float64) []float64 { return []float64{z[0], z[1], z[2], 1e-4 * distuv.UnitNormal.CDF(z[3])} }
		model := fit(t, Table(rng, 80, 4, large), Table(rng, 80, 4, tiny), brenier.Options{Candidates: quickDefault})
		if images := apply(t, model, Table(rng, 300, 4, large)).Column(3); slices.Min(images) < 0 || slices.Max(images) > 1e-3 {
			t.Errorf("seed %d: the images run from %v to %v", seed, slices.Min(images), slices.Max(images))
		}
	}
}

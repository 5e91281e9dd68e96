package brenier_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
)

// These tests are of the walls, atoms and relations that outputs must keep.

func TestWallsAtomsAndOrdersHoldInBothDirections(t *testing.T) {
	modelled, observed := weather(0.2, 2), weather(0.55, 1)
	for seed, options := range []brenier.Options{{}, {Standardize: true}, {PCA: 2}} {
		rng := Rand(seed)
		x, y := Table(rng, 1500, 4, modelled), Table(rng, 1500, 4, observed)
		options.Candidates = quickDefault
		if seed == 0 {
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
		options := brenier.Options{Bounds: []brenier.Wall{wall}}
		if _, err := brenier.Fit(t.Context(), brenier.Sample{Points: x}, brenier.Sample{Points: y}, options); err == nil {
			t.Errorf("%+v was accepted", wall)
		}
	}
}

func TestDeclaredBoundsDoNotBreakAnOrder(t *testing.T) {
	rng := Rand(1)
	x, y := Table(rng, 500, 4, weather(0.2, 2)), Table(rng, 500, 4, weather(0.5, 1))
	out := apply(t, fit(t, x, y, brenier.Options{Candidates: quickDefault, Bounds: []brenier.Wall{{Column: "3", High: new(5.0)}}}), x)
	for i := range out.Rows {
		if day := out.Row(i); day[1] > day[2] || day[2] > 5 {
			t.Fatalf("an impossible day, %v", day)
		}
	}
}

func TestSharesStillAddUp(t *testing.T) {
	shares := func(tilt float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			parts := []float64{math.Exp(tilt * z[0]), math.Exp(z[1] / 2), max(z[2]+tilt, 0)}
			return floats.ScaleTo(parts, 1/floats.Sum(parts), parts)
		}
	}
	oneHot := func(tilt float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			flags := make([]float64, 3)
			flags[floats.MaxIdx([]float64{z[0] + tilt, z[1], z[2] - tilt})] = 1
			return flags
		}
	}
	for seed, kind := range []func(float64) func([]float64) []float64{shares, oneHot} {
		rng := Rand(seed)
		x, y := Table(rng, 600, 3, kind(0.3)), Table(rng, 600, 3, kind(1.2))
		model := reloaded(fit(t, x, y, brenier.Options{Candidates: quickDefault}))
		for _, c := range []struct {
			points brenier.Matrix
			brenier.ApplyOptions
		}{{x, brenier.ApplyOptions{}}, {x, brenier.ApplyOptions{Sample: true}}, {y, brenier.ApplyOptions{Inverse: true}}} {
			out := Must(model.Transport(t.Context(), c.points, c.ApplyOptions)).Points
			for i := range out.Rows {
				if row := out.Row(i); math.Abs(floats.Sum(row)-1) > 1e-9 || floats.Min(row) < 0 || seed == 1 && floats.Max(row) != 1 {
					t.Fatalf("kind %d, %+v: a row is %v", seed, c.ApplyOptions, row)
				}
			}
		}
	}
}

func TestColumnsThatAreZeroTogetherStaySo(t *testing.T) {
	showers := func(dry float64) func(z []float64) []float64 {
		return func(z []float64) []float64 {
			if z[0] < dry {
				return []float64{0, 0, z[3]}
			}
			return []float64{math.Exp(z[1]), math.Exp(z[2]), z[3]}
		}
	}
	rng := Rand(1)
	x, y := Table(rng, 600, 4, showers(-0.3)), Table(rng, 600, 4, showers(0.3))
	out := apply(t, reloaded(fit(t, x, y, brenier.Options{Candidates: quickDefault})), x)
	for i := range out.Rows {
		if row := out.Row(i); (row[0] == 0) != (row[1] == 0) {
			t.Fatalf("a row is %v", row)
		}
	}
	Close(t, "the dry share", []float64{shareOf(out, 1, 0)}, []float64{shareOf(y, 1, 0)}, 0.02)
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
		_, err := model.Apply(t.Context(), brenier.Matrix{Rows: 1, Cols: 2, Data: []float64{0, code}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the code %v: %v", code, err)
		}
	}
}

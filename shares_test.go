package brenier_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// cellTypes is five separated normal clusters, each with an affine map of its own.
type cellTypes struct {
	centres, shifts brenier.Matrix
	stretches       []brenier.Matrix
}

var (
	rising  = []float64{0.05, 0.1, 0.2, 0.25, 0.4}
	falling = []float64{0.4, 0.25, 0.2, 0.1, 0.05}
	even    = []float64{0.2, 0.2, 0.2, 0.2, 0.2}
)

func newCellTypes(rng *rand.Rand, d int) cellTypes {
	c := cellTypes{centres: Affine(Normal(rng, 5, d), 5, 0), shifts: Affine(Normal(rng, 5, d), 0.5, 0)}
	for range 5 {
		axes := linalg.Orthonormalise(Normal(rng, d, d))
		c.stretches = append(c.stretches, linalg.Gram(linalg.ScaleRows(axes, func(int) float64 { return math.Sqrt(0.7 + 0.6*rng.Float64()) })))
	}
	return c
}

// draw returns labelled points in the given shares, and their true images.
func (c cellTypes) draw(rng *rand.Rand, n int, shares []float64) (points, images brenier.Sample) {
	points.Points = Normal(rng, n, c.centres.Cols)
	images.Points = points.Points.Clone()
	edges := floats.CumSum(make([]float64, len(shares)), shares)
	for i := range n {
		k, _ := slices.BinarySearch(edges, rng.Float64()*edges[len(edges)-1])
		floats.AddTo(images.Points.Row(i), linalg.Mul(points.Points.Slice(i, i+1), c.stretches[k]).Data, c.shifts.Row(k))
		floats.Add(images.Points.Row(i), c.centres.Row(k))
		floats.Add(points.Points.Row(i), c.centres.Row(k))
		points.Labels = append(points.Labels, fmt.Sprint(k))
	}
	images.Labels = points.Labels
	return points, images
}

func rowsOf(s brenier.Sample, label string) (rows []int) {
	for i, own := range s.Labels {
		if own == label {
			rows = append(rows, i)
		}
	}
	return rows
}

func fitSamples(t testing.TB, source, target brenier.Sample, options brenier.Options) *brenier.Model {
	t.Helper()
	model, err := brenier.Fit(t.Context(), source, target, options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func applyByLabel(t testing.TB, model *brenier.Model, s brenier.Sample) brenier.Matrix {
	return Must(model.Transport(t.Context(), s.Points, brenier.ApplyOptions{Labels: s.Labels})).Points
}

func gaussianForEachLabel(t *testing.T, x, y, fresh brenier.Sample) brenier.Matrix {
	images := fresh.Points.Clone()
	for _, label := range []string{"0", "1", "2", "3", "4"} {
		own := fit(
			t,
			x.Points.Take(rowsOf(x, label)),
			y.Points.Take(rowsOf(y, label)),
			brenier.Options{Candidates: []string{"gaussian:covariance=full"}},
		)
		images.Put(rowsOf(fresh, label), apply(t, own, fresh.Points.Take(rowsOf(fresh, label))))
	}
	return images
}

func hasNote(model *brenier.Model, words string) bool {
	return slices.ContainsFunc(model.Leaderboard.Notes, func(note string) bool { return strings.Contains(note, words) })
}

func TestClustersInReversedShares(t *testing.T) {
	rng := Rand(11)
	types := newCellTypes(rng, 8)
	x, _ := types.draw(rng, 2000, rising)
	_, y := types.draw(rng, 2000, falling)
	fresh, truth := types.draw(rng, 2000, rising)
	uvp := func(images brenier.Matrix) float64 { return problem.UVP(images, truth.Points) }

	balanced, unbalanced := fit(t, x.Points, y.Points, brenier.Options{}), fit(t, x.Points, y.Points, brenier.Options{Unbalanced: true})
	labelled := fitSamples(t, x, y, brenier.Options{})
	carried, relaxed := uvp(apply(t, balanced, fresh.Points)), uvp(apply(t, unbalanced, fresh.Points))
	byLabel, expert := uvp(applyByLabel(t, labelled, fresh)), uvp(gaussianForEachLabel(t, x, y, fresh))
	t.Logf("L2-UVP: balanced %.3g, unbalanced %.3g, by label %.3g, a Gaussian map for each label %.3g", carried, relaxed, byLabel, expert)
	if relaxed > carried/10 || byLabel > 1.5*expert {
		t.Error("the errors are too large")
	}
	t.Log(balanced.Leaderboard.Notes)
	if !hasNote(balanced, "% of the mass from one cluster to another") || !hasNote(balanced, "--unbalanced") {
		t.Errorf("half of the mass crosses, and the notes are %q", balanced.Leaderboard.Notes)
	}

	inferred := Must(unbalanced.Growth(fresh.Points, brenier.ApplyOptions{}))
	counted := Must(labelled.Growth(fresh.Points, brenier.ApplyOptions{Labels: fresh.Labels}))
	Close(t, "the growth without labels", inferred, counted, 0.02)
	for k := range rising {
		Close(t, "the growth", []float64{counted[rowsOf(fresh, fmt.Sprint(k))[0]] * rising[k] / falling[k]}, []float64{1}, 0.3)
	}
	checkWhole(t, unbalanced, fresh.Points.Slice(0, 100))
	Close(t, "the growth once saved", Must(reloaded(unbalanced).Growth(fresh.Points, brenier.ApplyOptions{})), inferred, 0)
}

func TestUnbalancedCostsLittleWhenSharesAreEqual(t *testing.T) {
	rng := Rand(12)
	types := newCellTypes(rng, 8)
	x, _ := types.draw(rng, 2000, even)
	_, y := types.draw(rng, 2000, even)
	fresh, truth := types.draw(rng, 2000, even)
	balanced, unbalanced := fit(t, x.Points, y.Points, brenier.Options{}), fit(t, x.Points, y.Points, brenier.Options{Unbalanced: true})
	plain, relaxed := problem.UVP(
		apply(t, balanced, fresh.Points),
		truth.Points,
	), problem.UVP(
		apply(t, unbalanced, fresh.Points),
		truth.Points,
	)
	t.Logf("L2-UVP: balanced %.3g, unbalanced %.3g", plain, relaxed)
	if relaxed > 1.5*plain || hasNote(balanced, "--unbalanced") {
		t.Errorf("it costs too much, or is advised: %q", balanced.Leaderboard.Notes)
	}
}

func TestUnbalancedIgnoresUnitsACommonShiftAndAClusterWithNoPartner(t *testing.T) {
	for seed := range 6 {
		rng := Rand(seed)
		types := newCellTypes(rng, 6)
		x, _ := types.draw(rng, 1000, [][]float64{rising, {0, 1, 2, 3, 4}}[seed%2])
		_, y := types.draw(rng, 1000, [][]float64{{4, 3, 2, 1, 0}, falling}[seed%2])
		fresh, truth := types.draw(rng, 500, []float64{0, 1, 1, 1, 0})
		for _, c := range [][3]float64{{1, 1, 0}, {1e-3, 1e-3, 0}, {1, 1, 40}, {1, 100, 5}} {
			model := fit(t, Affine(x.Points, c[0], 0), Affine(y.Points, c[1], c[2]), brenier.Options{Candidates: structured, Unbalanced: true})
			if uvp := problem.UVP(apply(t, model, Affine(fresh.Points, c[0], 0)), Affine(truth.Points, c[1], c[2])); uvp > 1 {
				t.Errorf("seed %d, with the scales and shift %v: the error is %.2f%%", seed, c, uvp)
			}
		}
	}
}

// So few rows may not show every cluster, and then the two samples have different ones.
func TestUnbalancedPairsTheClustersOfSmallSamples(t *testing.T) {
	draw := func(rng *rand.Rand, counts ...int) brenier.Matrix {
		points := brenier.Matrix{Cols: 2}
		for k, centre := range [][]float64{{0, 0}, {12, 0}, {0, 12}} {
			points = sample.Concat(points, Table(rng, counts[k], 2, func(z []float64) []float64 { return floats.AddTo(z, z, centre) }))
		}
		return points
	}
	for seed := range 20 {
		rng := Rand(seed)
		x, y := draw(rng, 68, 20, 14), Affine(draw(rng, 20, 68, 14), 1, 1)
		model := fit(t, x, y, brenier.Options{Candidates: []string{"gaussian", "stack"}, Unbalanced: true})
		if miss := math.Sqrt(problem.Error(apply(t, model, x), Affine(x, 1, 1))); miss > 2 {
			t.Errorf("seed %d: the rows are off by %.1f", seed, miss)
		}
	}
}

func TestUnbalancedFindsSharesOfTypesThatTouch(t *testing.T) {
	draw := func(seed int, share float64) brenier.Matrix {
		rng := Rand(seed)
		return Table(rng, 3000, 2, func(z []float64) []float64 {
			if rng.Float64() < share {
				z[0] += 4
			}
			return z
		})
	}
	x, y, fresh := draw(1, 0.25), Affine(draw(2, 0.75), 1, 0.3), draw(3, 0.25)
	errorAt := func(options brenier.Options) float64 {
		options.Candidates = structured
		return problem.Error(apply(t, fit(t, x, y, options), fresh), Affine(fresh, 1, 0.3))
	}
	balanced, chosen := errorAt(brenier.Options{}), errorAt(brenier.Options{Unbalanced: true})
	near, far := errorAt(brenier.Options{Reach: 0.5}), errorAt(brenier.Options{Reach: 100})
	if chosen > balanced/4 || near > balanced/4 || math.Abs(far/balanced-1) > 0.1 {
		t.Errorf("the errors are %.2f balanced, %.2f unbalanced, and %.2f and %.2f at a short reach and a long one", balanced, chosen, near, far)
	}
}

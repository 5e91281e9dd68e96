package prepare

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

func atomCount(input sample.Input) int {
	return floats.Count(func(draws float64) bool { return draws > 1 }, Clean([]sample.Input{input}, true)[0].Draws)
}

func TestAHeavyRowIsOneDraw(t *testing.T) {
	for seed := range 10 {
		rng := Rand(seed)
		points, shares := Normal(rng, 200, 3), Mapped(Normal(rng, 200, 1), func(v float64) float64 { return math.Exp(2 * v) })
		counts := Mapped(shares, math.Ceil).Data
		var repeats []int
		for i, count := range counts {
			repeats = append(repeats, slices.Repeat([]int{i}, int(count))...)
		}
		for name, input := range map[string]sample.Input{
			"lognormal weights":            {Points: points, Weights: shares.Data},
			"whole weights":                {Points: points, Weights: counts},
			"repeated records":             {Points: points.Take(repeats)},
			"a survey with rounded values": {Points: Mapped(Affine(points, 10, 0), math.Round), Weights: counts},
		} {
			if atoms := atomCount(input); atoms > 0 {
				t.Errorf("%s, seed %d: %d rows are taken for atoms", name, seed, atoms)
			}
		}
	}
}

func TestValuesThatCoincideAreAtoms(t *testing.T) {
	rng := Rand(1)
	bins, counts := sample.NewMatrix(50, 1), make([]float64, 50)
	for i := range counts {
		bins.Data[i], counts[i] = 0.1*float64(i), float64(100+i)
	}
	dead := func(v float64) float64 { return v - max(-0.5, min(v, 0.5)) }
	for name, c := range map[string]struct {
		sample.Input
		atoms int
	}{
		"dry days":              {sample.Input{Points: Mapped(Normal(rng, 500, 1), func(v float64) float64 { return max(v, 0) })}, 1},
		"an atom in the middle": {sample.Input{Points: Mapped(Normal(rng, 500, 1), dead)}, 1},
		"signs":                 {sample.Input{Points: Mapped(Normal(rng, 500, 3), func(v float64) float64 { return math.Copysign(1, v) })}, 8},
		"a histogram of counts": {sample.Input{Points: bins, Weights: counts}, 50},
		"a histogram of shares": {sample.Input{Points: bins, Weights: floats.ScaleTo(make([]float64, 50), 1e-3, counts)}, 50},
	} {
		if atoms := atomCount(c.Input); atoms != c.atoms {
			t.Errorf("%s: %d atoms, want %d", name, atoms, c.atoms)
		}
	}
}

func notesOf(inputs ...sample.Input) string {
	return strings.Join(Must(Run(context.Background(), Must(Check(inputs, 0, nil)), Settings{})).Notes, "\n")
}

func TestASeriesWithoutGroupsIsNoted(t *testing.T) {
	x, y := Normal(Rand(1), 500, 3), sample.Input{Points: Normal(Rand(2), 500, 3)}
	if notes := notesOf(sample.Input{Points: x}, y); notes != "" {
		t.Errorf("independent rows: %s", notes)
	}
	groups := make([]string, x.Rows)
	for i := 1; i < x.Rows; i++ {
		floats.AddScaled(x.Row(i), 0.8, x.Row(i-1))
		groups[i] = string(rune('a' + i/50))
	}
	if notes := notesOf(sample.Input{Points: x}, y); !strings.Contains(notes, "--group") {
		t.Errorf("a series: %q", notes)
	}
	if notes := notesOf(sample.Input{Points: x, Groups: groups}, y); notes != "" {
		t.Errorf("a series with groups: %s", notes)
	}
}

func TestTestRowsThatWereTrainedOnAreLeftOut(t *testing.T) {
	x, y := Normal(Rand(1), 300, 2), Normal(Rand(2), 300, 2)
	inputs := func(x, y sample.Matrix, firstTestRow int) []sample.Input {
		return Must(Check([]sample.Input{
			{Points: x.Slice(0, 200)}, {Points: y.Slice(0, 200)}, {Points: x.Slice(firstTestRow, firstTestRow+100)}, {Points: y.Slice(200, 300)},
		}, 0, nil))
	}
	if p := Must(Run(t.Context(), inputs(x, y, 170), Settings{})); p.Test.Source.Rows != 70 || !strings.Contains(p.Notes[0], "30 of the 100") {
		t.Errorf("%d test rows remain: %v", p.Test.Source.Rows, p.Notes)
	}
	if notes := notesOf(inputs(x, y, 0)...); !strings.Contains(notes, "not held out") {
		t.Errorf("every row repeated: %q", notes)
	}
	if _, err := Run(t.Context(), inputs(x, y, 0), Settings{Adapt: true}); err == nil {
		t.Error("a stack accepts a test on its training rows")
	}
	for _, step := range []float64{1, 0.2, 0.05} {
		rounded := func(v float64) float64 { return math.Round(v / step) }
		if notes := notesOf(inputs(Mapped(x, rounded), Mapped(y, rounded), 200)...); notes != "" {
			t.Errorf("values rounded to %v coincide by chance, but: %s", step, notes)
		}
	}
}

func TestOnlyChanceDifferencesOfClustersAreEvenedOut(t *testing.T) {
	rng := Rand(1)
	p := problem.Mixture{Dim: 3, Clusters: 4, Separation: 10, Change: problem.Shifted}.New(rng)
	x, y := p.Source(800, rng), p.Target(800, rng)
	even := Must(Run(t.Context(), []sample.Input{{Points: x}, {Points: y}}, Settings{Adapt: true}))
	var shares [2][4]float64
	for side, s := range even.Sides() {
		for i, label := range s.Labels {
			shares[side][label] += s.Weights[i]
		}
	}
	Close(t, "the clusters' shares", shares[0][:], shares[1][:], 1e-12)
	if slices.Min(shares[0][:]) < 0.05 {
		t.Errorf("the shares are %v", shares[0])
	}

	var fewer []int // without half of the first cluster
	for j, label := range even.Target.Labels {
		if label != 0 || j%2 == 0 {
			fewer = append(fewer, j)
		}
	}
	uneven := Must(Run(t.Context(), []sample.Input{{Points: x}, {Points: y.Take(fewer)}}, Settings{Adapt: true}))
	if uneven.Target.Labels != nil {
		t.Error("a real difference of shares was evened out")
	}
}

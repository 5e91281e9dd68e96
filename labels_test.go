package brenier_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// part is some rows of one label: standard normal points in the plane, through a map.
type part struct {
	label string
	rows  int
	shape func(float64) float64
}

func join(seed int, parts ...part) (s brenier.Sample) {
	rng := Rand(seed)
	s.Points.Cols = 2
	for _, p := range parts {
		s.Points.Data = append(s.Points.Data, Mapped(Normal(rng, p.rows, 2), p.shape).Data...)
		s.Points.Rows += p.rows
		s.Labels = append(s.Labels, slices.Repeat([]string{p.label}, p.rows)...)
	}
	return s
}

func plus(shift float64) func(float64) float64 { return func(z float64) float64 { return z + shift } }

func bent(z float64) float64 { return z + 1.5*math.Tanh(2*z) }

func lineOf(model *brenier.Model, label string) brenier.Label {
	lines := model.Leaderboard.Labels
	return lines[slices.IndexFunc(lines, func(l brenier.Label) bool { return l.Name == label })]
}

func TestSmallLabelsBorrowAsFarAsTheirRowsAgree(t *testing.T) {
	const draws = 8
	var alike, alone, apart float64
	for seed := range draws {
		x := join(seed, part{"large", 1500, plus(0)}, part{"alike", 25, plus(0)}, part{"apart", 60, plus(12)})
		y := join(100+seed, part{"large", 1500, bent}, part{"alike", 25, bent}, part{"apart", 60, plus(18)})
		model, fresh := reloaded(fitSamples(t, x, y, brenier.Options{Candidates: structured})), Normal(Rand(9), 500, 2)
		to := func(label string, points brenier.Matrix) brenier.Matrix {
			return Must(model.Transport(t.Context(), points, brenier.ApplyOptions{To: label})).Points
		}
		own := fit(t, x.Points.Take(rowsOf(x, "alike")), y.Points.Take(rowsOf(y, "alike")), brenier.Options{Candidates: structured})
		alike += problem.Error(to("alike", fresh), Mapped(fresh, bent)) / draws
		alone += problem.Error(apply(t, own, fresh), Mapped(fresh, bent)) / draws
		apart += problem.Error(to("apart", Mapped(fresh, plus(12))), Mapped(fresh, plus(18))) / draws
	}
	if alike > alone/3 || apart > 0.3 {
		t.Errorf("a label like the others has the error %.2f, against %.2f alone; one unlike them has %.2f", alike, alone, apart)
	}
}

func TestALabelThatOneSideLacksIsNamedAndGetsThePooledMap(t *testing.T) {
	x := join(1, part{"a", 400, plus(0)}, part{"gone", 400, plus(5)}, part{"tiny", 3, plus(0)})
	y := join(2, part{"a", 400, plus(1)}, part{"new", 400, plus(-5)}, part{"tiny", 2, plus(1)})
	model := fitSamples(t, x, y, brenier.Options{Candidates: structured})
	if uvp := problem.UVP(applyByLabel(t, model, x), Affine(x.Points, 1, 1)); uvp > 1 {
		t.Errorf("the error is %.2f%%", uvp)
	}
	for label, reason := range map[string]string{"gone": "target lacks", "new": "source lacks", "tiny": "too few"} {
		if line := lineOf(model, label); line.Selected != "pooled" || !strings.Contains(line.Note, reason) {
			t.Errorf("%+v", line)
		}
	}
	if !hasNote(model, "get it: gone") || lineOf(model, "gone").Growth != 0 {
		t.Errorf("the notes are %q", model.Leaderboard.Notes)
	}
}

func TestLabelsOnOneSide(t *testing.T) {
	batches := join(1, part{"1", 500, plus(1)}, part{"2", 500, plus(-2)}, part{"far", 9, plus(300)})
	reference, fresh := brenier.Sample{Points: Normal(Rand(2), 600, 2)}, Normal(Rand(3), 200, 2)
	onto, from := fitSamples(
		t,
		batches,
		reference,
		brenier.Options{Candidates: structured},
	), fitSamples(
		t,
		reference,
		batches,
		brenier.Options{Candidates: structured},
	)
	for label, shift := range map[string]float64{"1.0": 1, "02": -2, "far": 300} {
		own, shifted := slices.Repeat([]string{label}, fresh.Rows), Affine(fresh, 1, shift)
		for _, c := range []struct {
			model      *brenier.Model
			options    brenier.ApplyOptions
			give, want brenier.Matrix
		}{
			{onto, brenier.ApplyOptions{Labels: own}, shifted, fresh},
			{onto, brenier.ApplyOptions{To: label, Inverse: true}, fresh, shifted},
			{from, brenier.ApplyOptions{To: label}, fresh, shifted},
			{from, brenier.ApplyOptions{Labels: own, Inverse: true}, shifted, fresh},
		} {
			limit := 0.1 + shift/300 // the far label has few rows
			if miss := problem.Error(Must(reloaded(c.model).Transport(t.Context(), c.give, c.options)).Points, c.want); miss > limit {
				t.Errorf("label %s, inverse=%v: the error is %.2f", label, c.options.Inverse, miss)
			}
		}
	}
	for want, options := range map[string]brenier.ApplyOptions{
		`choose one with --to, from "1", "2", "far"`: {},
		`no label "3"`:         {To: "3"},
		"2 labels for 200":     {Labels: []string{"1", "2"}},
		"row 1: it has no lab": {Labels: make([]string, 200)},
	} {
		if _, err := from.Transport(t.Context(), fresh, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARowsDrawDoesNotDependOnTheOtherRowsLabels(t *testing.T) {
	counts := func(z float64) float64 { return math.Floor(math.Exp(z / 2)) }
	x := join(1, part{"a", 300, counts}, part{"b", 300, counts})
	y := join(2, part{"a", 300, math.Exp}, part{"b", 300, plus(4)})
	model := fitSamples(t, x, y, brenier.Options{Candidates: structured})
	all := Must(model.Transport(t.Context(), x.Points, brenier.ApplyOptions{Labels: x.Labels, Sample: true})).Points
	options := brenier.ApplyOptions{Labels: x.Labels[290:320], Sample: true, FirstRow: 290}
	some := Must(model.Transport(t.Context(), x.Points.Slice(290, 320), options)).Points
	Close(t, "the draws", some.Data, all.Slice(290, 320).Data, 0)
}

func TestEachLabelOfCountsGetsItsOwnMean(t *testing.T) {
	counts := func(shift float64) func(float64) float64 {
		return func(z float64) float64 { return math.Max(0, math.Round(z+shift)) }
	}
	x := join(1, part{"low", 300, counts(0)}, part{"high", 300, counts(12)}, part{"weightless", 20, counts(0)})
	y := join(2, part{"low", 300, counts(1)}, part{"high", 300, counts(13)})
	x.Weights = slices.Concat(slices.Repeat([]float64{1}, 600), make([]float64, 20))
	images := applyByLabel(t, fitSamples(t, x, y, brenier.Options{Candidates: structured}), x)
	for _, label := range []string{"low", "high"} {
		got, want := sample.Uniform(images.Take(rowsOf(x, label))).Mean(), sample.Uniform(y.Points.Take(rowsOf(y, label))).Mean()
		if math.Abs(got[0]-want[0]) > 0.3 || math.Abs(got[1]-want[1]) > 0.3 {
			t.Errorf("%s has the means %.2f, want %.2f", label, got, want)
		}
	}
}

func TestLabelsAsShardsGiveTheLocalMaps(t *testing.T) {
	x := join(1, part{"a", 150, plus(0)}, part{"b/..", 120, plus(3)}, part{"tiny", 2, plus(0)})
	y := join(2, part{"a", 150, bent}, part{"b/..", 120, plus(1)}, part{"tiny", 2, plus(0)})
	options := brenier.Options{Candidates: []string{"quantile", "sinkhorn:eps=0.3", "stack"}}
	local := applyByLabel(t, fitSamples(t, x, y, options), x)
	options.Workdir = t.TempDir()
	for shard := range 3 {
		if pending, _, err := brenier.PendingShards(x, y, options); err != nil || len(pending) == 0 {
			t.Fatalf("before shard %d, %v are pending: %v", shard, pending, err)
		}
		Must(brenier.FitShard(t.Context(), x, y, options, shard, 3))
	}
	if pending, _, err := brenier.PendingShards(x, y, options); err != nil || pending != nil {
		t.Fatalf("after all shards, %v are pending: %v", pending, err)
	}
	Close(t, "the images", applyByLabel(t, fitSamples(t, x, y, options), x).Data, local.Data, 1e-3)
}

func TestLabelsWithTestSamplesGroupsAndNamedCandidates(t *testing.T) {
	x, y := join(1, part{"a", 200, plus(0)}, part{"b", 200, plus(0)}), join(2, part{"a", 200, plus(1)}, part{"b", 200, plus(-1)})
	grouped := func(s brenier.Sample) brenier.Sample {
		for i := range s.Points.Rows {
			s.Groups = append(s.Groups, fmt.Sprint(i%7))
		}
		return s
	}
	want := sample.Concat(Affine(x.Points.Slice(0, 200), 1, 1), Affine(x.Points.Slice(200, 400), 1, -1))
	testX, testY := join(3, part{"a", 100, plus(0)}), join(4, part{"a", 100, plus(1)})
	for name, model := range map[string]*brenier.Model{
		"test samples": fitSamples(t, x, y, brenier.Options{Candidates: structured, TestSource: &testX, TestTarget: &testY}),
		"groups":       fitSamples(t, grouped(x), grouped(y), brenier.Options{Candidates: structured, Standardize: true}),
		"no stack":     fitSamples(t, x, y, brenier.Options{Candidates: []string{"shift"}}),
		"components":   fitSamples(t, x, y, brenier.Options{Candidates: structured, PCA: 1, Folds: 40}),
	} {
		if miss := problem.Error(applyByLabel(t, reloaded(model), x), want); miss > 0.2 {
			t.Errorf("%s: the error is %.2f with %q and %q", name, miss, lineOf(model, "a").Note, lineOf(model, "b").Note)
		}
	}
}

func TestMatchFindsPartnersAndCarriesTypes(t *testing.T) {
	x := join(1, part{"a", 150, plus(1e6)}, part{"b", 150, plus(1e6 + 8)})
	order := Rand(2).Perm(300)
	y := x.Rows(order)
	y.Points = Affine(y.Points, 2, -3)
	model := fit(t, x.Points, y.Points, brenier.Options{Candidates: []string{"gaussian:covariance=isotropic"}})
	source, target := brenier.Sample{Points: x.Points}, brenier.Sample{Points: y.Points}

	both := Must(model.Match(t.Context(), source, target, brenier.MatchOptions{Count: 4, SourceTypes: x.Labels, TargetTypes: y.Labels}))
	for j, i := range order {
		total := 0.0
		for _, p := range both.Partners[i] {
			total += p.Probability
		}
		if len(both.Partners[i]) != 4 || both.Partners[i][0].Row != j || math.Abs(total-1) > 1e-12 {
			t.Fatalf("row %d has the partners %v, and its own image is row %d", i, both.Partners[i], j)
		}
	}
	Close(t, "the table", slices.Concat(both.Table.Shares...), []float64{1, 0, 0, 1}, 0)

	carried := Must(model.Match(t.Context(), source, target, brenier.MatchOptions{SourceTypes: x.Labels}))
	for j, vote := range carried.TargetVotes {
		if vote.Label != y.Labels[j] || both.SourceVotes[j].Label != x.Labels[j] {
			t.Fatalf("row %d has the votes %v and %v", j, vote, both.SourceVotes[j])
		}
	}
}

package brenier_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/internal/testkit/cases"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/problem"
)

func only(candidates ...string) brenier.Options { return brenier.Options{Candidates: candidates} }

func verdictOn(t *testing.T, source, target brenier.Sample, options brenier.Options) *brenier.Verdict {
	return Must(brenier.Fit(t.Context(), source, target, options)).Leaderboard.Verdict
}

func drawVerdict(t *testing.T, c cases.Case, seed int, options brenier.Options) *brenier.Verdict {
	source, target := c.Draw(Rand(seed))
	return verdictOn(t, source, target, options)
}

func fails(v *brenier.Verdict) bool { return v.Matches != nil && !*v.Matches }

func TestFalseAlarmsAreRare(t *testing.T) {
	const drawsEach = 20
	var draws, effects, failures float64
	for k, c := range cases.Alike {
		ofCase := 0
		for seed := range drawsEach {
			v := drawVerdict(t, c, 1000*k+seed, only("identity"))
			draws++
			if *v.EffectP < 0.05 {
				effects++
				ofCase++
			}
			if fails(v) {
				failures++
				ofCase++
			}
		}
		if ofCase > drawsEach/2 {
			t.Errorf("%s: %d alarms in %d draws", c.Name, ofCase, drawsEach)
		}
	}
	if effects/draws > 0.08 || failures/draws > 0.08 {
		t.Errorf("of %v draws, %v show an effect and %v fail", draws, effects, failures)
	}
}

func TestAnEstimatedMapThatIsRightPasses(t *testing.T) {
	failures := 0
	for k, c := range cases.Affinely {
		for seed := range 4 {
			if fails(drawVerdict(t, c, 100*k+seed, only("gaussian"))) {
				failures++
			}
		}
	}
	// Many test rows see the noise of few training rows, which is no fault of the map.
	for seed := range 8 {
		rng, options := Rand(seed), only("gaussian")
		options.TestSource, options.TestTarget = &brenier.Sample{Points: Normal(rng, 3000, 3)}, &brenier.Sample{Points: Normal(rng, 3000, 3)}
		if fails(fit(t, Normal(rng, 200, 3), Normal(rng, 200, 3), options).Leaderboard.Verdict) {
			failures++
		}
	}
	if failures > 3 {
		t.Errorf("%d of 40 right maps fail", failures)
	}
}

func TestWhatTheGaussianMapMissesIsCaughtAndNamed(t *testing.T) {
	for _, c := range cases.Missed {
		for seed := range 3 {
			options := only("gaussian")
			options.PCA = 2 * (seed / 2) // the test is in the user's columns, whatever the fit was in
			v := drawVerdict(t, c, seed, options)
			if !fails(v) || options.PCA == 0 && !slices.ContainsFunc(v.Misses, c.IsNamedBy) {
				t.Errorf("%s, seed %d: %+v", c.Name, seed, v.Misses)
			}
			if len(c.Columns) == 1 && !slices.Contains(v.MismatchedColumns, fmt.Sprint("column ", c.Columns[0])) {
				t.Errorf("%s, seed %d: the columns that fail are %v", c.Name, seed, v.MismatchedColumns)
			}
		}
	}
}

func TestAMissHasItsTrueSize(t *testing.T) {
	x := Normal(Rand(1), 4000, 1)
	y := Mapped(Normal(Rand(2), 4000, 1), func(v float64) float64 { return max(v, -1) })
	miss := fit(t, x, y, only("identity")).Leaderboard.Verdict.Misses[0]
	if miss.Kind != leaderboard.OutOfRange || math.Abs(miss.Size-0.1587) > 0.02 || miss.Trifle {
		t.Errorf("Φ(−1) of the rows are out of range, but the miss is %+v", miss)
	}
}

func TestASmallMissInManyRowsIsATrifle(t *testing.T) {
	// One target row in a hundred lies far out, where no source row goes.
	x, y := Normal(Rand(1), 100_000, 1), Normal(Rand(2), 100_000, 1)
	for i := 0; i < y.Rows; i += 100 {
		y.Data[i] = 4 + y.Data[i]/10
	}
	v := fit(t, x, y, only("identity")).Leaderboard.Verdict
	if fails(v) || len(v.Misses) != 1 || !v.Misses[0].Trifle || len(v.MismatchedColumns) > 0 {
		t.Errorf("%+v", v)
	}
}

func TestTooFewRowsOrGroupsAreSaidToBe(t *testing.T) {
	v := fit(t, Normal(Rand(1), 20, 3), Normal(Rand(2), 20, 3), only("gaussian")).Leaderboard.Verdict
	if v.Matches != nil || !strings.Contains(v.Undecided, "too few rows") {
		t.Errorf("20 rows: %+v", v)
	}
	threeGroups := cases.Alike[slices.IndexFunc(cases.Alike, func(c cases.Case) bool { return strings.HasPrefix(c.Name, "3 groups") })]
	source, target := threeGroups.Draw(Rand(1))
	v = verdictOn(t, source, target, only("identity"))
	if v.Matches != nil || !strings.Contains(v.Undecided, "too few groups") || v.Groups != 3 {
		t.Errorf("3 groups: %+v", v)
	}
	target.Points = Affine(target.Points, 1, 10) // no difference between groups excuses this
	v = verdictOn(t, source, target, only("identity"))
	if !fails(v) || *v.EffectP > 0.05 {
		t.Errorf("3 groups, far apart: %+v", v)
	}
}

func TestAFewMovedRowsAreFoundMoreOftenThanByTheEnergyTest(t *testing.T) {
	var ours, theirs [2]int // on shifts, and on subpopulations
	for k, c := range cases.Faint {
		kind := 0
		if strings.HasPrefix(c.Name, "10%") {
			kind = 1
		}
		for seed := range 20 {
			rng := Rand(100*k + seed)
			source, target := c.Draw(rng)
			if *verdictOn(t, source, target, only("identity")).EffectP < 0.05 {
				ours[kind]++
			}
			if cases.EnergyTest(source.Points, target.Points, rng) < 0.05 {
				theirs[kind]++
			}
		}
	}
	if ours[0] < theirs[0] || ours[1] <= theirs[1] {
		t.Errorf("found %v times, against %v", ours, theirs)
	}
}

func TestChangesAreRankedInEachColumnsOwnUnits(t *testing.T) {
	x := Table(Rand(1), 2000, 3, func(z []float64) []float64 { return []float64{1000 * z[0], z[1], 0.001 * z[2]} })
	y := Table(Rand(2), 2000, 3, func(z []float64) []float64 { return []float64{1000*z[0] + 200, 2 * z[1], 0.001*z[2] + 0.003} })
	v := fit(t, x, y, only("gaussian")).Leaderboard.Verdict
	for place, change := range v.Changes {
		before, after := x.Column(change.Position-1), y.Column(change.Position-1)
		welch := math.Sqrt(stat.Variance(before, nil)/2000 + stat.Variance(after, nil)/2000)
		got := []float64{change.Mean.Value / welch, change.Mean.Stderr / welch, change.Deviation.Value / welch}
		want := []float64{
			(stat.Mean(after, nil) - stat.Mean(before, nil)) / welch,
			1,
			(stat.StdDev(after, nil) - stat.StdDev(before, nil)) / welch,
		}
		Close(t, change.Column, got, want, 2e-3)
		// The deviation of normal values has a standard error √2 times smaller than their mean.
		if change.Position != 3-place || math.Abs(change.Deviation.Stderr*math.Sqrt2/welch-1) > 0.1 {
			t.Errorf("place %d has %+v", place, change)
		}
	}
	if *v.EffectP > 1e-5 || *v.Removed < 0.9 || *fit(t, x, y, only("identity")).Leaderboard.Verdict.Removed > 0.01 {
		t.Errorf("%+v", v)
	}
}

// labelled has rows of two labels. In the second, the target's first column is rectified.
func labelled(rows int) (source, target brenier.Sample) {
	labels := slices.Repeat([]string{"plain", "bent"}, rows/2)
	source = brenier.Sample{Points: Normal(Rand(1), rows, 2), Labels: labels}
	target = brenier.Sample{Points: Normal(Rand(2), rows, 2), Labels: labels}
	for i := 0; i < rows; i += 2 {
		floats.AddConst(5, target.Points.Row(i))
		target.Points.Row(i + 1)[0] = max(target.Points.Row(i + 1)[0], 0)
	}
	return source, target
}

func TestWithLabelsTheVerdictIsOnTheirOwnMaps(t *testing.T) {
	source, target := labelled(1200)
	v := verdictOn(t, source, target, only("gaussian"))
	if !fails(v) || v.Misses[0].Label != "bent" || !slices.Equal(v.MismatchedColumns, []string{"column 1"}) {
		t.Errorf("as fitted: %+v", v.Misses)
	}
	v = verdictOn(t, source, target, only("gaussian", "stack"))
	if !*v.Matches {
		t.Errorf("finished: %+v", v.Misses)
	}
}

func TestTheSamplingErrorOfAShiftIsThatOfTheMeans(t *testing.T) {
	const rows, columns = 500, 40
	x, y := Normal(Rand(1), rows, columns), Affine(Normal(Rand(2), rows, columns), 1, 3)
	for _, components := range []int{0, 2} {
		model := reloaded(fit(t, x, y, brenier.Options{Candidates: []string{"shift"}, Replicates: 10, PCA: components}))
		want := columns * 2.0 / rows
		stated := model.Leaderboard.Verdict.SamplingError.MeanSquare
		each := Must(model.Errors(t.Context(), x, brenier.ApplyOptions{})).Data
		if stated < 0.9*want || stated > 1.5*want || math.Abs(floats.Dot(each, each)/rows/stated-1) > 1e-6 {
			t.Errorf("%d components: the error is %v, and should be about %v", components, stated, want)
		}
	}
}

func TestTheSamplingErrorIsMostlyWithinAFactorOfTwoOfTheTrueError(t *testing.T) {
	var ratios []float64
	for _, name := range []string{"radial", "clustered", "factors"} {
		x, y, fresh, truth := known(name, 1000, 8, 21)
		model := fit(t, x, y, brenier.Options{Replicates: 2})
		ratios = append(ratios, model.Leaderboard.Verdict.SamplingError.MeanSquare/problem.Error(apply(t, model, fresh), truth))
	}
	if floats.Count(func(ratio float64) bool { return ratio > 0.5 && ratio < 2 }, ratios) < 2 {
		t.Errorf("the stated errors are %.2f times the true ones", ratios)
	}
}

func TestEachLabelHasItsOwnSamplingError(t *testing.T) {
	source, target := labelled(600)
	options := only("gaussian", "stack")
	without := Must(brenier.Fit(t.Context(), source, target, options))
	options.Replicates = 3
	model := Must(brenier.Fit(t.Context(), source, target, options))
	routed := brenier.ApplyOptions{Labels: source.Labels}
	each := Must(reloaded(model).Errors(t.Context(), source.Points, routed)).Data
	stated := model.Leaderboard.Verdict.SamplingError.MeanSquare
	Close(t, "the overall error", []float64{floats.Dot(each, each) / 600 / stated}, []float64{1}, 1e-6)
	moved := Must(model.Transport(t.Context(), source.Points, routed)).Points.Data
	Close(t, "the map", moved, Must(without.Transport(t.Context(), source.Points, routed)).Points.Data, 0)
	if _, err := without.Errors(t.Context(), source.Points, routed); err == nil || !strings.Contains(err.Error(), "--replicates") {
		t.Errorf("without replicates: %v", err)
	}
}

func TestAConstantColumnRaisesNoAlarm(t *testing.T) {
	rng := Rand(5)
	varied, x, y := Normal(rng, 1000, 2), Normal(rng, 1000, 2), Normal(rng, 1000, 2)
	for i := range x.Rows {
		x.Row(i)[1], y.Row(i)[1] = 0.1, 7.3
	}
	for _, source := range []brenier.Matrix{x, varied} {
		board := fit(t, source, y, brenier.Options{Candidates: []string{"gaussian:covariance=full"}}).Leaderboard
		if !*board.Verdict.Matches || board.Notes != nil {
			t.Errorf("the misses are %+v, and the notes %q", board.Verdict.Misses, board.Notes)
		}
	}
}

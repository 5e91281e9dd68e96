package split

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func prepared(source, target sample.Input) *prepare.Problem {
	return Must(prepare.Run(context.Background(), []sample.Input{source, target}, prepare.Settings{KeepOutliers: true}))
}

// inGroups returns points whose first coordinate is the number of their group.
func inGroups(seed int, sizes ...int) sample.Input {
	var groups []string
	var rows [][]float64
	rng := Rand(seed)
	for group, size := range sizes {
		for range size {
			groups, rows = append(groups, fmt.Sprint(group)), append(rows, []float64{float64(group), rng.NormFloat64()})
		}
	}
	return sample.Input{Points: Must(sample.FromRows(rows)), Groups: groups}
}

func TestCopiesStayTogetherAndAtomsAreShared(t *testing.T) {
	points := Normal(Rand(1), 1000, 1)
	copy(points.Data, points.Data[500:600])
	clear(points.Data[700:])
	s := prepare.Clean([]sample.Input{{Points: points}}, true)[0].Set
	partition := Must(Deal(sample.Pair{Source: s, Target: s}, 4, Rand(2)))
	for k := range 4 {
		train, test := partition.HoldOut(k)
		for i, v := range test.Source.Data {
			if slices.Contains(train.Source.Data, v) != (v == 0) || v == 0 && math.Abs(test.Source.Weights[i]-0.3) > 0.01 {
				t.Errorf("part %d: the point %v has the weight %v", k, v, test.Source.Weights[i])
			}
		}
	}
}

func TestAGroupIsInOnePartOnBothSides(t *testing.T) {
	for seed := range 20 {
		groups := 2 + seed
		p := prepared(inGroups(seed, slices.Repeat([]int{9}, groups)...), inGroups(100+seed, slices.Repeat([]int{5}, groups)...))
		partition := Must(Deal(p.Pair, 4, Rand(seed)))
		if partition.Parts() != min(4, groups) {
			t.Fatalf("%d groups make %d parts", groups, partition.Parts())
		}
		for k := range partition.Parts() {
			train, test := partition.HoldOut(k)
			held := slices.Concat(test.Source.Groups, test.Target.Groups)
			for _, group := range slices.Concat(train.Source.Groups, train.Target.Groups) {
				if slices.Contains(held, group) {
					t.Fatalf("seed %d: group %v is on both sides", seed, group)
				}
			}
		}
	}
}

func TestPartsHaveEqualMassWhateverTheWeightsAndOrder(t *testing.T) {
	rng := Rand(1)
	s := sample.Uniform(Normal(rng, 400, 1))
	for i := range s.Weights {
		s.Data[i] += 100 * float64(i%2)
		s.Weights[i] = math.Exp(rng.NormFloat64())
	}
	floats.Scale(1/floats.Sum(s.Weights), s.Weights)
	partition := Must(Inner(sample.Pair{Source: s, Target: s}, 2, rng))
	for k := range 2 {
		mass := partition.Mass(k)
		Close(t, "a half's mass", mass[:], []float64{0.5, 0.5}, 0.01)
		Close(t, "a half's mean of alternating rows", partition.HeldOut(k).Source.Mean(), s.Mean(), 0.25)
	}
}

func TestOneSplitTrainsOnTheLargestGroup(t *testing.T) {
	p := prepared(inGroups(1, 900, 40, 30, 30), inGroups(2, 900, 40, 30, 30))
	if train := Must(Run(p, Settings{Folds: 1})).Kept[0].Train; train.Source.Rows < 900 {
		t.Errorf("it trains on %d of 1000 rows", train.Source.Rows)
	}
}

func TestAFoldCountsByItsMass(t *testing.T) {
	p := prepared(inGroups(1, 300, 200, 100, 1), sample.Input{Points: Normal(Rand(2), 500, 2)})
	heldOut := Must(Run(p, Settings{})).HeldOut
	Close(t, "the mean of the held-out sources", heldOut.Source.Mean(), p.Source.Mean(), 1e-12)
	Close(t, "the mean of the held-out targets", heldOut.Target.Mean(), p.Target.Mean(), 1e-12)
}

func TestManyFoldsAreNotAllKept(t *testing.T) {
	p := prepared(sample.Input{Points: Normal(Rand(1), 20_000, 30)}, sample.Input{Points: Normal(Rand(2), 20_000, 30)})
	folds := Must(Run(p, Settings{Folds: 100}))
	last := Must(folds.Open(99))
	if len(folds.Kept) != policy.DefaultFolds || folds.HeldOut.Source.Rows != 20_000 || last.Train.Source.Rows != 19_800 {
		t.Errorf("%d folds are kept, %d rows held out, and %d trained on", len(folds.Kept), folds.HeldOut.Source.Rows, last.Train.Source.Rows)
	}
}

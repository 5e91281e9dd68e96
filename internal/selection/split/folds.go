package split

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Settings control [Run]. The zero value works.
type Settings struct {
	prepare.Scoring
	// Folds is the number of folds, 1 for a single split, or zero to choose by size.
	Folds int
	Seed  uint64
	// Inherit, unless nil, takes the place of Folds.
	Inherit *Inheritance
}

// Fold is a training problem and the criterion on the rows held out from it.
type Fold struct {
	// Name tells the fold's files apart in a work directory. The main fold's is empty.
	Name  string
	Train *family.Data
	Test  *semidual.Criterion
}

// Folds are the splits of one problem.
type Folds struct {
	// Kept are the first folds, which stay in memory. The others are made again whenever they are needed; see [Folds.Open].
	Kept []Fold
	// HeldOut is the held-out rows of every fold, in order. Each fold weighs as much in it as its rows do in the samples.
	HeldOut sample.Pair

	starts   [][2]int // each fold's first row in the two sides of HeldOut, and then their ends
	open     func(k int) (Fold, error)
	mainRows sample.Pair
	// partition is what the folds were cut from, if it was dealt here, and first its part that the main fold holds out.
	partition Partition
	first     int
}

// Run cuts a problem into folds. With test samples it has one.
func Run(p *prepare.Problem, s Settings) (*Folds, error) {
	switch {
	case p.Test != nil:
		only := cut{number: 1, heldOut: *p.Test, mass: [2]float64{1, 1}, training: func() sample.Pair { return p.Pair }}
		return assemble(p, s, []cut{only})
	case s.Inherit != nil:
		partition, parts := s.Inherit.cut(p, s.Seed)
		if parts == nil {
			return nil, &prepare.ScarceError{Short: prepare.TooFewRows, Long: "no fold has rows of both samples on both its sides"}
		}
		return assemble(p, s, partition.cuts(parts, 0, s.Seed))
	}
	count := s.Folds
	if count == 0 {
		count = defaultCount(p.Pair)
	}
	parts := count
	if count == 1 {
		parts = policy.DefaultFolds
	}
	partition, err := Deal(p.Pair, parts, policy.Folds.Rand(s.Seed, 0))
	if err != nil {
		return nil, err
	}

	// The main fold, which comes first, stands for all in a race and in the work directory.
	first := partition.typical()
	places := make([]int, min(count, partition.Parts()))
	for k := range places {
		places[k] = k
	}
	f, err := assemble(p, s, partition.cuts(places, first, s.Seed))
	f.partition, f.first = partition, first
	return f, err
}

// cut is the rows of one fold.
type cut struct {
	// number is the fold's, from 1.
	number   int
	heldOut  sample.Pair
	mass     [2]float64
	training func() sample.Pair
}

// cuts holds out the parts that lie the given numbers of places after the first.
func (p Partition) cuts(places []int, first int, seed uint64) []cut {
	mostRows := policy.MostHeldOut * policy.DefaultFolds / max(len(places), policy.DefaultFolds)
	cuts := make([]cut, len(places))
	parallel.For(len(cuts), func(k int) {
		part := (first + places[k]) % p.parts
		cuts[k] = cut{
			number:   1 + places[k],
			heldOut:  p.HeldOut(part).Thin(mostRows, policy.HeldOutRows.Rand(seed, k)),
			mass:     p.Mass(part),
			training: func() sample.Pair { return p.Training(part) },
		}
	})
	return cuts
}

func defaultCount(pair sample.Pair) int {
	fewGroups := func(s sample.Set) bool { return s.Groups != nil && s.GroupCount() < policy.GroupsForOneSplit }
	if max(pair.Source.Rows, pair.Target.Rows) <= policy.CrossValidateUpTo || fewGroups(pair.Source) || fewGroups(pair.Target) {
		return policy.DefaultFolds
	}
	return 1
}

func assemble(p *prepare.Problem, s Settings, cuts []cut) (*Folds, error) {
	f := &Folds{starts: make([][2]int, len(cuts)+1)}
	for side, joined := range []*sample.Set{&f.HeldOut.Source, &f.HeldOut.Target} {
		sets, shares := make([]sample.Set, len(cuts)), make([]float64, len(cuts))
		for k, c := range cuts {
			sets[k], shares[k] = c.heldOut.Sides()[side], c.mass[side]
			f.starts[k+1][side] = f.starts[k][side] + sets[k].Rows
		}
		*joined = sample.Join(sets, shares)
	}
	anchor := anchorFor(f.HeldOut, s.Seed)
	f.open = func(k int) (Fold, error) {
		data, err := Training(p, cuts[k].training(), s)
		data.Fold = cuts[k].number
		fold := Fold{Train: data, Test: s.Criterion(p.Frame, cuts[k].heldOut, data.Gaussian)}
		fold.Test.Anchor = anchor
		if k > 0 {
			fold.Name = fmt.Sprint("fold", k+1)
		}
		return fold, err
	}

	const bytesOfFits = 1 << 20 // a rough allowance for the fits that do not grow with the rows
	foldBytes := bytesOfFits + 8*(len(p.Source.Data)+len(p.Target.Data))
	f.Kept = make([]Fold, min(len(cuts), max(policy.DefaultFolds, policy.KeptBytes/foldBytes)))
	errs := make([]error, len(f.Kept))
	parallel.For(len(f.Kept), func(k int) { f.Kept[k], errs[k] = f.open(k) })
	f.mainRows = f.Kept[0].Train.Pair
	return f, errors.Join(errs...)
}

// anchorFor picks the points on which every fold's potentials get the mean zero.
// Their noise should be small beside that of one draw, which with groups is a whole group's mean.
func anchorFor(heldOut sample.Pair, seed uint64) sample.Set {
	const usualRows, rowsWithGroups = 64, 2000
	rows := usualRows
	if heldOut.Source.Groups != nil || heldOut.Target.Groups != nil {
		rows = rowsWithGroups
	}
	return heldOut.Source.Thin(rows, policy.Anchor.Rand(seed, 0))
}

// Training returns what a family is given to fit the given rows of a problem.
func Training(p *prepare.Problem, rows sample.Pair, s Settings) (*family.Data, error) {
	g, err := gaussian.Fit(rows.Source, rows.Target)
	return &family.Data{
		Pair:       rows,
		Split:      Splitter,
		SourceUnit: p.Frame.Source.Unit,
		TargetUnit: p.Frame.Target.Unit,
		Offset:     p.Frame.Offset(&p.Frame.Target, &p.Frame.Source),
		Gaussian:   g,
		Gates:      p.Gates,
		Tolerance:  s.Tolerance,
		Seed:       s.Seed,
	}, err
}

// Splitter is [Inner] as a [family.Splitter].
func Splitter(pair sample.Pair, parts int, rng *rand.Rand) (family.Partition, error) {
	return Inner(pair, parts, rng)
}

// Count returns the number of folds.
func (f *Folds) Count() int { return len(f.starts) - 1 }

// Open returns fold k.
func (f *Folds) Open(k int) (Fold, error) {
	if k < len(f.Kept) {
		return f.Kept[k], nil
	}
	return f.open(k)
}

// Start returns the place of fold k's first row in each side of HeldOut. k may be [Folds.Count].
func (f *Folds) Start(k int) [2]int { return f.starts[k] }

// Share returns fold k's share of the held-out sources.
func (f *Folds) Share(k int) float64 {
	return floats.Sum(f.HeldOut.Source.Weights[f.starts[k][0]:f.starts[k+1][0]])
}

// TrainingRows returns a kept fold's training rows, before any thinning.
func (f *Folds) TrainingRows(k int) sample.Pair {
	if k == 0 {
		return f.mainRows
	}
	return f.Kept[k].Train.Pair
}

// Pool joins a score for each fold into one score on HeldOut, which has no preimages.
func (f *Folds) Pool(scores []semidual.Score) semidual.Score {
	pooled := semidual.Score{Finished: true}
	for k, s := range scores {
		pooled.SourceTerms = append(pooled.SourceTerms, s.SourceTerms...)
		pooled.TargetTerms = append(pooled.TargetTerms, s.TargetTerms...)
		pooled.Anchored = append(pooled.Anchored, s.Anchored...)
		pooled.Slack += s.Slack * floats.Sum(f.HeldOut.Target.Weights[f.starts[k][1]:f.starts[k+1][1]])
		pooled.Finished = pooled.Finished && s.Finished
	}
	pooled.J = floats.Dot(f.HeldOut.Source.Weights, pooled.SourceTerms) + floats.Dot(f.HeldOut.Target.Weights, pooled.TargetTerms)
	return pooled
}

// Main returns the main fold alone.
func (f *Folds) Main() *Folds { return f.alone(f.Kept[0]) }

func (f *Folds) alone(fold Fold) *Folds {
	return &Folds{
		Kept:     []Fold{fold},
		HeldOut:  fold.Test.Pair,
		mainRows: f.mainRows,
		starts:   [][2]int{{}, {fold.Test.Source.Rows, fold.Test.Target.Rows}},
	}
}

// Thin returns the main fold alone, with at most the given number of training points a side, and held-out rows to match.
func (f *Folds) Thin(points int) *Folds {
	const fewestHeldOut = 250
	main := f.Kept[0]
	test := *main.Test
	test.Pair = test.Thin(max(points/2, fewestHeldOut), policy.RaceRows.Rand(main.Train.Seed, points))
	return f.alone(Fold{Name: fmt.Sprint("rows", points), Train: main.Train.Thin(points), Test: &test})
}

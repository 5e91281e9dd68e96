package prepare

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Wide data vary mostly along a few principal axes, and have too few rows to say how a map should bend along the others.
// So the numbers of components compete first, and the candidates are then fitted on the best one.
//
// This cannot be left to the folds. Axes flatter the rows that chose them, and the axes of the frame are chosen by all rows.

// wideFrom is the number of columns from which components compete. Under it every family copes with all the columns.
const wideFrom = 129

var componentCounts = []int{2, 4, 8, 16, 32, 64, 128}

// chooseComponents returns the number of principal components to fit on, or zero for all the columns. pair is in working coordinates.
func chooseComponents(pair sample.Pair, s Settings) (int, error) {
	const mostValues, fewestRows, enoughHeldOut = 1 << 22, 1000, 400
	dense := gaussian.IsDense(pair.Source, pair.Target)
	if !dense { // the contest with a whole matrix needs all the rows that the matrix would get
		pair = pair.Thin(max(fewestRows, mostValues/pair.Source.Cols), policy.Components.Rand(s.Seed, 0))
	}
	partition, err := s.Split(pair, policy.DefaultFolds, policy.Components.Rand(s.Seed, 1))
	if err != nil {
		return 0, nil //nolint:nilerr // too few rows to hold any out say nothing of components
	}
	var total componentTrial
	for part, heldOut := 0, 0; part < partition.Parts() && heldOut < enoughHeldOut; part++ {
		train, test := partition.HoldOut(part)
		trial, err := tryComponents(train, test, dense)
		if err != nil {
			return 0, err
		}
		total.add(trial)
		heldOut += min(test.Source.Rows, test.Target.Rows)
	}
	return total.choice(dense), nil
}

// componentTrial is what held-out rows say of the principal axes of training rows.
type componentTrial struct {
	// scores has J for the Gaussian map on each of componentCounts, and whole that for the map on all columns.
	scores []float64
	whole  float64
	// trained and heldOut are the variances along each axis.
	trained, heldOut []float64
}

func (t *componentTrial) add(other componentTrial) {
	sum := func(a, b []float64) []float64 {
		if a == nil {
			return b
		}
		common := min(len(a), len(b))
		return floats.AddTo(a[:common], a[:common], b[:common])
	}
	t.scores, t.whole = sum(t.scores, other.scores), t.whole+other.whole
	t.trained, t.heldOut = sum(t.trained, other.trained), sum(t.heldOut, other.heldOut)
}

// choice takes the count with the least J. The Gaussian map is blind to bends, so the leading axes are added to those
// for as long as new rows vary along them as the training rows did.
func (t componentTrial) choice(dense bool) int {
	const steady, mostForBends = 0.7, 32
	if len(t.scores) == 0 || dense && t.whole < floats.Min(t.scores) {
		return 0
	}
	steadyAxes := 0
	for steadyAxes < min(mostForBends, len(t.trained)) && t.heldOut[steadyAxes] >= steady*t.trained[steadyAxes] {
		steadyAxes++
	}
	return max(componentCounts[floats.MinIdx(t.scores)], steadyAxes)
}

func tryComponents(train, test sample.Pair, dense bool) (t componentTrial, err error) {
	const rowsPerComponent = 4
	isotropic := gaussian.Isotropic(train.Source, train.Target)
	deviations := func(p sample.Pair) sample.Matrix {
		return sample.Concat(linalg.Deviations(p.Source, isotropic.From), linalg.Deviations(p.Target, isotropic.To))
	}
	most := min(slices.Max(componentCounts), max(componentCounts[0], min(train.Source.Rows, train.Target.Rows)/rowsPerComponent))
	trainedRows := deviations(train)
	axes, err := linalg.PrincipalAxes(trainedRows, most)
	if err != nil || axes.Rows == 0 {
		return t, err
	}
	along := func(m sample.Matrix, count int) sample.Matrix {
		return linalg.Mul(m, linalg.Transpose(axes.Slice(0, count)))
	}
	t.trained, t.heldOut = columnSquares(along(trainedRows, axes.Rows)), columnSquares(along(deviations(test), axes.Rows))

	score := func(a *potential.Form) (float64, error) {
		q := &potential.Quadratic{A: a, From: isotropic.From, To: isotropic.To}
		s, err := (&semidual.Criterion{Pair: test, Gaussian: q}).Score(context.Background(), q, sample.Matrix{})
		return s.J, err
	}
	sourceTotal, targetTotal := totalVariance(train.Source), totalVariance(train.Target)
	for _, count := range componentCounts {
		if count > axes.Rows {
			break
		}
		source, target := train.Source.At(along(train.Source.Matrix, count)), train.Target.At(along(train.Target.Matrix, count))
		inside, err := gaussian.Fit(source, target)
		if err != nil {
			return t, err
		}
		rest := restDeviation(targetTotal, totalVariance(target)) / restDeviation(sourceTotal, totalVariance(source))
		j, err := score(inside.A.Embed(axes.Slice(0, count), rest))
		if err != nil {
			return t, err
		}
		t.scores = append(t.scores, j)
	}
	if dense {
		whole, err := gaussian.Fit(train.Source, train.Target)
		if err != nil {
			return t, err
		}
		t.whole, err = score(whole.A)
		return t, err
	}
	return t, nil
}

func totalVariance(s sample.Set) float64 { return floats.Sum(s.Variances(s.Mean())) }

func columnSquares(m sample.Matrix) []float64 {
	return sample.Set{Matrix: m, Weights: slices.Repeat([]float64{1}, m.Rows)}.Variances(make([]float64, m.Cols))
}

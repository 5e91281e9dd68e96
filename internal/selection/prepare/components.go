package prepare

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/marginal"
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

// rowsForAxes is the least number of rows a side for that. Fewer bend the axes too much to themselves.
const rowsForAxes = 100

var componentCounts = []int{2, 4, 8, 16, 32, 64, 128}

// chooseComponents returns the number of principal components to fit on, or zero for all the columns. f has no basis yet.
func (f *Frame) chooseComponents(ctx context.Context, raw sample.Pair, s Settings) (int, error) {
	const mostValues, fewestRows, enoughHeldOut = 1 << 22, 1000, 400
	if min(raw.Source.Rows, raw.Target.Rows) < rowsForAxes {
		return 0, nil
	}
	dense := gaussian.IsDense(raw.Source, raw.Target)
	if !dense { // a whole matrix is judged on all the rows that it would get
		raw = raw.Thin(max(fewestRows, mostValues/raw.Source.Cols), policy.Components.Rand(s.Seed, policy.ComponentRows))
	}
	partition, err := s.Split(f.EnterPair(raw), policy.DefaultFolds, policy.Components.Rand(s.Seed, policy.ComponentFolds))
	if err != nil {
		return 0, nil //nolint:nilerr // too few rows to hold any out say nothing of components
	}
	var total componentScores
	for part, heldOut := 0, 0; part < partition.Parts() && heldOut < enoughHeldOut; part++ {
		train, test := partition.HoldOut(part)
		trial := componentTrial{ctx: ctx, train: train, test: test, isotropic: gaussian.Isotropic(train.Source, train.Target)}
		scores := trial.onComponents()
		scores.whole = trial.onAllColumns(gaussian.NoMove(f.Source.Unit, f.Target.Unit, f.Offset(&f.Target, &f.Source)), dense)
		if trial.err != nil {
			return 0, trial.err
		}
		total.add(scores)
		heldOut += min(test.Source.Rows, test.Target.Rows)
	}
	return total.choice(), nil
}

// componentScores are what held-out rows say of the principal axes of training rows.
type componentScores struct {
	// reduced has J for the Gaussian map on each of componentCounts, and whole has it for some affine maps on all the columns.
	reduced, whole []float64
	// trained and heldOut are the variances along each axis.
	trained, heldOut []float64
}

func (c *componentScores) add(other componentScores) {
	sum := func(a, b []float64) []float64 {
		if a == nil {
			return b
		}
		common := min(len(a), len(b))
		return floats.AddTo(a[:common], a[:common], b[:common])
	}
	c.reduced, c.whole = sum(c.reduced, other.reduced), sum(c.whole, other.whole)
	c.trained, c.heldOut = sum(c.trained, other.trained), sum(c.heldOut, other.heldOut)
}

// choice takes the count with the least J. The Gaussian map is blind to bends, so the leading axes are added to those
// for as long as new rows vary along them as the training rows did. If not even the first is so, the axes are only noise.
func (c componentScores) choice() int {
	const steady, mostForBends = 0.7, 32
	steadyAxes := 0
	for steadyAxes < min(mostForBends, len(c.trained)) && c.heldOut[steadyAxes] >= steady*c.trained[steadyAxes] {
		steadyAxes++
	}
	if steadyAxes == 0 || len(c.reduced) == 0 || floats.Min(c.whole) < floats.Min(c.reduced) {
		return 0
	}
	return max(componentCounts[floats.MinIdx(c.reduced)], steadyAxes)
}

// componentTrial fits affine maps on some rows, and scores them on others. After the first error its results are unusable.
type componentTrial struct {
	ctx         context.Context
	train, test sample.Pair
	isotropic   *potential.Quadratic
	err         error
}

func (t *componentTrial) score(f potential.Potential) float64 {
	score, err := (&semidual.Criterion{Pair: t.test, Gaussian: t.isotropic}).Score(t.ctx, f, sample.Matrix{})
	t.err = cmp.Or(t.err, err)
	return score.J
}

func (t *componentTrial) onComponents() (c componentScores) {
	const rowsPerComponent = 4
	deviations := func(p sample.Pair) sample.Matrix {
		return sample.Concat(linalg.Deviations(p.Source, t.isotropic.From), linalg.Deviations(p.Target, t.isotropic.To))
	}
	trained := deviations(t.train)
	most := max(componentCounts[0], min(t.train.Source.Rows, t.train.Target.Rows)/rowsPerComponent)
	axes, err := linalg.PrincipalAxes(trained, min(most, slices.Max(componentCounts)))
	if err != nil || axes.Rows == 0 {
		t.err = cmp.Or(t.err, err)
		return c
	}
	along := func(m sample.Matrix, count int) sample.Matrix {
		return linalg.Mul(m, linalg.Transpose(axes.Slice(0, count)))
	}
	c.trained, c.heldOut = columnSquares(along(trained, axes.Rows)), columnSquares(along(deviations(t.test), axes.Rows))

	sourceTotal, targetTotal := totalVariance(t.train.Source), totalVariance(t.train.Target)
	for _, count := range componentCounts {
		if count > axes.Rows {
			break
		}
		source := t.train.Source.At(along(t.train.Source.Matrix, count))
		target := t.train.Target.At(along(t.train.Target.Matrix, count))
		inside, err := gaussian.Fit(source, target)
		if err != nil {
			t.err = cmp.Or(t.err, err)
			break
		}
		rest := restDeviation(targetTotal, totalVariance(target)) / restDeviation(sourceTotal, totalVariance(source))
		whole := &potential.Quadratic{A: inside.A.Embed(axes.Slice(0, count), rest), From: t.isotropic.From, To: t.isotropic.To}
		c.reduced = append(c.reduced, t.score(whole))
	}
	return c
}

// onAllColumns scores the maps that components cannot stand for: no move, a slope for each column and, if dense, a whole matrix.
func (t *componentTrial) onAllColumns(noMove potential.Potential, dense bool) []float64 {
	scores := []float64{t.score(noMove), t.score(t.columnSlopes())}
	if !dense {
		return scores
	}
	full, err := gaussian.Fit(t.train.Source, t.train.Target)
	var shrunk *potential.Quadratic
	if err == nil {
		shrunk, err = gaussian.Shrink(full, t.train.Source, t.train.Target)
	}
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return nil
	}
	return append(scores, t.score(full), t.score(shrunk))
}

func (t *componentTrial) columnSlopes() potential.Potential {
	from, to := t.isotropic.From, t.isotropic.To
	source, target := t.train.Source.Variances(from), t.train.Target.Variances(to)
	lines := make([]marginal.Curve, len(from))
	for k := range lines {
		slope := math.Sqrt(max(target[k], leastVariance) / max(source[k], leastVariance))
		lines[k] = marginal.Curve{X: []float64{from[k], from[k] + 1}, Y: []float64{to[k], to[k] + slope}}
	}
	return potential.ColumnWise(lines)
}

func totalVariance(s sample.Set) float64 { return floats.Sum(s.Variances(s.Mean())) }

func columnSquares(m sample.Matrix) []float64 {
	return sample.Set{Matrix: m, Weights: slices.Repeat([]float64{1}, m.Rows)}.Variances(make([]float64, m.Cols))
}

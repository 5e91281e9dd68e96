package finish

import (
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Misses has the [marginal.Discrepancy] of each column that needs a curve, and zero for the others.
// On a column that was right, a curve would only add its own noise.
type Misses []float64

// gross stands for a miss that was not measured.
const gross = math.MaxFloat64

// Any reports whether some column needs a curve.
func (m Misses) Any() bool { return slices.Max(m) > 0 }

// Atoms marks the columns that have atoms, which always need a curve.
func (s Survey) Atoms() Misses {
	misses := make(Misses, len(s.Columns))
	for k, c := range s.Columns {
		if c.Coarse {
			misses[k] = gross
		}
	}
	return misses
}

// Trial says what held-out images came from.
type Trial struct {
	// CrossValidated reports that the rows also trained other folds, so that their noise cancels in part.
	CrossValidated bool
	// Affine maps have nothing of the columns' shapes. Maps that FollowRows have nearly all of the training rows' noise.
	Affine, FollowRows bool
}

// level returns a discrepancy that chance seldom reaches.
func (s Survey) level(t Trial) float64 {
	const usual, onOneSplit, slight = 2.5, 5, 0.7
	switch {
	case !t.CrossValidated:
		return onOneSplit
	case len(s.Columns) == 1: // there the curve is the optimal map itself
		return slight
	case t.FollowRows && s.Atoms().Any():
		// Flexible maps narrow every column a little. That is mended in a table with atoms, whose columns are being matched
		// anyway. In smooth data the narrower images are the closer to the true ones.
		return slight
	}
	return usual
}

// Doubt returns what [Survey.Calibrate] needs. Only an affine map leaves the samples' noise whole, so that a change can be tested
// against it. With one column a curve is the optimal map itself, and is kept whole.
func (s Survey) Doubt(t Trial) float64 {
	const evidence = 2.7
	if !t.Affine || len(s.Columns) == 1 {
		return 0
	}
	return evidence
}

// Crossings adds to some misses the columns in which more outputs are beyond a wall than clipping should mend.
func (s Survey) Crossings(misses Misses, outputs sample.Set) Misses {
	misses = slices.Clone(misses)
	for k, c := range s.Columns {
		if c.walled() && c.crossedBy(marginal.Of(outputs, k)) {
			misses[k] = gross
		}
	}
	return misses
}

func (c *Column) crossedBy(d marginal.Distribution) bool {
	const share = 0.01
	return d.Quantile(share) < c.Low || d.Quantile(1-share) > c.High
}

// Walled reports whether any column has a wall.
func (s Survey) Walled() bool {
	return slices.ContainsFunc(s.Columns, func(c Column) bool { return c.walled() })
}

func (c *Column) walled() bool { return !math.IsInf(c.Low, 0) || !math.IsInf(c.High, 0) }

// Misses finds the columns with atoms, and those in which held-out images differ from held-out targets.
func (s Survey) Misses(images, wanted sample.Set, t Trial) Misses {
	if len(s.Columns) == 1 && !t.Affine { // nothing bends one column better than its own quantiles
		return Misses{gross}
	}
	const manyColumns = 0.3 // once this share of the columns miss, the others likely do too
	level := s.level(t)
	discrepancies, misses := make(Misses, len(s.Columns)), make(Misses, len(s.Columns))
	certain := make([]bool, len(s.Columns))
	parallel.For(len(misses), func(k int) {
		c, d := s.Columns[k], marginal.Of(images, k)
		discrepancies[k] = max(marginal.Discrepancy(d, marginal.Of(wanted, k)), math.SmallestNonzeroFloat64)
		certain[k] = c.Coarse || c.crossedBy(d)
		if certain[k] || discrepancies[k] > level {
			misses[k] = discrepancies[k]
		}
	})
	// Atoms need a curve under any map. They speak for the other columns only if the data are known to bend.
	var telling, missed float64
	for k, c := range s.Columns {
		if c.Coarse && (t.Affine || c.Low == c.High) {
			continue
		}
		telling++
		if misses[k] > 0 {
			missed++
		}
	}
	if missed > 0 && missed >= manyColumns*telling {
		return discrepancies
	}
	// Among many columns some miss by chance. The statistic's tail is about exponential.
	const fewColumns = 20
	level += math.Log(max(1, float64(len(misses))/fewColumns))
	for k, discrepancy := range discrepancies {
		if !certain[k] && discrepancy <= level {
			misses[k] = 0
		}
	}
	return misses
}

// Optimism is how a flexible map's images of new rows differ from those of its training rows, which follow the targets more closely.
// It has a curve for each column, or is nil.
type Optimism []marginal.Curve

// MeasureOptimism compares images of the same rows under fits that were trained on them, and under fits that held them out.
func MeasureOptimism(trainedOn, heldOut sample.Set) Optimism {
	const smoothing = 0.3
	o := make(Optimism, heldOut.Cols)
	parallel.For(len(o), func(k int) {
		o[k] = marginal.Match(marginal.Of(trainedOn, k), marginal.Of(heldOut, k), nil).Curve(smoothing)
	})
	return o
}

// Remove changes, in place, images of training rows to what new rows would give.
func (o Optimism) Remove(images sample.Matrix) {
	parallel.For(len(o), func(k int) {
		for i := range images.Rows {
			images.Row(i)[k] = o[k].At(images.Row(i)[k])
		}
	})
}

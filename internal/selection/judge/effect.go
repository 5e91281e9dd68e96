package judge

import (
	"cmp"
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/numeric/twosample"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// contrast is how two samples differ in their columns' means and deviations.
type contrast struct {
	// means and deviations are the source's and then the target's.
	means, deviations [2][]float64
	// meanChanges and deviationChanges have the target's less the source's.
	meanChanges, deviationChanges []sample.Estimate
	// sizes are the samples' effective numbers of rows.
	sizes [2]float64
}

func newContrast(pair sample.Pair, seed uint64) contrast {
	// These rows are enough for a standard error.
	const mostValues, fewestRows, rowsInGroups = 1 << 17, 5000, 50_000
	mostRows := max(fewestRows, min(mostValues/pair.Source.Cols, rowsInGroups))
	if pair.Source.Groups != nil || pair.Target.Groups != nil {
		mostRows = rowsInGroups
	}
	var c contrast
	parallel.For(2, func(side int) {
		s := pair.Sides()[side]
		c.means[side], c.sizes[side] = s.Mean(), s.EffectiveSize()
		c.deviations[side] = s.Variances(c.means[side])
		for k, variance := range c.deviations[side] {
			c.deviations[side][k] = math.Sqrt(variance)
		}
	})

	// Fewer rows have a larger error, by a known factor. Groups keep theirs, however many rows they have.
	pair.Source.Labels, pair.Target.Labels = nil, nil
	thin := pair.Thin(mostRows, policy.Verdict.Rand(seed, policy.ContrastRows))
	gains := [2]float64{1, 1}
	for side, s := range thin.Sides() {
		if s.Groups == nil {
			gains[side] = math.Sqrt(s.EffectiveSize() / c.sizes[side])
		}
	}

	dim := pair.Source.Cols
	c.meanChanges, c.deviationChanges = make([]sample.Estimate, dim), make([]sample.Estimate, dim)
	parallel.For(dim, func(k int) {
		// Each row's pull on the two changes.
		var onMean, onDeviation [2][]float64
		for side, s := range thin.Sides() {
			factor := float64(2*side-1) * gains[side]
			deviation := cmp.Or(c.deviations[side][k], 1)
			onMean[side], onDeviation[side] = s.Column(k), make([]float64, s.Rows)
			for i, v := range onMean[side] {
				v -= c.means[side][k]
				onMean[side][i] = factor * v
				onDeviation[side][i] = factor * v * v / (2 * deviation)
			}
		}
		c.meanChanges[k] = thin.Mean(onMean[0], onMean[1])
		c.meanChanges[k].Value = c.means[1][k] - c.means[0][k]
		c.deviationChanges[k] = thin.Mean(onDeviation[0], onDeviation[1])
		c.deviationChanges[k].Value = c.deviations[1][k] - c.deviations[0][k]
	})
	return c
}

// negligible is a difference in column k that rounding could make.
func (c contrast) negligible(k int) float64 {
	const rounding = 1e-12
	return rounding * max(math.Abs(c.means[0][k]), math.Abs(c.means[1][k]))
}

// units returns a positive scale for each column: the target's deviation, if it has one.
func (c contrast) units() []float64 {
	units := make([]float64, len(c.meanChanges))
	for k := range units {
		units[k] = 1
		for _, scale := range []float64{math.Abs(c.meanChanges[k].Value), c.deviations[0][k], c.deviations[1][k]} {
			if scale > c.negligible(k) {
				units[k] = scale
			}
		}
	}
	return units
}

// changes ranks the columns. gaps has what the map leaves in each.
func (c contrast) changes(columns []string, gaps []float64) []leaderboard.Change {
	// A column that is constant in both samples, at different values, counts as far apart as this.
	const largest = 1e6
	changes := make([]leaderboard.Change, len(gaps))
	for k := range changes {
		changes[k] = leaderboard.Change{
			Column:    prepare.ColumnName(columns, k),
			Position:  k + 1,
			Mean:      reported(c.meanChanges[k]),
			Deviation: reported(c.deviationChanges[k]),
			Gap:       gaps[k],
		}
		distance := math.Hypot(c.meanChanges[k].Value, c.deviationChanges[k].Value)
		if distance > c.negligible(k) {
			spread := math.Hypot(c.deviations[0][k], c.deviations[1][k]) / math.Sqrt2
			changes[k].Size = min(distance/spread, largest)
		}
	}
	slices.SortStableFunc(changes, func(a, b leaderboard.Change) int { return cmp.Compare(b.Size, a.Size) })
	return changes
}

// meansP is the p-value of the clearest change of a mean, allowing for the number of columns. A small sample of a sparse column
// can seem not to vary, so neither sample is taken to vary less than the other.
func (c contrast) meansP() float64 {
	least := 1.0
	for k, change := range c.meanChanges {
		if math.Abs(change.Value) <= c.negligible(k) {
			continue
		}
		deviation := max(c.deviations[0][k], c.deviations[1][k])
		change.Stderr = max(change.Stderr, deviation*math.Sqrt(1/c.sizes[0]+1/c.sizes[1]))
		least = min(least, change.P())
	}
	return max(twosample.LeastP, min(1, least*float64(len(c.meanChanges))))
}

// effectP is the p-value of the samples coming from one distribution. Shuffles give it, but they see a limited number of rows
// and need six groups or so. The means rest on every row, and on however many groups there are.
func (c contrast) effectP(pair sample.Pair, seed uint64) float64 {
	// The means get a share of the false-alarm rate once they rest on this many times the rows of the shuffles.
	const manyMore = 2
	fromMeans := c.meansP()
	if fromMeans == twosample.LeastP || twosample.TooFewGroups(pair.Source, pair.Target) {
		return fromMeans
	}
	rng := policy.Verdict.Rand(seed, policy.EffectTest)
	shuffled := twosample.Compare(pair.Source, pair.Target, twosample.Settings{ExpectShift: true}, rng)
	if groupCount(pair) == 0 && 1/(1/c.sizes[0]+1/c.sizes[1]) > manyMore*shuffled.Size {
		return min(1, 2*min(fromMeans, shuffled.P))
	}
	return shuffled.P
}

// groupCount counts the groups of both samples, leaving out a sample that is all one group.
func groupCount(pair sample.Pair) int {
	var groups []int32
	for _, s := range pair.Sides() {
		if s.GroupCount() > 1 {
			groups = append(groups, s.Groups...)
		}
	}
	slices.Sort(groups)
	return len(slices.Compact(groups))
}

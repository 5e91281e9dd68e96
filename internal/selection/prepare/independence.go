package prepare

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/sample"
)

// noteSerialDependence warns of a sample without groups whose neighbouring rows are alike. Random folds then put near copies
// on both sides of the split.
func (p *Problem) noteSerialDependence(inputs []sample.Input, clouds []Cloud) {
	// Under this correlation the standard errors are too small by less than a third.
	const harmful, evidence = 0.3, 4
	for side, c := range clouds {
		if c.Groups != nil || inputs[side].Pixels {
			continue
		}
		correlation, rows := serialCorrelation(c.Matrix)
		if correlation > max(harmful, evidence/math.Sqrt(float64(rows))) {
			p.note("Neighbouring rows of %s are alike (correlation %.2f). If they are a series or come in batches, and not merely sorted, "+
				"the standard errors are too small and a rough map can win: name a column such as the year or the batch with --group.",
				p.Summaries[side].Name, correlation)
			return
		}
	}
}

// serialCorrelation returns the correlation of each of the first rows with the next, and the number of those rows.
// It is the greater of two means over the columns: the plain one, and that weighted by their variances.
func serialCorrelation(points sample.Matrix) (correlation float64, rows int) {
	const mostRows = 20_000
	s := sample.Uniform(points.Slice(0, min(points.Rows, mostRows)))
	mean := locate(s).Centre // in a constant column it is exact, so no rounding is left to correlate
	variances, products := s.Variances(mean), make([]float64, s.Cols)
	for i := 1; i < s.Rows; i++ {
		previous := s.Row(i - 1)
		for k, v := range s.Row(i) {
			products[k] += (v - mean[k]) * (previous[k] - mean[k]) / float64(s.Rows)
		}
	}
	for k, variance := range variances {
		if variance > 0 {
			correlation += products[k] / variance / float64(s.Cols)
		}
	}
	return max(correlation, floats.Sum(products)/floats.Sum(variances)), s.Rows
}

// dropSeenRows leaves out of the test samples the rows that repeat training rows. If too few would remain it keeps them all,
// which a stack cannot accept of most of them, since it would then prefer whichever candidate follows the training rows most closely.
func (p *Problem) dropSeenRows(clouds []Cloud, stacking bool) error {
	for side := range 2 {
		test := &clouds[side+2]
		names := [2]string{p.Summaries[side].Name, p.Summaries[side+2].Name}
		seen, count := seenRows(clouds[side], *test)
		if count == 0 {
			continue
		}
		overlap := fmt.Sprintf("%d of the %d distinct rows of %s repeat rows of %s", count, test.Rows, names[1], names[0])
		switch {
		case test.Rows-count >= policy.FewestDraws:
			*test = test.without(seen)
			p.Summaries[side+2].Distinct = test.Rows
			p.note("%s, and were left out of the test.", overlap)
		case stacking && 2*count > test.Rows:
			return fmt.Errorf("%s, so they cannot test a map; give other rows, or no test samples", overlap)
		default:
			p.note("%s, so the scores are not held out, and favour rough maps.", overlap)
		}
	}
	return nil
}

// mayShareARow compares hashes, which spares most samples a merge.
func mayShareARow(train, test sample.Matrix) bool {
	hashes := make(map[uint64]bool, test.Rows)
	for j := range test.Rows {
		hashes[Hash(test.Row(j))] = true
	}
	for i := range train.Rows {
		if hashes[Hash(train.Row(i))] {
			return true
		}
	}
	return false
}

// seenRows marks and counts the test points that equal a training point with a single row, if they are too many for chance.
// In discrete data a fresh row equals such a point about as often as two training rows equal each other (Good 1953).
func seenRows(train, test Cloud) (seen []bool, count int) {
	if !mayShareARow(train.Matrix, test.Matrix) {
		return nil, 0
	}
	both := sample.Concat(train.Matrix, test.Matrix)
	m := merge(both, slices.Concat(train.Copies, test.Copies), nil)
	trainCopies := make([]float64, len(m.firsts))
	for i, copies := range train.Copies {
		trainCopies[m.into[i]] += copies
	}
	seen = make([]bool, test.Rows)
	for j := range seen {
		if trainCopies[m.into[train.Rows+j]] == 1 {
			seen[j] = true
			count++
		}
	}
	twins := floats.Count(func(copies float64) bool { return copies == 2 }, trainCopies)
	if slices.Max(trainCopies) > 1 {
		twins++ // in discrete data, having no twins may be luck
	}
	expected := 2 * float64(twins) * floats.Sum(test.Copies) / floats.Sum(train.Copies)
	if float64(count) <= 2*expected+3*math.Sqrt(expected) {
		return nil, 0
	}
	return seen, count
}

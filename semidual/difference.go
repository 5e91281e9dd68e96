package semidual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier/sample"
)

// Difference estimates a.J − b.J from their terms on the given samples. Pairing cancels most of the noise that the two share.
// Its standard error takes the potentials as given; see [Overlap].
func Difference(on sample.Pair, a, b Score) sample.Estimate {
	return on.Mean(minus(a.SourceTerms, b.SourceTerms), minus(a.TargetTerms, b.TargetTerms))
}

// CappedDifference is [Difference] with the few greatest terms of each sample cut down to the next. It is never the greater.
func CappedDifference(on sample.Pair, a, b Score) sample.Estimate {
	const most, rowsForEach = 4, 100
	capped := func(terms []float64) []float64 {
		sorted := slices.Sorted(slices.Values(terms))
		limit := sorted[len(terms)-1-min(most, len(terms)/rowsForEach)]
		for i, term := range terms {
			terms[i] = min(term, limit)
		}
		return terms
	}
	return on.Mean(capped(minus(a.SourceTerms, b.SourceTerms)), capped(minus(a.TargetTerms, b.TargetTerms)))
}

// minus returns a − b in a new slice.
func minus(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// Overlap returns the factor by which cross-validation enlarges the standard error of a [Difference].
//
// Each fold's held-out rows train the other folds, so the part of a − b that is training noise meets the rows' noise twice.
// Its own size varies from one draw of the rows to another too, which we allow for by counting its variance a third time.
// The jackknife over the folds measures that part, on the anchor.
func Overlap(a, b Score) float64 {
	folds := float64(len(a.Anchored))
	if folds < 2 {
		return 1
	}
	mean := make([]float64, len(a.Anchored[0]))
	total := 0.0
	for k := range a.Anchored {
		difference := minus(a.Anchored[k], b.Anchored[k])
		floats.AddScaled(mean, 1/folds, difference)
		total += stat.Variance(difference, nil) / folds
	}
	if !(total > 0) {
		return 1
	}
	noise := (folds - 1) * max(0, total-stat.Variance(mean, nil))
	return math.Sqrt(1 + 2*noise/total)
}

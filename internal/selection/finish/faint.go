package finish

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// A column is faint if its variance is under this share of the widest's. J then hardly sees how it depends on the others.
const faintShare = 0.05

// faintColumns marks the faint ones, given every column's variance.
func faintColumns(variances []float64) []bool {
	limit := faintShare * slices.Max(variances)
	faint := make([]bool, len(variances))
	for k, variance := range variances {
		faint[k] = variance < limit
	}
	return faint
}

// FaintColumnsMiss reports whether held-out images clearly differ from held-out targets in a faint column's correlation with another.
func FaintColumnsMiss(images, wanted sample.Set) bool {
	const mostColumns, evidence, rounding = 64, 3.5, 1e-9
	if wanted.Cols > mostColumns {
		return false
	}
	faint := faintColumns(wanted.Variances(wanted.Mean()))
	rows := sample.Pair{Source: images, Target: wanted}
	ours, theirs := standardised(images), standardised(wanted)
	// Each row's influence on a correlation, whose mean is that correlation.
	terms := func(s sample.Set, a, b []float64, sign float64) []float64 {
		products := floats.MulTo(make([]float64, s.Rows), a, b)
		correlation := floats.Dot(s.Weights, products)
		for i, product := range products {
			products[i] = sign * (product - correlation*((a[i]*a[i]+b[i]*b[i])/2-1))
		}
		return products
	}
	for k := range faint {
		for l := range k {
			if ours[k] == nil || ours[l] == nil || theirs[k] == nil || theirs[l] == nil || !faint[k] && !faint[l] {
				continue
			}
			miss := rows.Mean(terms(images, ours[k], ours[l], 1), terms(wanted, theirs[k], theirs[l], -1))
			if math.Abs(miss.Value) > evidence*miss.Stderr+rounding {
				return true
			}
		}
	}
	return false
}

// standardised returns each column with mean 0 and variance 1, or nil for a constant one.
func standardised(s sample.Set) [][]float64 {
	mean := s.Mean()
	columns := make([][]float64, s.Cols)
	for k, variance := range s.Variances(mean) {
		if variance > 0 {
			columns[k] = s.Column(k)
			floats.AddConst(-mean[k], columns[k])
			floats.Scale(1/math.Sqrt(variance), columns[k])
		}
	}
	return columns
}

// Recorrelate returns the affine map that gives images the correlations of the sample wanted. Faint columns also get its means
// and spreads; the others keep their own, which J has already chosen.
func Recorrelate(images, wanted sample.Set) (*potential.Quadratic, error) {
	ownMean, mean := images.Mean(), wanted.Mean()
	own, variances := images.Variances(ownMean), wanted.Variances(mean)
	aim := wanted.Clone()
	for k, faint := range faintColumns(variances) {
		if faint {
			continue
		}
		scale := math.Sqrt(own[k] / variances[k])
		for i := range aim.Rows {
			aim.Row(i)[k] = ownMean[k] + (aim.Row(i)[k]-mean[k])*scale
		}
	}
	return gaussian.Fit(images, wanted.At(aim))
}

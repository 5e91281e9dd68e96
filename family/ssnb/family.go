package ssnb

import (
	"cmp"
	"context"
	"math"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// Family is the "ssnb" family. Its settings are the bounds l and L, the interpolant, and the most points a side to fit on.
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "ssnb" }

// Keys implements [family.Family].
func (Family) Keys() []family.Key {
	return []family.Key{{Name: "l"}, {Name: "L"}, {Name: "interpolant", Choices: interpolantNames}, {Name: "points", Max: 100_000}}
}

// Traits implements [family.Distinctive].
func (Family) Traits() family.Traits {
	return family.Traits{Slow: true, GridAdvice: "ssnb needs l < L"}
}

// The cost of a fit grows faster than its size. A grid that the user did not ask for should be quick.
const givenPoints, derivedPoints = 4096, 1024

// Unsuited implements [family.Limited]. An evaluation costs about the cube of the dimension, and the error grows with it too.
func (Family) Unsuited(data *family.Data) string {
	const mostColumns, mostRows = 16, 500
	switch {
	case data.Source.Cols > mostColumns:
		return "it is slow above 16 columns, and competes there only when named"
	case data.Rows() > mostRows: // its gain is on few rows, where its bounds stand in for data
		return "it is slow above 500 training rows, and competes there only when named"
	}
	return ""
}

// Grid implements [family.Family]. Derived bounds enclose the Gaussian map's curvatures, tightly and loosely.
func (Family) Grid(given family.Params, data *family.Data) []family.Params {
	const (
		leastRatio, mostRatio  = 1e-3, 1e3 // limit the spread of the curvatures
		tightSlack, looseSlack = 1.3, 3
	)
	least, greatest := data.Gaussian.A.Spectrum()
	unit := data.TargetUnit / data.SourceUnit
	least, greatest = unit*max(least, leastRatio*min(greatest, 1)), unit*min(greatest, mostRatio*max(least, 1))
	var grid []family.Params
	for _, slack := range []float64{tightSlack, looseSlack} {
		derived := family.Params{
			"l": math.Min(least, cmp.Or(given.Number("L"), least)) / slack,
			"L": math.Max(greatest, given.Number("l")) * slack,
		}
		if len(given) == 0 && data.Rows() > derivedPoints {
			derived["points"] = float64(derivedPoints)
		}
		if params := given.Over(derived); params.Number("l") < params.Number("L") {
			grid = append(grid, params)
		}
	}
	return grid
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	unit := data.TargetUnit / data.SourceUnit
	data = data.Thin(int(cmp.Or(params.Number("points"), givenPoints)))
	fit, err := Fit(ctx, data.Source, data.Target, Settings{
		Bounds:      Bounds{params.Number("l") / unit, params.Number("L") / unit},
		Interpolant: interpolant(params),
		Start:       data.Gaussian,
	})
	if err != nil {
		return family.Result{}, err
	}
	result := family.Result{Potential: fit.Potential, Note: data.Note}
	if !fit.Converged {
		result.Unconverged = "the projection onto the bounds stalled"
	}
	return result, nil
}

// interpolant defaults to the mean. Away from its knots the largest curves as much as it may, so wide bounds get the smallest.
func interpolant(params family.Params) Interpolant {
	const wideRatio = 10
	if named := slices.Index(interpolantNames, params.Choice("interpolant")); named >= 0 {
		return Interpolant(named)
	}
	if params.Number("L") > wideRatio*params.Number("l") {
		return Smallest
	}
	return Mean
}

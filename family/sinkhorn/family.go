package sinkhorn

import (
	"context"
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// Family is the "sinkhorn" family. Its settings are eps, and the most points a side to fit on.
type Family struct{}

// The derived grid doubles from rung to rung, in units of the product of the samples' deviations.
const (
	firstRung, lastRung     = 0.8, 0.05
	lowestRung, highestRung = 1e-4, 100.0
)

// derivedPoints bounds the cost of a grid that the user did not spell out. In low dimension fewer stand for every row.
func derivedPoints(data *family.Data) int {
	const few, usual, most, rowsPerPoint = 8192, 20_000, 40_000, 6
	switch {
	case data.Source.Cols < family.MergedUpTo:
		return few
	case data.Source.Cols == family.MergedUpTo: // here the points' grain soon hides what more rows have to say
		return min(max(usual, data.Rows()/rowsPerPoint), most)
	}
	return usual
}

// Name implements [family.Family].
func (Family) Name() string { return "sinkhorn" }

// Keys implements [family.Family].
func (Family) Keys() []family.Key { return []family.Key{{Name: "eps"}, {Name: "points", Max: 1 << 30}} }

// Rung implements [family.Ladder].
func (Family) Rung() string { return "eps" }

func unit(data *family.Data) float64 { return data.SourceUnit * data.TargetUnit }

// Grid implements [family.Family].
func (Family) Grid(given family.Params, data *family.Data) []family.Params {
	if given.Number("eps") > 0 {
		return []family.Params{given}
	}
	if most := derivedPoints(data); data.Rows() > most {
		given = given.Over(family.Params{"points": float64(most)})
	}
	// The logits spread with the root of the dimension, so the grid moves up a rung for each fourfold of it past 16.
	scale := unit(data)
	for d := data.Source.Cols; d >= 64; d /= 4 {
		scale *= 2
	}
	var grid []family.Params
	for eps := firstRung; eps >= lastRung; eps /= 2 {
		grid = append(grid, family.Params{"eps": eps * scale}.Over(given))
	}
	return grid
}

// Beyond implements [family.Ladder].
func (Family) Beyond(edge family.Params, above bool, data *family.Data) family.Params {
	eps := edge.Number("eps") / 2
	if above {
		eps *= 4
	}
	if eps < max(lowestRung, data.Thin(int(edge.Number("points"))).Grain)*unit(data) || eps > highestRung*unit(data) {
		return nil
	}
	return family.Params{"eps": eps}.Over(edge)
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, neighbour potential.Potential) (family.Result, error) {
	settings := Settings{Eps: params.Number("eps") / unit(data), Tolerance: data.Tolerance, Guide: data.Gaussian}
	settings.Neighbour, _ = neighbour.(*Potential)
	data = data.Thin(int(params.Number("points")))
	fit, err := Fit(ctx, data.Source, data.Target, settings)
	if err != nil {
		return family.Result{}, err
	}
	result := family.Result{Potential: fit.Potential, Note: data.Note}
	if !fit.Converged {
		result.Unconverged = fmt.Sprintf("the marginal error stalled at %.2g after %d passes", fit.MarginalError, fit.Passes)
	}
	return result, nil
}

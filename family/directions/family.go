// Package directions fits maps that bend along a few orthogonal directions, and only shift and scale the rest.
// Along each direction the map is the increasing one between the two samples' projections.
package directions

import (
	"context"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/quantile"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/potential"
)

// Family is the "directions" family. Its setting is the smoothing of the curves, as in [quantile.Family].
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "directions" }

// Keys implements [family.Family].
func (Family) Keys() []family.Key { return quantile.Family{}.Keys() }

// Grid implements [family.Family].
func (Family) Grid(given family.Params, data *family.Data) []family.Params {
	return quantile.Family{}.Grid(given, data)
}

// Unsuited implements [family.Limited].
func (Family) Unsuited(data *family.Data) string {
	const mostColumns = 256
	switch {
	case data.Source.Cols == 1:
		return "with one column it is the quantile map"
	case data.Source.Cols > mostColumns:
		return "it is slow above 256 columns, and competes there only when named"
	}
	return ""
}

type searchKey struct{}

// Fit implements [family.Family]. All candidates share the search for the directions.
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	type outcome struct {
		found
		err error
	}
	o := family.Shared(data, searchKey{}, func() (o outcome) {
		o.found, o.err = search(ctx, data)
		return o
	})
	if o.err != nil {
		return family.Result{}, o.err
	}
	curves := make([]marginal.Curve, len(o.matchings))
	for k, matching := range o.matchings {
		curves[k] = matching.Curve(params.Number("smoothing"))
	}
	return family.Result{Potential: potential.AlongAxes(o.axes, potential.ColumnWise(curves), o.rest), Note: o.note()}, nil
}

package transport

import (
	"context"
	"errors"
	"math"

	"brenier.example/brenier/sample"
)

// varianceShare turns the squared distance between the maps of two halves into the squared error of the map of all the rows.
// It is a quarter where errors fall as one over the rows, and nears a half where more rows hardly help. Flexible maps lie between.
const varianceShare = 0.3

// Variances returns the squared sampling error of each value of the points' images. The map must have halves.
func (m *Map) Variances(ctx context.Context, points sample.Matrix) (sample.Matrix, error) {
	variances := sample.NewMatrix(points.Rows, points.Cols)
	share := varianceShare / float64(len(m.Halves)/2)
	for k := 0; k < len(m.Halves); k += 2 {
		first, err := m.Halves[k].Move(ctx, points, false, nil)
		if err != nil {
			return variances, err
		}
		second, err := m.Halves[k+1].Move(ctx, points, false, nil)
		if err != nil {
			return variances, err
		}
		for at, v := range first.Points.Data {
			difference := v - second.Points.Data[at]
			variances.Data[at] += share * difference * difference
		}
	}
	return variances, nil
}

// Errors returns the standard error of each value of the points' images. A gap has NaN.
func (m Model) Errors(ctx context.Context, points sample.Matrix, o Options) (sample.Matrix, error) {
	switch {
	case o.Inverse:
		return sample.Matrix{}, errors.New("sampling errors belong to the images of source rows, and not to the inverse")
	case m.Halves == nil:
		return sample.Matrix{}, errors.New("this model has no replicates to give sampling errors; fit it with --replicates")
	case points.Rows == 0:
		return sample.Matrix{Cols: m.Dim()}, nil
	}
	points, route, gaps, err := m.admit(points, o)
	if err == nil {
		err = m.check(points)
	}
	if err != nil {
		return sample.Matrix{}, err
	}

	out := sample.NewMatrix(points.Rows, points.Cols)
	if route == nil {
		out, err = m.Variances(ctx, points)
	}
	for k, rows := range m.eachLabel(route) {
		own := m.mapOf(k)
		if own.Halves == nil {
			return out, errors.New("a label's map has no replicates to give sampling errors; its notes say why")
		}
		variances, err := own.Variances(ctx, points.Take(rows))
		if err != nil {
			return out, err
		}
		out.Put(rows, variances)
	}
	for at, variance := range out.Data {
		out.Data[at] = math.Sqrt(variance)
	}
	markGaps(out, gaps)
	return out, err
}

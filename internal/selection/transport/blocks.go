package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// moveBlocks stops before the rules. A block of rows goes through every other step while it is in the cache.
func (m *Map) moveBlocks(ctx context.Context, points sample.Matrix, inverse bool) (out Moved, err error) {
	const blockValues, fewestRows = 1 << 14, 960
	blockRows := max(blockValues/points.Cols, fewestRows)
	side := &m.Frame.Source
	if inverse {
		side = &m.Frame.Target
	}
	move := m.mover(inverse)
	blocks := make([]Moved, (points.Rows+blockRows-1)/blockRows)
	errs := make([]error, len(blocks))
	out.Points = sample.NewMatrix(points.Rows, points.Cols)
	err = parallel.RangesUntil(ctx, points.Rows, blockRows, func(lo, hi int) {
		k, rows := lo/blockRows, points.Slice(lo, hi)
		blocks[k].Extrapolated = side.Outside(rows)
		// Only a row outside the sample's range can be no number.
		if blocks[k].Extrapolated != nil && sample.FirstBeyond(rows.Data, sample.MaxMagnitude) >= 0 {
			errs[k] = errNoNumber
			return
		}
		blocks[k].Regularised, errs[k] = move(ctx, out.Points.Slice(lo, hi), rows, lo)
	})
	if slices.Contains(errs, errNoNumber) {
		return out, m.check(points)
	}
	for k, block := range blocks {
		for _, i := range block.Extrapolated {
			out.Extrapolated = append(out.Extrapolated, k*blockRows+i)
		}
		for _, i := range block.Regularised {
			out.Regularised = append(out.Regularised, k*blockRows+i)
		}
	}
	return out, cmp.Or(err, cmp.Or(errs...))
}

var errNoNumber = errors.New("a value is not finite")

// mover moves a block of points into dst. first is the number of its first row.
type mover func(ctx context.Context, dst, points sample.Matrix, first int) (regularised []int, err error)

func (m *Map) mover(inverse bool) mover {
	if product := m.asOneProduct(inverse); product != nil {
		return product
	}
	return func(ctx context.Context, dst, points sample.Matrix, first int) (regularised []int, err error) {
		var moved sample.Matrix
		if inverse {
			moved, regularised, err = m.Preimages(ctx, points)
		} else {
			moved, err = m.Images(ctx, points)
		}
		if err != nil {
			return nil, err
		}
		if unusable := sample.FirstBeyond(moved.Data, math.MaxFloat64); unusable >= 0 {
			row := first + unusable/points.Cols + 1
			return nil, fmt.Errorf("the map could not be evaluated at row %d, which may lie too far from the data", row)
		}
		copy(dst.Data, moved.Data)
		return regularised, nil
	}
}

package softmax

import (
	"context"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Remember keeps the dot products with one source, for the couplings that follow, if they are dear to repeat and cheap to hold.
// The caller must use no other source with the support, and call the returned function when it has finished.
func (s *Support[T]) Remember(ctx context.Context, source sample.Matrix) (forget func()) {
	const fromDim, mostPairs, rowsPerTask = 64, 1 << 25, 8 * kernel.TileRows
	if s.dim < fromDim || source.Rows*s.count > mostPairs {
		return func() {}
	}
	rows := (source.Rows + kernel.TileRows - 1) / kernel.TileRows * kernel.TileRows
	scratch := kernel.Borrow[T](rows, s.count)
	zero := kernel.NewRow[T](s.count)
	s.products = scratch.Mat
	clear(s.products.Slice(source.Rows, rows).All())
	_ = parallel.RangesUntil(ctx, source.Rows, rowsPerTask, func(lo, hi int) { // the passes that follow see the same context
		points := kernel.Borrow[T](hi-lo, s.dim)
		defer points.Release()
		for i := range points.Rows {
			kernel.Convert(points.Row(i), source.Row(lo+i))
		}
		s.panels.Dots(s.products.Slice(lo, hi), points.Mat, zero)
	})
	return scratch.Release
}

// factors returns two matrices whose product is the tile of logits that starts at row lo, less the biases.
// Remembered products are multiplied by a small diagonal matrix, so the same kernel serves.
func (c *Coupling[T]) factors(lo, rows int, panels kernel.Panels[T]) (kernel.Mat[T], kernel.Panels[T]) {
	if c.support.products.Rows > 0 {
		return c.scaled, kernel.Panels[T]{c.support.products.Slice(lo, lo+rows)}
	}
	return c.scaled.Slice(lo, lo+rows), panels
}

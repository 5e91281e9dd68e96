// Package softmax reduces the logits scale·x·yⱼ + biasⱼ over a fixed set of points yⱼ, a tile of rows at a time.
// It is all that the entropic solver and potential know of the points: no n×m matrix is stored, beyond a cache of bounded size.
package softmax

import (
	"math"
	"sync"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// Support is a set of points packed at one precision.
type Support[T kernel.Float] struct {
	count, dim    int
	panels        kernel.Panels[T]
	first, second func() kernel.Mat[T] // each point's coordinates, and those followed by their products
	products      kernel.Mat[T]        // see Remember
	// In low dimension there are blocks in place of the panels, and second is stored with a row for each feature.
	blocks    []block
	byFeature func() kernel.Mat[T]
}

// NewSupport packs points.
func NewSupport[T kernel.Float](points sample.Matrix) *Support[T] {
	if points.Cols <= SkippingDim {
		byFeature := sync.OnceValue(func() kernel.Mat[T] { return withProducts[T](points).Transposed() })
		return &Support[T]{count: points.Rows, dim: points.Cols, blocks: newBlocks(points), byFeature: byFeature}
	}
	pack := func() kernel.Mat[T] { return kernel.Pack[T](points.Rows, points.Cols, points.Data) }
	return &Support[T]{
		count: points.Rows, dim: points.Cols,
		panels: kernel.NewPanels(pack()),
		first:  sync.OnceValue(pack),
		second: sync.OnceValue(func() kernel.Mat[T] { return withProducts[T](points) }),
	}
}

func withProducts[T kernel.Float](points sample.Matrix) kernel.Mat[T] {
	d := points.Cols
	features := kernel.NewMat[T](points.Rows, d+d*(d+1)/2)
	for j := range points.Rows {
		y, row := points.Row(j), features.Row(j)
		kernel.Convert(row, y)
		next := d
		for a, ya := range y {
			for _, yb := range y[:a+1] {
				row[next] = T(ya * yb)
				next++
			}
		}
	}
	return features
}

// Bias is a support's biases in the form that [Support.Moments] takes.
type Bias[T kernel.Float] struct {
	row   []T // in bits, and padded
	sieve sieve[T]
}

// Bias prepares natural-log biases.
func (s *Support[T]) Bias(bias []float64) Bias[T] {
	b := Bias[T]{row: kernel.NewBias[T](len(bias))}
	toBaseTwo(b.row, bias, 1)
	if s.blocks != nil {
		b.sieve = newSieve[T](s.blocks, s.dim)
		b.sieve.fit(bias)
	}
	return b
}

// negligible is how many bits under its row's largest a logit must be to change nothing.
func negligible[T kernel.Float]() float64 {
	const singleBits, doubleBits = 28, 56
	if kernel.IsSingle[T]() {
		return singleBits
	}
	return doubleBits
}

func toBaseTwo[T kernel.Float](dst []T, src []float64, scale float64) {
	scale *= math.Log2E
	for k, v := range src {
		dst[k] = T(v * scale)
	}
}

// mostTiles limits tileRows, in tiles of the kernel.
const mostTiles = 4

// tileRows is the number of rows whose logits are held at once.
// More rows repay the reading of wide points; fewer keep the logits in cache.
func (s *Support[T]) tileRows() int {
	if s.products.Rows > 0 {
		return kernel.TileRows
	}
	const dimsPerTile = 20
	return kernel.TileRows * min(mostTiles, 1+s.dim/dimsPerTile)
}

// Package softmax reduces the logits scale·x·yⱼ + biasⱼ over a fixed set of points yⱼ, a tile of rows at a time.
// It is all that the entropic solver and potential know of the points: no n×m matrix is ever stored.
package softmax

import (
	"math"
	"sync"

	"brenier.example/brenier/internal/kernel"
	"brenier.example/brenier/sample"
)

// Support is a set of points packed at one precision.
type Support[T kernel.Float] struct {
	count, dim    int
	panels        kernel.Panels[T]
	first, second func() kernel.Mat[T] // each point's coordinates, and those followed by their products
}

// NewSupport packs points.
func NewSupport[T kernel.Float](points sample.Matrix) *Support[T] {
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

// Bias converts natural-log biases to the padded, base-two form that the reductions take.
func Bias[T kernel.Float](bias []float64) []T {
	out := kernel.NewBias[T](len(bias))
	toBaseTwo(out, bias, 1)
	return out
}

func toBaseTwo[T kernel.Float](dst []T, src []float64, scale float64) {
	scale *= math.Log2E
	for k, v := range src {
		dst[k] = T(v * scale)
	}
}

// tileRows is the number of rows whose logits are held at once.
// More rows repay the reading of wide points; fewer keep the logits in cache.
func (s *Support[T]) tileRows() int { return kernel.TileRows * min(4, 1+s.dim/24) }

package softmax

import (
	"context"
	"math"

	"brenier.example/brenier/internal/kernel"
	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/sample"
)

// Coupling spreads the weight of each source point over a support by the softmax of its logits.
type Coupling[T kernel.Float] struct {
	support *Support[T]
	weights []float64
	scaled  kernel.Mat[T]
	bias    []T
	// Rows are cut into strips by the problem's size alone, and the strips summed in order, so results repeat exactly.
	stripRows int
	partials  kernel.Mat[T]
	logSums   []float64
}

var tileOrder = func() (order [4 * kernel.TileRows]int32) {
	for i := range order {
		order[i] = int32(i)
	}
	return order
}()

// NewCoupling prepares the logits scale·x·y.
func NewCoupling[T kernel.Float](source sample.Set, support *Support[T], scale float64) *Coupling[T] {
	const pairsPerStrip, maxStrips = 1 << 17, 64
	c := &Coupling[T]{support: support, weights: source.Weights, bias: kernel.NewBias[T](support.count)}
	c.scaled = kernel.View(source.Rows, source.Cols, make([]T, len(source.Data)))
	toBaseTwo(c.scaled.Data, source.Data, scale)
	tile := support.tileRows()
	c.stripRows = (max(pairsPerStrip/support.count, source.Rows/maxStrips)/tile + 1) * tile
	strips := (source.Rows + c.stripRows - 1) / c.stripRows
	c.partials, c.logSums = kernel.NewMat[T](strips, support.count), make([]float64, strips)
	return c
}

// Marginal writes the mass that each support point receives under the given biases,
// and returns the weighted mean of the rows' log-sum-exp. One exponential a pair serves both.
// The results are meaningless once ctx has ended.
func (c *Coupling[T]) Marginal(ctx context.Context, bias, mass []float64) float64 {
	toBaseTwo(c.bias, bias, 1)
	n, tile := float64(len(c.weights)), c.support.tileRows()
	parallel.For(len(c.logSums), func(strip int) {
		logits := kernel.Borrow[T](tile+1, max(c.support.count, tile))
		defer logits.Release()
		logits.Cols = c.support.count
		shares, partial, logSum := logits.Data[tile*logits.Stride:], c.partials.Row(strip), 0.0
		clear(partial)
		end := min((strip+1)*c.stripRows, len(c.weights))
		for lo := strip * c.stripRows; lo < end && ctx.Err() == nil; lo += tile {
			rows := min(tile, end-lo)
			c.support.panels.Dots(logits.Slice(0, rows), c.scaled.Slice(lo, lo+rows), c.bias)
			for i, w := range c.weights[lo : lo+rows] {
				row := logits.Row(i)
				top := kernel.Max(row)
				sum := float64(kernel.Exp2(row, row, top))
				logSum += w * (float64(top)*math.Ln2 + math.Log(sum))
				shares[i] = T(n * w / sum) // shares near 1 keep the products clear of underflow
			}
			kernel.Combine(partial, shares, tileOrder[:rows], logits.Mat)
		}
		c.logSums[strip] = logSum
	})
	total, one, logSum := c.partials.Row(0), []T{1}, c.logSums[0]
	for strip := 1; strip < len(c.logSums); strip++ {
		kernel.AddScaled(total, one, c.partials.Row(strip))
		logSum += c.logSums[strip]
	}
	for j := range mass {
		mass[j] = float64(total[j]) / n
	}
	return logSum
}

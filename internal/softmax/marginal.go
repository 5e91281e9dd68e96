package softmax

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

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
	floor   []T // added to squares, which would otherwise be subnormal and slow
	// Rows are cut into strips by the problem's size alone, and the strips summed in order, so results repeat exactly.
	stripRows       int
	masses, squares kernel.Mat[T]
	logSums         []float64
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
	c.masses, c.squares = kernel.NewMat[T](strips, support.count), kernel.NewMat[T](strips, support.count)
	c.logSums, c.floor = make([]float64, strips), kernel.NewRow[T](support.count)
	for j := range c.floor {
		c.floor[j] = 1e-18
	}
	return c
}

// Marginal writes the mass that each support point receives under the given biases,
// and returns the weighted mean of the rows' log-sum-exp. One exponential a pair serves both.
// Unless nil, squares receives the same sums as mass with each softmax weight squared.
// The results are meaningless once ctx has ended.
func (c *Coupling[T]) Marginal(ctx context.Context, bias, mass, squares []float64) float64 {
	toBaseTwo(c.bias, bias, 1)
	n, tile := float64(len(c.weights)), c.support.tileRows()
	parallel.For(len(c.logSums), func(strip int) {
		logits, shares := kernel.Borrow[T](tile, c.support.count), kernel.Borrow[T](2, tile)
		defer logits.Release()
		defer shares.Release()
		logSum := 0.0
		clear(c.masses.Row(strip))
		if squares != nil {
			clear(c.squares.Row(strip))
		}
		end := min((strip+1)*c.stripRows, len(c.weights))
		for lo := strip * c.stripRows; lo < end && ctx.Err() == nil; lo += tile {
			rows := min(tile, end-lo)
			c.support.panels.Dots(logits.Slice(0, rows), c.scaled.Slice(lo, lo+rows), c.bias)
			for i, w := range c.weights[lo : lo+rows] {
				row := logits.Row(i)
				top := kernel.Max(row)
				sum := float64(kernel.Exp2(row, row, top))
				logSum += w * (float64(top)*math.Ln2 + math.Log(sum))
				// Shares near 1 keep the products clear of underflow.
				shares.Row(0)[i], shares.Row(1)[i] = T(n*w/sum), T(n*w/(sum*sum))
			}
			kernel.Combine(c.masses.Row(strip), shares.Row(0), tileOrder[:rows], logits.Mat)
			if squares != nil {
				for i := range rows {
					kernel.MultiplyAdd(logits.Row(i), logits.Row(i), logits.Row(i), c.floor)
				}
				kernel.Combine(c.squares.Row(strip), shares.Row(1), tileOrder[:rows], logits.Mat)
			}
		}
		c.logSums[strip] = logSum
	})
	sumStrips(mass, c.masses, 1/n)
	if squares != nil {
		sumStrips(squares, c.squares, 1/n)
	}
	return floats.Sum(c.logSums)
}

func sumStrips[T kernel.Float](dst []float64, strips kernel.Mat[T], scale float64) {
	total, one := strips.Row(0), []T{1}
	for strip := 1; strip < strips.Rows; strip++ {
		kernel.AddScaled(total, one, strips.Row(strip))
	}
	for j := range dst {
		dst[j] = float64(total[j]) * scale
	}
}

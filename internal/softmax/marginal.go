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
	// The source is padded to whole tiles by rows without weight.
	weights []float64
	scaled  kernel.Mat[T]
	// bias is that of the last pass, and logSums has each row's log-sum-exp under it, in bits.
	bias    []T
	logSums []float64
	// Rows are cut into strips by the problem's size alone, and the strips summed in order, so results repeat exactly.
	stripRows       int
	masses, squares kernel.Mat[T]
}

// NewCoupling prepares the logits scale·x·y.
func NewCoupling[T kernel.Float](source sample.Set, support *Support[T], scale float64) *Coupling[T] {
	const pairsPerStrip, tilesPerStrip, maxStrips = 1 << 17, 24, 64
	tile := support.tileRows()
	tiles := (source.Rows + tile - 1) / tile
	c := &Coupling[T]{support: support, weights: make([]float64, tiles*tile), bias: kernel.NewBias[T](support.count)}
	copy(c.weights, source.Weights)
	c.scaled = kernel.View(tiles*tile, source.Cols, make([]T, tiles*tile*source.Cols))
	toBaseTwo(c.scaled.Data, source.Data, scale)
	strips := min(maxStrips, tiles, 1+tiles/tilesPerStrip, 1+source.Rows*support.count/pairsPerStrip)
	if strips > 1 {
		strips += strips % 2
	}
	c.stripRows = (tiles + strips - 1) / strips * tile
	strips = (len(c.weights) + c.stripRows - 1) / c.stripRows
	c.masses, c.squares = kernel.NewMat[T](strips, support.count), kernel.NewMat[T](strips, support.count)
	return c
}

// Marginal writes the mass that each support point receives under the given biases,
// and returns the weighted mean of the rows' log-sum-exp. One exponential a pair serves both.
// Unless nil, squares receives the same sums as mass with each softmax weight squared.
// The results are meaningless once ctx has ended.
func (c *Coupling[T]) Marginal(ctx context.Context, bias, mass, squares []float64) float64 {
	// No logit can exceed its row's last log-sum-exp by more than the biases have risen, which spares finding maxima.
	rise := math.Inf(-1)
	for j, b := range bias {
		next := T(b * math.Log2E)
		if change := float64(next - c.bias[j]); change > rise {
			rise = change
		}
		c.bias[j] = next
	}
	if c.logSums == nil {
		c.logSums, rise = make([]float64, len(c.weights)), math.Inf(1)
	}
	parallel.For(c.masses.Rows, func(strip int) { c.sweep(ctx, strip, rise, squares != nil) })
	sumStrips(mass, c.masses, 1/float64(len(c.weights)))
	if squares != nil {
		sumStrips(squares, c.squares, 1/float64(len(c.weights)))
	}
	return math.Ln2 * floats.Dot(c.weights, c.logSums)
}

func (c *Coupling[T]) sweep(ctx context.Context, strip int, rise float64, withSquares bool) {
	// A row whose bound was this many bits too high would lose accuracy, and is done again from its maximum.
	const slack = 20
	tile := kernel.Borrow[T](c.support.tileRows(), c.support.count)
	defer tile.Release()
	e := kernel.NewExchange(tile.Mat, c.masses.Row(strip), nil)
	if clear(e.Masses); withSquares {
		e.Squares = c.squares.Row(strip)
		clear(e.Squares)
	}
	end := min((strip+1)*c.stripRows, len(c.weights))
	for lo := strip * c.stripRows; lo < end && ctx.Err() == nil; lo += tile.Rows {
		rows, logSums, bounded := c.scaled.Slice(lo, lo+tile.Rows), c.logSums[lo:lo+tile.Rows], rise < slack
		if bounded {
			for i := range logSums {
				e.SetShift(i, T(logSums[i]+rise))
			}
			e.Next(rows, c.support.panels, c.bias)
			for i := range logSums {
				bounded = bounded && e.Total(i) > 1.0/(1<<slack) && e.Total(i) < 1<<slack
			}
		} else {
			e.Flush()
		}
		if !bounded {
			c.support.panels.Dots(tile.Mat, rows, c.bias)
		}
		for i, w := range c.weights[lo : lo+tile.Rows] {
			shift, sum := T(logSums[i]+rise), 0.0
			if bounded {
				sum = float64(e.Total(i))
			} else {
				shift = kernel.Max(tile.Row(i))
				sum = float64(kernel.Exp2(tile.Row(i), tile.Row(i), shift))
			}
			logSums[i] = float64(shift) + math.Log(sum)*math.Log2E
			share := float64(len(c.weights)) * w / sum // shares near 1 keep the products clear of underflow
			e.SetShares(i, T(share), T(share/sum))
		}
	}
	e.Flush()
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

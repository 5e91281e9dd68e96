package softmax

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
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
	// In low dimension a row visits only the blocks whose logits may be within depth bits of its largest.
	sieve sieve[T]
	depth float64
	// See [Coupling.Relax]. offsets is nil for a coupling that is not relaxed.
	power   float64
	offsets []float64
}

// columns are some or all of the support, and the sums that a sweep adds to. squares may be nil.
type columns[T kernel.Float] struct {
	panels                kernel.Panels[T]
	bias, masses, squares []T
}

// NewCoupling prepares the logits scale·x·y. Pairs that together hold far less than the share neglect of a row's mass may be skipped.
func NewCoupling[T kernel.Float](source sample.Set, support *Support[T], scale, neglect float64) *Coupling[T] {
	const pairsPerStrip, tilesPerStrip, maxStrips = 1 << 17, 24, 64
	tile := support.tileRows()
	tiles := (source.Rows + tile - 1) / tile
	c := &Coupling[T]{support: support, weights: make([]float64, tiles*tile), bias: kernel.NewBias[T](support.count)}
	copy(c.weights, source.Weights)
	if support.products.Rows > 0 {
		c.scaled = kernel.NewMat[T](tile, tile)
		for i := range tile {
			c.scaled.Row(i)[i] = T(scale * math.Log2E)
		}
	} else {
		c.scaled = kernel.View(tiles*tile, source.Cols, make([]T, tiles*tile*source.Cols))
		toBaseTwo(c.scaled.Data, source.Data, scale)
	}
	strips := min(maxStrips, tiles, 1+tiles/tilesPerStrip, 1+source.Rows*support.count/pairsPerStrip)
	if support.blocks != nil {
		for i := source.Rows; i < c.scaled.Rows; i++ { // padding reaches nothing new
			copy(c.scaled.Data[i*source.Cols:], c.scaled.Data[(i-1)*source.Cols:][:source.Cols])
		}
		const headroom = 6 // bits: what lies just out of reach is many points, not one
		const baseStrips, rowsPerExtraStrip = 4, 1024
		c.sieve = newSieve[T](support.blocks, support.dim)
		c.depth = headroom - math.Log2(neglect)
		tile = groupRows
		tiles = (len(c.weights) + groupRows - 1) / groupRows
		strips = min(strips, baseStrips+source.Rows/rowsPerExtraStrip)
	}
	if strips > 1 {
		strips += strips % 2
	}
	c.stripRows = (tiles + strips - 1) / strips * tile
	strips = (len(c.weights) + c.stripRows - 1) / c.stripRows
	c.masses, c.squares = kernel.NewMat[T](strips, support.count), kernel.NewMat[T](strips, support.count)
	return c
}

// Relax lets a row's mass follow its sum: it becomes its weight times exp(power·(log-sum-exp − offset)).
func (c *Coupling[T]) Relax(power float64, offsets []float64) { c.power, c.offsets = power, offsets }

// RowMasses returns the mass of each row of a relaxed coupling in the last pass.
func (c *Coupling[T]) RowMasses() []float64 {
	masses := make([]float64, len(c.offsets))
	for i := range masses {
		masses[i] = c.rowMass(i)
	}
	return masses
}

func (c *Coupling[T]) rowMass(i int) float64 {
	const widest = 30 // keeps the factor's square within single precision
	if i >= len(c.offsets) {
		return c.weights[i]
	}
	exponent := c.power * (math.Ln2*c.logSums[i] - c.offsets[i])
	return c.weights[i] * math.Exp(min(max(exponent, -widest), widest))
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
		change := float64(next - c.bias[j])
		if change > rise {
			rise = change
		}
		c.bias[j] = next
	}
	if c.logSums == nil {
		c.logSums = make([]float64, len(c.weights))
		rise = math.Inf(1)
	}
	sweep := c.sweep
	if c.support.blocks != nil {
		sweep = c.sweepNearby
		c.sieve.fit(bias)
	}
	parallel.For(c.masses.Rows, func(strip int) {
		whole := columns[T]{panels: c.support.panels, bias: c.bias, masses: c.masses.Row(strip)}
		clear(whole.masses)
		if squares != nil {
			whole.squares = c.squares.Row(strip)
			clear(whole.squares)
		}
		sweep(ctx, strip*c.stripRows, min((strip+1)*c.stripRows, len(c.weights)), rise, whole)
	})
	sumStrips(mass, c.masses, 1/float64(len(c.weights)))
	if squares != nil {
		sumStrips(squares, c.squares, 1/float64(len(c.weights)))
	}
	return math.Ln2 * floats.Dot(c.weights, c.logSums)
}

func (c *Coupling[T]) sweep(ctx context.Context, first, end int, rise float64, on columns[T]) {
	// A row whose bound was this many bits too high would lose accuracy, and is done again from its maximum.
	const slack = 20
	tile := kernel.Borrow[T](c.support.tileRows(), len(on.bias))
	defer tile.Release()
	e := kernel.NewExchange(tile.Mat, on.masses, on.squares)
	for lo := first; lo < end && ctx.Err() == nil; lo += tile.Rows {
		rows, panels := c.factors(lo, tile.Rows, on.panels)
		logSums := c.logSums[lo : lo+tile.Rows]
		bounded := rise < slack
		if bounded {
			for i := range logSums {
				e.SetShift(i, T(logSums[i]+rise))
			}
			e.Next(rows, panels, on.bias)
			for i := range logSums {
				bounded = bounded && e.Total(i) > 1.0/(1<<slack) && e.Total(i) < 1<<slack
			}
		} else {
			e.Flush()
		}
		if !bounded {
			panels.Dots(tile.Mat, rows, on.bias)
		}
		for i := range logSums {
			shift := T(logSums[i] + rise)
			var sum float64
			if bounded {
				sum = float64(e.Total(i))
			} else {
				shift = kernel.Max(tile.Row(i))
				sum = float64(kernel.Exp2(tile.Row(i), tile.Row(i), shift))
			}
			logSums[i] = float64(shift) + math.Log(sum)*math.Log2E
			share := float64(len(c.weights)) * c.rowMass(lo+i) / sum // shares near 1 keep the products clear of underflow
			e.SetShares(i, T(share), T(share/sum))
		}
	}
	e.Flush()
}

func sumStrips[T kernel.Float](dst []float64, strips kernel.Mat[T], scale float64) {
	total := strips.Row(0)
	one := []T{1}
	for strip := 1; strip < strips.Rows; strip++ {
		kernel.AddScaled(total, one, strips.Row(strip))
	}
	for j := range dst {
		dst[j] = float64(total[j]) * scale
	}
}

package softmax

import (
	"math"
	"math/bits"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/numeric/spatial"
	"brenier.example/brenier/sample"
)

const (
	// SkippingDim is the highest dimension in which blocks of points are small beside a softmax's reach, and so can be skipped.
	// The loops here are unrolled to it.
	SkippingDim = 4
	// The support is skipped by blocks of points, and a coupling's source sweeps it in groups of rows.
	blockPoints, groupRows = 32, 4 * kernel.TileRows
)

// SupportOrder returns the order in which a support's points let the most be skipped, or nil if order does not matter.
// Any order gives right results.
func SupportOrder(points sample.Matrix) []int { return orderBy(points, blockPoints) }

// SourceOrder is [SupportOrder] for the source of a [Coupling].
func SourceOrder(points sample.Matrix) []int { return orderBy(points, groupRows) }

func orderBy(points sample.Matrix, block int) []int {
	if points.Cols > SkippingDim {
		return nil
	}
	return spatial.Order(points, block)
}

// vector is a point padded with zeros.
type vector [SkippingDim]float64

// block is consecutive points, as offsets from the centre of the box round them.
type block struct {
	centre, half vector
	offsets      []vector
	// slopeWeights turn the points' biases into their least-squares slope.
	slopeWeights []vector
}

func newBlocks(points sample.Matrix) []block {
	blocks := make([]block, (points.Rows+blockPoints-1)/blockPoints)
	storage := make([]vector, 2*points.Rows)
	for at := range blocks {
		b := &blocks[at]
		rows := points.Slice(at*blockPoints, min((at+1)*blockPoints, points.Rows))
		b.offsets = storage[:rows.Rows]
		b.slopeWeights = storage[rows.Rows : 2*rows.Rows]
		storage = storage[2*rows.Rows:]
		for k := range rows.Cols {
			low, high := math.Inf(1), math.Inf(-1)
			mean := 0.0
			for j := range rows.Rows {
				v := rows.Row(j)[k]
				low, high = min(low, v), max(high, v)
				mean += v / float64(rows.Rows)
			}
			b.centre[k], b.half[k] = (low+high)/2, (high-low)/2
			for j := range rows.Rows {
				b.offsets[j][k] = rows.Row(j)[k] - b.centre[k]
				b.slopeWeights[j][k] = rows.Row(j)[k] - mean
			}
		}
		divideByScatter(b.slopeWeights)
	}
	return blocks
}

// divideByScatter multiplies each deviation by the inverse of their scatter matrix.
func divideByScatter(deviations []vector) {
	const ridge = 1e-6  // the points may lie in a plane
	const tiny = 1e-100 // or coincide
	var scatter [SkippingDim * SkippingDim]float64
	trace := tiny
	for _, v := range deviations {
		for a := range v {
			trace += v[a] * v[a]
			for b := range a + 1 {
				scatter[a*SkippingDim+b] += v[a] * v[b]
			}
		}
	}
	for a := range SkippingDim {
		scatter[a*SkippingDim+a] += ridge * trace
	}
	linalg.Cholesky(scatter[:], SkippingDim)
	for j := range deviations {
		linalg.CholeskySolve(scatter[:], SkippingDim, deviations[j][:])
	}
}

// sieve finds the blocks that matter to a row, under one set of biases. The biases of a transport plan
// fall off almost linearly across a small block, so a bound that allows for that slope is close to the block's largest logit.
type sieve[T kernel.Float] struct {
	blocks []block
	boxes  kernel.Boxes[T]
}

func newSieve[T kernel.Float](blocks []block, dim int) sieve[T] {
	return sieve[T]{blocks, kernel.NewBoxes[T](len(blocks), dim)}
}

// fit takes natural-log biases.
func (s sieve[T]) fit(bias []float64) {
	const blocksPerTask = 128
	parallel.Ranges(len(s.blocks), blocksPerTask, func(lo, hi int) {
		for at := lo; at < hi; at++ {
			b := &s.blocks[at]
			h := bias[at*blockPoints:]
			var p0, p1, p2, p3 float64
			for j := range b.slopeWeights {
				fall := h[0] - h[j]
				w := &b.slopeWeights[j]
				p0, p1, p2, p3 = p0+fall*w[0], p1+fall*w[1], p2+fall*w[2], p3+fall*w[3]
			}
			best, height := 0, math.Inf(-1)
			for j := range b.offsets {
				y := &b.offsets[j]
				level := h[j] + p0*y[0] + p1*y[1] + p2*y[2] + p3*y[3]
				if level > height {
					best, height = j, level
				}
			}
			s.boxes.Set(at, height*math.Log2E, h[best]*math.Log2E)
			pull := vector{p0, p1, p2, p3}
			for k := range s.boxes.Dim() {
				s.boxes.SetAxis(at, k, b.centre[k], b.half[k], pull[k]*math.Log2E, b.centre[k]+b.offsets[best][k])
			}
		}
	})
}

// mark sets mask to the blocks with a logit that may be within depth bits of the row's largest. ceilings is scratch.
func (s sieve[T]) mark(mask kernel.Mask, ceilings, row []T, depth float64) {
	floor := float64(s.boxes.Bound(ceilings, row))
	const singleRounding, doubleRounding = 1e-6, 1e-14
	rounding := doubleRounding
	if kernel.IsSingle[T]() {
		rounding = singleRounding
	}
	threshold := max(floor-depth-rounding*math.Abs(floor), kernel.Absent)
	if kernel.Above(mask, ceilings, T(threshold)) == 0 { // only a row that is not finite
		mask[0] = 1
	}
}

// run is a range of a support's points.
type run struct{ lo, hi int }

// appendRuns lists the points of the marked blocks.
func appendRuns(runs []run, mask kernel.Mask, points int) []run {
	for w, word := range mask {
		for word != 0 {
			first := bits.TrailingZeros64(word)
			end := first + bits.TrailingZeros64(^(word >> first))
			word &^= 1<<end - 1
			r := run{(64*w + first) * blockPoints, min((64*w+end)*blockPoints, points)}
			last := len(runs) - 1
			if last >= 0 && runs[last].hi == r.lo {
				runs[last].hi = r.hi
			} else {
				runs = append(runs, r)
			}
		}
	}
	return runs
}

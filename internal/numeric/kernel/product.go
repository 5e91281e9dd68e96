package kernel

import "unsafe"

// TileRows is the height of the product's register tile. Row counts that it divides waste no work.
const TileRows = 6

const (
	blockDepth = 128
	blockBytes = 24 << 10 // the part of the right factor that should stay in the first-level cache
	tileBytes  = 256      // the width of the widest register tile
)

var zeroBlock [blockBytes / 8]float64

func zeros[T Float]() []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&zeroBlock)), blockBytes/sizeOf[T]())
}

func blockCols[T Float](depth int) int {
	return max(1, blockBytes/tileBytes/min(depth, blockDepth)) * tileBytes / sizeOf[T]()
}

// Mul sets c = a·b, with the row bias added to every row unless it is nil.
func Mul[T Float](c, a, b Mat[T], bias []T) { multiply(c, a.Data, a.Stride, 1, b, bias, 0) }

// MulAdd adds a·b to c.
func MulAdd[T Float](c, a, b Mat[T]) { multiply(c, a.Data, a.Stride, 1, b, c.Data, c.Stride) }

// TransposedMulAdd adds aᵀ·b to c.
func TransposedMulAdd[T Float](c, a, b Mat[T]) { multiply(c, a.Data, 1, a.Stride, b, c.Data, c.Stride) }

// multiply takes its shape from c and b.
func multiply[T Float](c Mat[T], a []T, aStride, aStep int, b Mat[T], start []T, startStride int) {
	if c.Rows == 0 || b.Rows == 0 {
		return
	}
	cols := Padded[T](b.Cols)
	width := blockCols[T](b.Rows)
	product := active[T]().product
	// The assembly checks no bounds, so touch the last entry of each operand.
	_ = c.Data[(c.Rows-1)*c.Stride+cols-1]
	_ = a[(c.Rows-1)*aStride+(b.Rows-1)*aStep]
	_ = b.Data[(b.Rows-1)*b.Stride+cols-1]
	if start != nil {
		_ = start[(c.Rows-1)*startStride+cols-1]
	}
	for k := 0; k < b.Rows; k += blockDepth {
		depth := min(blockDepth, b.Rows-k)
		for j := 0; j < cols; j += width {
			from := zeros[T]()
			if start != nil {
				from = start[j:]
			}
			product(c.Data[j:], a[k*aStep:], b.Data[k*b.Stride+j:], from,
				c.Rows, min(width, cols-j), depth, c.Stride, aStride, aStep, b.Stride, startStride)
		}
		start, startStride = c.Data, c.Stride
	}
}

// Panels holds points as the right factor of a product, in blocks that each lie together in memory.
type Panels[T Float] []Mat[T]

// NewPanels packs the rows of points.
func NewPanels[T Float](points Mat[T]) Panels[T] {
	var panels Panels[T]
	width := blockCols[T](points.Cols)
	for lo := 0; lo < points.Rows; lo += width {
		panels = append(panels, points.Slice(lo, min(lo+width, points.Rows)).Transposed())
	}
	return panels
}

// Dots sets c[i,j] to bias[j] plus the dot product of row i of a with point j.
func (p Panels[T]) Dots(c, a Mat[T], bias []T) {
	lo := 0
	for _, panel := range p {
		Mul(c.Columns(lo, lo+panel.Cols), a, panel, bias[lo:])
		lo += panel.Cols
	}
}

// Combine adds Σₖ factors[k]·(row rows[k] of b) to sum.
func Combine[T Float](sum, factors []T, rows []int32, b Mat[T]) {
	if len(rows) > 0 {
		active[T]().combine(sum[:Padded[T](b.Cols)], factors[:len(rows)], rows, b.Data, b.Stride)
	}
}

var firstRow = []int32{0}

// AddScaled adds factor[0]·row to sum. The factor comes in a slice so that it need not be allocated.
func AddScaled[T Float](sum, factor, row []T) {
	active[T]().combine(sum[:len(row)], factor[:1], firstRow, row, 0)
}

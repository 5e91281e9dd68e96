package kernel

import "unsafe"

// Exchange replaces a tile of softmax numerators by the next, and adds the old one to column sums on the way.
type Exchange[T Float] struct {
	// Tile has a multiple of TileRows rows.
	Tile Mat[T]
	// Masses and Squares, which may be empty, are the column sums.
	Masses, Squares []T
	factors, totals []T
}

// NewExchange returns an exchange over a tile, which it clears.
func NewExchange[T Float](tile Mat[T], masses, squares []T) Exchange[T] {
	clear(tile.All())
	return Exchange[T]{tile, masses, squares, make([]T, factorKinds*tile.Rows), NewRow[T](tile.Rows * Padded[T](1))}
}

// The kinds of factor that each row has, in the order that exchangePortable describes.
const (
	shiftFactor = iota
	massFactor
	squareFactor
	factorKinds
)

func (e *Exchange[T]) factor(kind, row int) *T {
	return &e.factors[factorKinds*TileRows*(row/TileRows)+kind*TileRows+row%TileRows]
}

// SetShift sets what is subtracted from a row's next logits. It must be at least the largest of them.
func (e *Exchange[T]) SetShift(row int, shift T) { *e.factor(shiftFactor, row) = shift }

// SetShares sets the factors by which a row, and its square, will be added to the column sums.
func (e *Exchange[T]) SetShares(row int, mass, square T) {
	*e.factor(massFactor, row), *e.factor(squareFactor, row) = mass, square
}

// Next adds the tile to the column sums, and fills it with 2^(aᵢ·pointⱼ + biasⱼ − shiftᵢ). a has as many rows as the tile.
func (e *Exchange[T]) Next(a Mat[T], p Panels[T], bias []T) {
	clear(e.totals)
	exchange := active[T]().exchange
	lo := 0
	for _, panel := range p {
		cols := Padded[T](panel.Cols)
		squares := e.Squares[min(lo, len(e.Squares)):]
		for i := 0; i < e.Tile.Rows; i += TileRows {
			exchange(
				e.Tile.Data[i*e.Tile.Stride+lo:],
				a.Data[i*a.Stride:][:(TileRows-1)*a.Stride+a.Cols],
				panel.Data,
				bias[lo:lo+cols],
				e.Masses[lo:lo+cols],
				squares,
				e.factors[factorKinds*i:],
				e.totals[i*Padded[T](1):],
				TileRows, cols, panel.Rows,
				e.Tile.Stride, a.Stride, 1, panel.Stride,
			)
		}
		lo += panel.Cols
	}
}

// Flush adds the tile to the column sums, and overwrites it.
func (e *Exchange[T]) Flush() {
	for i := range e.Tile.Rows {
		row := e.Tile.Row(i)
		AddScaled(e.Masses, unsafe.Slice(e.factor(massFactor, i), 1), row)
		if len(e.Squares) > 0 {
			Multiply(row, row, row)
			AddScaled(e.Squares, unsafe.Slice(e.factor(squareFactor, i), 1), row)
		}
	}
}

// Total returns the sum of a row of the tile.
func (e *Exchange[T]) Total(row int) T {
	var total T
	for _, v := range e.totals[row*Padded[T](1):][:Padded[T](1)] {
		total += v
	}
	return total
}

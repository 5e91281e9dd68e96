package marginal

import "slices"

// Curve is a non-decreasing, piecewise linear function of at least two knots. Two knots with one X are a jump.
// The first and last pieces go on for ever.
type Curve struct{ X, Y []float64 }

// Valid reports whether the knots are as a curve needs them.
func (c Curve) Valid() bool {
	n := len(c.X)
	return n >= 2 && len(c.Y) == n && slices.IsSorted(c.X) && slices.IsSorted(c.Y) && c.X[0] < c.X[1] && c.X[n-2] < c.X[n-1]
}

// Piece returns the first knot of the piece that x falls on. The piece has a positive width.
func (c Curve) Piece(x float64) int {
	low, high := 0, len(c.X)-1
	for high-low > 1 {
		if middle := (low + high) / 2; c.X[middle] < x {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// Slope returns the slope of a piece.
func (c Curve) Slope(piece int) float64 {
	return (c.Y[piece+1] - c.Y[piece]) / (c.X[piece+1] - c.X[piece])
}

// At returns the curve's value. On a flat piece it is exactly that of the knots.
func (c Curve) At(x float64) float64 {
	piece := c.Piece(x)
	return c.Y[piece] + c.Slope(piece)*(x-c.X[piece])
}

// Inverse returns an x at which the curve is y: on a flat stretch its middle, and past a flat end that end's middle.
func (c Curve) Inverse(y float64) float64 {
	n := len(c.X)
	if c.Y[0] == c.Y[1] {
		y = max(y, c.Y[0])
	}
	if c.Y[n-2] == c.Y[n-1] {
		y = min(y, c.Y[n-1])
	}
	first, found := slices.BinarySearch(c.Y, y)
	if !found {
		return Curve{c.Y, c.X}.At(y)
	}
	last := first
	for last+1 < n && c.Y[last+1] == y {
		last++
	}
	// The outermost knots only set the slopes beyond the data.
	return (c.X[min(max(first, 1), last)] + c.X[max(min(last, n-2), first)]) / 2
}

func (c *Curve) add(x, y float64) {
	if last := len(c.X) - 1; last >= 0 { // rounding must not make it fall
		x, y = max(x, c.X[last]), max(y, c.Y[last])
	}
	c.X, c.Y = append(c.X, x), append(c.Y, y)
}

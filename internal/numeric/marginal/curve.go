package marginal

import (
	"math"
	"slices"
)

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
	// Halving a count, and not a range, leaves one unpredictable step, which the compiler makes without a branch.
	piece := 0
	for count := len(c.X) - 1; count > 1; count -= count / 2 {
		past := 0
		if c.X[piece+count/2] < x {
			past = 1
		}
		piece += past * (count / 2)
	}
	return piece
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

// Plus returns c + weight·other, for curves that do not jump. c may be empty, for zero.
func (c Curve) Plus(weight float64, other Curve) Curve {
	sum := Curve{make([]float64, 0, len(c.X)+len(other.X)), make([]float64, 0, len(c.X)+len(other.X))}
	on := func(curve Curve, next int, x float64) float64 { // next is the first knot at or past x
		if curve.X == nil {
			return 0
		}
		piece := min(max(next-1, 0), len(curve.X)-2)
		return curve.Y[piece] + curve.Slope(piece)*(x-curve.X[piece])
	}
	for i, j := 0, 0; i < len(c.X) || j < len(other.X); {
		ours := j == len(other.X) || i < len(c.X) && c.X[i] <= other.X[j]
		var x float64
		if ours {
			x = c.X[i]
		} else {
			x = other.X[j]
		}
		n := len(sum.X)
		if n == 0 || apart(sum.X[n-1], x) {
			sum.add(x, on(c, i, x)+weight*on(other, j, x))
		}
		if ours {
			i++
		} else {
			j++
		}
	}
	return sum
}

// apart reports whether two increasing knots are distinct. Knots that all but coincide would make a slope out of rounding.
func apart(low, high float64) bool {
	const leastGap = 1e-11
	return high-low > leastGap*(math.Abs(low)+math.Abs(high))
}

func (c *Curve) add(x, y float64) {
	last := len(c.X) - 1
	if last >= 0 { // rounding must not make it fall
		x, y = max(x, c.X[last]), max(y, c.Y[last])
	}
	c.X, c.Y = append(c.X, x), append(c.Y, y)
}

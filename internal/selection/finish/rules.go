// Package finish makes a stacked map's outputs values that could occur.
//
// The optimal map lands in the target's support, but its estimates do not, and J hardly sees a column of small scale or the low
// end of a skewed one. So the map is continued beyond the data, the dependence of its faint columns is repaired, each column that
// misses goes through an increasing curve to the target's quantiles, and the result is kept within the target's walls.
package finish

import (
	"math"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Rules finish the outputs of one direction of a map, in the user's units.
type Rules struct {
	Columns []Column
	// Orders are pairs of columns, of which the first is never over the second. A pair comes after all that end at its first column.
	Orders [][2]int
	Links  []Link
	// Equations each have a coefficient for every column, and then the total that every row gives.
	Equations [][]float64
}

// Column finishes one column.
type Column struct {
	// Low and High are the walls, which are infinite where there is none.
	Low, High float64
	// An output is not negative if its input is at least PositiveFrom. For a column that has no negative value in either sample,
	// but no wall, that is a little under the least input seen: only extrapolation crosses zero. Otherwise it is infinite.
	PositiveFrom float64
	// Curve, unless empty, takes the map's outputs to the quantiles wanted.
	Curve marginal.Curve
	// Whole marks a column of whole numbers, and Coarse one that has atoms.
	Whole, Coarse bool

	// Ties has, as X, the values at which many inputs coincide, and as Y the half-width of the noise that parts them in a draw.
	// DrawCurve then takes the place of Curve.
	Ties, DrawCurve marginal.Curve
}

// Draw asks for a draw from the plan in place of each row's one image.
type Draw struct {
	Seed uint64
	// FirstRow is the number of rows before these in the whole input, so that a stream's batches get different draws.
	FirstRow int
	// places, unless nil, has each row's place after FirstRow.
	places []int
}

// OfRows returns the draw for some of the rows, in which each gets what it would among all. d may be nil.
func (d *Draw) OfRows(rows []int) *Draw {
	if d == nil {
		return nil
	}
	return &Draw{d.Seed, d.FirstRow, rows}
}

// valuesPerTask is the share of a matrix that one core takes at a time.
const valuesPerTask = 1 << 13

// Apply finishes, in place, the outputs of the given inputs. draw may be nil.
func (r *Rules) Apply(inputs, outputs sample.Matrix, draw *Draw) {
	var active []int
	for k, c := range r.Columns {
		if c.Curve.X != nil || c.Ties.X != nil || c.Whole || min(-c.Low, c.High, c.PositiveFrom) < math.Inf(1) {
			active = append(active, k)
		}
	}
	parallel.Ranges(outputs.Rows, 1+valuesPerTask/outputs.Cols, func(lo, hi int) {
		var unfinished sample.Matrix
		if r.Equations != nil {
			unfinished = outputs.Slice(lo, hi).Clone()
		}
		for _, k := range active {
			c := &r.Columns[k]
			for i := lo; i < hi; i++ {
				input, v := inputs.Row(i)[k], &outputs.Row(i)[k]
				if draw == nil {
					*v = c.finish(*v, c.Curve, c.Coarse)
				} else {
					*v = c.draw(input, *v, draw.uniform(i, k))
				}
				if input >= c.PositiveFrom {
					*v = max(*v, 0)
				}
			}
		}
		if r.Orders != nil || r.Links != nil || r.Equations != nil {
			r.relate(outputs.Slice(lo, hi), unfinished)
		}
	})
}

// uniform returns a number from −1 to 1 that depends only on the seed and the cell.
func (d *Draw) uniform(row, column int) float64 {
	const columnBits = 20 // more than the limit on columns needs
	if d.places != nil {
		row = d.places[row]
	}
	var cell rand.PCG
	cell.Seed(d.Seed, uint64(d.FirstRow+row)<<columnBits|uint64(column))
	cell.Uint64() // the first outputs of neighbouring seeds are the least well mixed
	return float64(int64(cell.Uint64())) / (1 << 63)
}

func (c *Column) draw(input, output, uniform float64) float64 {
	if c.Ties.X == nil {
		return c.finish(output, c.Curve, true)
	}
	if tie, tied := slices.BinarySearch(c.Ties.X, input); tied {
		output += uniform * c.Ties.Y[tie]
	}
	return c.finish(output, c.DrawCurve, true)
}

func (c *Column) finish(v float64, curve marginal.Curve, round bool) float64 {
	if curve.X != nil {
		v = c.land(curve.At(v), curve)
	}
	if round && c.Whole {
		v = math.Round(v) + 0 // adding zero makes −0 positive
	}
	return min(max(v, c.Low), c.High)
}

// land bends a curve's tail so that it nears a wall and never meets it: positive data stay positive, and the map invertible.
func (c *Column) land(v float64, curve marginal.Curve) float64 {
	if knot, room, bent := c.tail(v, curve); bent {
		return knot - room + room*math.Exp((v-knot)/room)
	}
	return v
}

// tail reports whether v is beyond the curve's last fitted knot on a side that has a wall, and how far that knot is from the wall.
func (c *Column) tail(v float64, curve marginal.Curve) (knot, room float64, bent bool) {
	lowest, highest := curve.Y[1], curve.Y[len(curve.Y)-2]
	switch {
	case v < lowest && c.Low < lowest && !math.IsInf(c.Low, 0):
		return lowest, lowest - c.Low, true
	case v > highest && c.High > highest && !math.IsInf(c.High, 0):
		return highest, highest - c.High, true
	}
	return 0, 0, false
}

// Undo returns outputs of the unfinished map that would be finished as the given points.
func (r *Rules) Undo(points sample.Matrix) sample.Matrix {
	const nearestWall = 1e-12 // as a share of the room; the wall itself is reached only at infinity
	out := points.Clone()
	parallel.For(len(r.Columns), func(k int) {
		c := &r.Columns[k]
		for i := 0; c.Curve.X != nil && i < out.Rows; i++ {
			v := out.Row(i)[k]
			// Nothing is sent to the wall or past it. Such a point follows the straight tail, and not the bend to infinity.
			if knot, room, bent := c.tail(v, c.Curve); bent && v > c.Low && v < c.High {
				v = knot + room*math.Log(max(1+(v-knot)/room, nearestWall))
			}
			out.Row(i)[k] = c.Curve.Inverse(v)
		}
	})
	return out
}

package pairs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Neighbour is a row, and its squared distance from a point.
type Neighbour struct {
	Row    int
	Square float64
}

func compare(a, b Neighbour) int {
	switch {
	case a.Square < b.Square:
		return -1
	case a.Square > b.Square:
		return 1
	}
	return a.Row - b.Row
}

// SquaredDistance returns |a − b|².
func SquaredDistance(a, b []float64) (square float64) {
	for k, v := range b[:len(a)] {
		square += (a[k] - v) * (a[k] - v)
	}
	return square
}

// Nearest returns, for each row of a, its k nearest rows of b, from the nearest on. Of equally near rows it takes the first.
//
// Many rows of a go past each panel of b while it is in the cache, and get the scores aᵢ·bⱼ − |bⱼ|²/2 in single precision.
// Once a row has k neighbours, few scores of a later panel come near theirs, and only those rows' distances are measured.
func Nearest(a, b sample.Matrix, k int) [][]Neighbour {
	const tile = 2 * kernel.TileRows
	const rowsPerTask = 16 * tile
	const firstPanelRows, panelRows = 16, 1024
	const leastUnit = 1e-150 // its square is still a number
	// No value is over 1 in this unit, so none overflows.
	unit := max(floats.Norm(a.Data, math.Inf(1)), floats.Norm(b.Data, math.Inf(1)), leastUnit)
	var panels []panel
	for first := 0; first < b.Rows; {
		// While few rows have been seen, many beat them. So no panel is larger than all those before it.
		end := min(first+min(max(first, firstPanelRows), panelRows), b.Rows)
		panels = append(panels, newPanel(b, first, end, unit))
		first = end
	}
	found := make([][]Neighbour, a.Rows)
	parallel.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		rows, lengths := inSingle(a.Slice(lo, hi), unit)
		scores := kernel.Borrow[float32](tile, panelRows)
		defer scores.Release()
		lists := make([]shortlist, rows.Rows)
		var promising []int32
		for _, panel := range panels {
			mask := kernel.NewMask(panel.Cols)
			for top := 0; top < rows.Rows; top += tile {
				end := min(top+tile, rows.Rows)
				block := scores.Slice(0, end-top).Columns(0, panel.Cols)
				kernel.Mul(block, rows.Slice(top, end), panel.Mat, panel.bias)
				for i := top; i < end; i++ {
					least := (lengths[i]*lengths[i]-lists[i].reach(k)/unit/unit)/2 - panel.roundingWith(lengths[i])
					if kernel.Above(mask, block.Row(i-top), float32(max(least, kernel.Absent/2))) == 0 {
						continue
					}
					promising = mask.AppendTo(promising[:0])
					for _, place := range promising {
						j := panel.first + int(place)
						lists[i].offer(Neighbour{j, SquaredDistance(a.Row(lo+i), b.Row(j))}, k)
					}
				}
			}
		}
		for i, list := range lists {
			slices.SortFunc(list, compare)
			found[lo+i] = list
		}
	})
	return found
}

// inSingle returns points in the given unit, and their lengths.
func inSingle(points sample.Matrix, unit float64) (rows kernel.Mat[float32], lengths []float64) {
	scaled := points.Clone()
	floats.Scale(1/unit, scaled.Data)
	for i := range scaled.Rows {
		lengths = append(lengths, floats.Norm(scaled.Row(i), 2))
	}
	return kernel.Pack[float32](scaled.Rows, scaled.Cols, scaled.Data), lengths
}

// panel is some points as the right factor of a product.
type panel struct {
	kernel.Mat[float32]
	first   int // among all the points
	bias    []float32
	longest float64
}

func newPanel(points sample.Matrix, first, end int, unit float64) panel {
	rows, lengths := inSingle(points.Slice(first, end), unit)
	bias := kernel.NewBias[float32](rows.Rows)
	for j, length := range lengths {
		bias[j] = float32(-length * length / 2)
	}
	return panel{rows.Transposed(), first, bias, floats.Max(lengths)}
}

// roundingWith bounds the error of the scores of a point of the given length.
func (p panel) roundingWith(length float64) float64 {
	const rounding, underflow = 0x1p-24, 0x1p-120
	const otherRoundings = 8 // besides one for each term of the sum
	return float64(p.Rows+otherRoundings) * (rounding*(length+p.longest)*(length+p.longest) + underflow)
}

// shortlist holds the nearest rows so far. Once there are k, it is a heap with the farthest on top.
type shortlist []Neighbour

// reach is the squared distance within which a row must lie to join.
func (s shortlist) reach(k int) float64 {
	if len(s) < k {
		return math.Inf(1)
	}
	return s[0].Square
}

func (s *shortlist) offer(n Neighbour, k int) {
	switch {
	case len(*s) < k:
		*s = append(*s, n)
		if len(*s) == k {
			slices.SortFunc(*s, func(a, b Neighbour) int { return compare(b, a) }) // a falling list is a heap
		}
	case n.Square < s.reach(k):
		s.replaceFarthest(n)
	}
}

func (s shortlist) replaceFarthest(n Neighbour) {
	at := 0
	for child := 1; child < len(s); child = 2*at + 1 {
		if child+1 < len(s) && compare(s[child+1], s[child]) > 0 {
			child++
		}
		if compare(s[child], n) < 0 {
			break
		}
		s[at] = s[child]
		at = child
	}
	s[at] = n
}

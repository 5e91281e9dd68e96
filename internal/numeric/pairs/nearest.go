package pairs

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Nearest returns, for each row of a, its k to 2k nearest rows of b, in no order.
func Nearest(a, b sample.Matrix, k int) [][]int32 {
	const mostAtOnce = 4096     // rows of b, whose scores then stay in the cache
	const longestShortlist = 64 // keeping one in order costs the square of its length
	// The nearest row has the greatest aᵢ·bⱼ − |bⱼ|²/2.
	bias := kernel.NewBias[float64](b.Rows)
	for j := range b.Rows {
		bias[j] = -floats.Dot(b.Row(j), b.Row(j)) / 2
	}
	if b.Rows > mostAtOnce && k <= longestShortlist {
		return nearestByPanels(a, b, bias, k)
	}
	found, _ := Top(a, b, bias, nil, k)
	return found
}

// nearestByPanels takes many rows of a past each panel of b while it is in the cache. Once a row has k neighbours, few scores of
// a later panel come near them. So scores are found in single precision, and only those few again in double.
func nearestByPanels(a, b sample.Matrix, bias []float64, k int) [][]int32 {
	const tile = 2 * kernel.TileRows
	const rowsPerTask = 16 * tile
	const firstPanelRows, panelRows = 16, 1024
	// No value is over 1 in this unit, so none overflows.
	unit := max(floats.Norm(a.Data, math.Inf(1)), floats.Norm(b.Data, math.Inf(1)), math.SmallestNonzeroFloat32)
	var panels []panel
	for first := 0; first < b.Rows; {
		// While few rows have been seen, many beat them. So no panel is larger than all those before it.
		end := min(first+min(max(first, firstPanelRows), panelRows), b.Rows)
		panels = append(panels, newPanel(b, first, end, unit))
		first = end
	}
	found := make([][]int32, a.Rows)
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
					least := lists[i].floor(k)/unit/unit - panel.roundingWith(lengths[i])
					if kernel.Above(mask, block.Row(i-top), float32(max(least, kernel.Absent/2))) == 0 {
						continue
					}
					promising = mask.AppendTo(promising[:0])
					for _, place := range promising {
						j := panel.first + int(place)
						lists[i].offer(int32(j), floats.Dot(a.Row(lo+i), b.Row(j))+bias[j], k)
					}
				}
			}
		}
		for i, list := range lists {
			found[lo+i] = list.rows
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
	return float64(p.Rows+otherRoundings) * (rounding*p.longest*(length+p.longest) + underflow)
}

// shortlist holds the k rows with the greatest scores so far, from the greatest down.
type shortlist struct {
	rows   []int32
	scores []float64
}

// floor is the score that a row must beat to join.
func (s *shortlist) floor(k int) float64 {
	if len(s.rows) < k {
		return math.Inf(-1)
	}
	return s.scores[k-1]
}

// offer adds a row in its place, if it beats the floor.
func (s *shortlist) offer(row int32, score float64, k int) {
	if score <= s.floor(k) {
		return
	}
	if len(s.rows) < k {
		s.rows = append(s.rows, row)
		s.scores = append(s.scores, score)
	}
	at := len(s.rows) - 1
	for ; at > 0 && s.scores[at-1] < score; at-- {
		s.rows[at], s.scores[at] = s.rows[at-1], s.scores[at-1]
	}
	s.rows[at], s.scores[at] = row, score
}

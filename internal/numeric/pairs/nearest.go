package pairs

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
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

// nearestByPanels takes many rows of a past each panel of b while it is in the cache.
// Once a row has k neighbours, few scores of a later panel beat them.
func nearestByPanels(a, b sample.Matrix, bias []float64, k int) [][]int32 {
	const tile = 2 * kernel.TileRows
	const rowsPerTask, panelRows = 16 * tile, 512
	var panels []kernel.Mat[float64]
	for first := 0; first < b.Rows; first += panelRows {
		panels = append(panels, linalg.View(b.Slice(first, min(first+panelRows, b.Rows))).Transposed())
	}
	found := make([][]int32, a.Rows)
	parallel.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		scores := kernel.Borrow[float64](tile, panelRows)
		defer scores.Release()
		lists := make([]shortlist, hi-lo)
		var better []int32
		for p, panel := range panels {
			first, mask := p*panelRows, kernel.NewMask(panel.Cols)
			for top := lo; top < hi; top += tile {
				rows := a.Slice(top, min(top+tile, hi))
				block := scores.Slice(0, rows.Rows).Columns(0, panel.Cols)
				kernel.Mul(block, linalg.View(rows), panel, bias[first:])
				for r := range rows.Rows {
					list, row := &lists[top-lo+r], block.Row(r)
					if kernel.Above(mask, row, list.floor(k)) == 0 {
						continue
					}
					better = mask.AppendTo(better[:0])
					for _, j := range better {
						list.offer(int32(first)+j, row[j], k)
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

// shortlist holds the k rows with the greatest scores so far, from the greatest down.
type shortlist struct {
	rows   []int32
	scores []float64
}

// floor is the score that a row must beat to join.
func (s *shortlist) floor(k int) float64 {
	if len(s.rows) < k {
		return kernel.Absent / 2 // admits everything but the padding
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

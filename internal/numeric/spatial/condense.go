package spatial

import (
	"container/heap"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Condense replaces a sample by the centroids of at most the given number of cells, and returns the share of the variance that is lost.
// It splits the cell that holds the most variance until there are that many.
func Condense(s sample.Set, most int) (condensed sample.Set, lost float64) {
	s = sample.Set{Matrix: s.Clone(), Weights: slices.Clone(s.Weights)}
	queue := &cells{newCell(s)}
	total := (*queue)[0].scatter
	lost = total
	for queue.Len() < most && (*queue)[0].scatter > 0 {
		c := heap.Pop(queue).(cell)
		lost -= c.scatter
		cut := c.partition()
		if cut == 0 || cut == c.Rows { // its points differ only by rounding
			c.scatter = 0
			heap.Push(queue, c)
			continue
		}
		for _, part := range [][2]int{{0, cut}, {cut, c.Rows}} {
			half := newCell(sample.Set{Matrix: c.Slice(part[0], part[1]), Weights: c.Weights[part[0]:part[1]]})
			lost += half.scatter
			heap.Push(queue, half)
		}
	}
	condensed = sample.Set{Matrix: sample.NewMatrix(queue.Len(), s.Cols)}
	for k, c := range *queue {
		copy(condensed.Row(k), c.centroid)
		condensed.Weights = append(condensed.Weights, floats.Sum(c.Weights))
	}
	const tiny = 1e-300 // a sample with no variance loses none
	return condensed, max(lost, 0) / max(total, tiny)
}

// cell is some rows, whose weights do not sum to 1.
type cell struct {
	sample.Set
	centroid []float64
	scatter  float64
	widest   int
}

func newCell(s sample.Set) cell {
	c := cell{Set: s, centroid: s.Mean()}
	floats.Scale(1/floats.Sum(s.Weights), c.centroid)
	if s.Rows > 1 {
		spread := s.Variances(c.centroid)
		c.scatter = floats.Sum(spread)
		c.widest = floats.MaxIdx(spread)
	}
	return c
}

// partition moves the rows below the centroid on the widest axis to the front, and counts them.
func (c cell) partition() (cut int) {
	for i := range c.Rows {
		row := c.Row(i)
		if row[c.widest] < c.centroid[c.widest] {
			for k, v := range c.Row(cut) {
				c.Data[cut*c.Cols+k], row[k] = row[k], v
			}
			c.Weights[cut], c.Weights[i] = c.Weights[i], c.Weights[cut]
			cut++
		}
	}
	return cut
}

// cells is a heap with the most scatter on top.
type cells []cell

func (h cells) Len() int           { return len(h) }
func (h cells) Less(a, b int) bool { return h[a].scatter > h[b].scatter }
func (h cells) Swap(a, b int)      { h[a], h[b] = h[b], h[a] }
func (h *cells) Push(c any)        { *h = append(*h, c.(cell)) }

func (h *cells) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

package icnn

import (
	"math/rand/v2"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// rows is a sample in the chart's coordinates, with weights whose mean is 1.
type rows struct {
	points  kernel.Mat[float32]
	weights []float32
	order   []int
	next    int
}

// newRows repeats heavy points, so that no single row can swamp a batch.
func newRows(s sample.Set) *rows {
	r := &rows{points: kernel.Pack[float32](s.Rows, s.Cols, s.Data)}
	copies := func(w float64) int { return max(1, int(w*float64(s.Rows)/2)) }
	for i, w := range s.Weights {
		for range copies(w) {
			r.order = append(r.order, i)
		}
	}
	for _, w := range s.Weights {
		r.weights = append(r.weights, float32(w*float64(len(r.order))/float64(copies(w))))
	}
	r.next = len(r.order)
	return r
}

// draw returns up to n rows, passing through all of them in a new random order each time.
func (r *rows) draw(n int, rng *rand.Rand) []int {
	if r.next == len(r.order) {
		rng.Shuffle(len(r.order), func(a, b int) { r.order[a], r.order[b] = r.order[b], r.order[a] })
		r.next = 0
	}
	first := r.next
	r.next = min(r.next+n, len(r.order))
	return r.order[first:r.next]
}

// load puts the given rows of points into a pass, seeded with their weights times scale.
func (r *rows) load(p *pass[float32], points kernel.Mat[float32], tile []int, scale float32) {
	for k, i := range tile {
		copy(p.point(k), points.Row(i))
		p.seeds.Data[k] = scale * r.weights[i]
	}
}

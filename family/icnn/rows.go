package icnn

import (
	"math"
	"math/rand/v2"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/spatial"
	"brenier.example/brenier/sample"
)

// points are rows in single precision, with none of a kernel's padding, since there may be millions.
type points struct {
	count, dim int
	values     []float32
}

func newPoints(m sample.Matrix, order []int) points {
	p := points{m.Rows, m.Cols, make([]float32, len(m.Data))}
	for at, i := range order {
		kernel.Convert(p.row(at), m.Row(i))
	}
	return p
}

func (p *points) row(i int) []float32 { return p.values[i*p.dim:][:p.dim] }

// rows is a sample in the chart's coordinates, with weights whose mean is 1. Rows that are near in number are near in space.
type rows struct {
	points  points
	weights []float32
	// sorted lists the rows to draw, and order has them as they are drawn in the present pass, up to next.
	sorted, order []int
	next          int
}

// newRows repeats heavy points, so that no single row can swamp a batch.
func newRows(s sample.Set) *rows {
	order := spatial.Order(s.Matrix, 2)
	weights := sample.Pick(s.Weights, order)
	r := &rows{points: newPoints(s.Matrix, order), weights: make([]float32, s.Rows), sorted: make([]int, 0, s.Rows)}
	copies := func(w float64) int { return max(1, int(w*float64(s.Rows)/2)) }
	for i, w := range weights {
		for range copies(w) {
			r.sorted = append(r.sorted, i)
		}
	}
	for i, w := range weights {
		r.weights[i] = float32(w * float64(len(r.sorted)) / float64(copies(w)))
	}
	r.order = make([]int, len(r.sorted))
	r.next = len(r.sorted) // so that the first draw starts a pass
	return r
}

// draw returns up to n rows, passing through all of them in a new random order each time.
func (r *rows) draw(n int, rng *rand.Rand) []int {
	if r.next == len(r.order) {
		copy(r.order, r.sorted)
		stratify(r.order, make([]int, len(r.order)), rng)
		r.next = 0
	}
	first := r.next
	r.next = min(r.next+n, len(r.order))
	return r.order[first:r.next]
}

// stratify sends one of each two neighbours, at random, to each half of the list, and does the same within the halves.
// Every batch then covers the sample evenly, which takes much of the noise out of its gradient.
func stratify(list, scratch []int, rng *rand.Rand) {
	if len(list) < 2 {
		return
	}
	half := len(list) / 2
	for k := range half {
		coin := rng.IntN(2)
		scratch[k], scratch[half+k] = list[2*k+coin], list[2*k+1-coin]
	}
	copy(list, scratch[:2*half])
	stratify(list[:half], scratch, rng)
	stratify(list[half:], scratch, rng)
}

// load puts the given rows of points into a pass, seeded with their weights times scale.
func (r *rows) load(p *pass[float32], from points, tile []int, scale float32) {
	for k, i := range tile {
		copy(p.point(k), from.row(i))
		p.seeds.Data[k] = scale * r.weights[i]
	}
}

// jitter mixes each loaded row with two of its neighbours, so that a network cannot dip at single rows.
// spread is the noise's deviation over the neighbourhood's. The mixture keeps the neighbourhood's mean and covariance.
func (r *rows) jitter(p *pass[float32], tile []int, spread float64, rng *rand.Rand) {
	const neighbours = 24
	size := min(neighbours, r.points.count)
	kept := math.Sqrt(1 - spread*spread)
	own := float32(kept)
	toward := float32((1-kept)/2 + spread/math.Sqrt2)
	away := float32((1-kept)/2 - spread/math.Sqrt2)
	for k, i := range tile {
		first := min(i/size*size, r.points.count-size)
		point := p.point(k)
		a := r.points.row(first + rng.IntN(size))[:len(point)]
		b := r.points.row(first + rng.IntN(size))[:len(point)]
		for c, v := range point {
			point[c] = own*v + toward*a[c] + away*b[c]
		}
	}
}

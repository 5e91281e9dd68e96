package ssnb

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// simplexQP is the problem Q(q) = min |Pλ|²/2 − q·Pλ + b·λ over the simplex, for many q.
// Wolfe's active-set method (Wolfe 1976) solves it, with at most d+1 vertices active.
type simplexQP struct {
	vertices sample.Matrix
	byAxis   kernel.Mat[float64]
	axes     []int32
	// offsets is −b, and alone is −(b + |p|²/2), which ranks the vertices taken singly.
	offsets, alone []float64
	// radius is a typical vertex's length, and tolerance the rounding of scores at that scale.
	tolerance, radius float64
}

// rounding is the relative error allowed for in a score or a pivot.
const rounding = 1e-14

func newSimplexQP(vertices sample.Matrix, b []float64) *simplexQP {
	n := vertices.Rows
	p := &simplexQP{
		vertices: vertices,
		byAxis:   linalg.View(vertices).Transposed(),
		offsets:  kernel.NewBias[float64](n),
		alone:    kernel.NewBias[float64](n),
	}
	for k := range vertices.Cols {
		p.axes = append(p.axes, int32(k))
	}
	for j := range n {
		square := floats.Dot(vertices.Row(j), vertices.Row(j))
		p.offsets[j] = -b[j]
		p.alone[j] = -b[j] - square/2
		p.radius += square / float64(n)
	}
	p.tolerance = rounding * p.radius
	p.radius = math.Sqrt(p.radius)
	return p
}

// wolfe is the working state of one goroutine.
type wolfe struct {
	*simplexQP
	active  []int
	weights []float64
	// edges run from the first active vertex to the others, and factor is the Cholesky factor of their Gram matrix.
	edges                         sample.Matrix
	factor                        []float64
	point, residual, step, scores []float64
	mask                          kernel.Mask
	winners                       []int32
}

func (p *simplexQP) newWolfe() *wolfe {
	d := p.vertices.Cols
	most := min(d+2, p.vertices.Rows)
	return &wolfe{
		simplexQP: p,
		edges:     sample.NewMatrix(most, d),
		factor:    make([]float64, most*most),
		point:     make([]float64, d),
		residual:  make([]float64, d),
		step:      make([]float64, most+1),
		scores:    kernel.NewRow[float64](p.vertices.Rows),
		mask:      kernel.NewMask(p.vertices.Rows),
	}
}

// bestVertex maximises v·p + offsets.
func (w *wolfe) bestVertex(v, offsets []float64) (int, float64) {
	copy(w.scores, offsets)
	kernel.Combine(w.scores, v, w.axes, w.byAxis)
	top := kernel.Max(w.scores)
	if kernel.Above(w.mask, w.scores, math.Nextafter(top, math.Inf(-1))) == 0 {
		return 0, math.NaN()
	}
	w.winners = w.mask.AppendTo(w.winners[:0])
	return min(int(w.winners[0]), w.vertices.Rows-1), top
}

// solve returns Q(q), and leaves Pλ in point.
func (w *wolfe) solve(q []float64) float64 {
	const mostStalls = 3
	first, _ := w.bestVertex(q, w.alone)
	w.active, w.weights = append(w.active[:0], first), append(w.weights[:0], 1)
	tolerance := w.tolerance + rounding*w.radius*math.Sqrt(floats.Dot(q, q))
	least, stalls := math.Inf(1), 0
	for {
		w.locate(q)
		next, top := w.bestVertex(w.residual, w.offsets)
		held := 0.0
		for k, j := range w.active {
			held += w.weights[k] * w.scores[j]
		}
		// Each round lowers the value unless rounding has taken over.
		value := -held - floats.Dot(w.point, w.point)/2
		if value < least {
			least = value
		} else {
			stalls++
		}
		if !(top-held > tolerance+rounding*math.Abs(top)) || stalls > mostStalls {
			return value
		}
		if !slices.Contains(w.active, next) && len(w.active) < w.edges.Rows {
			w.active, w.weights = append(w.active, next), append(w.weights, 0)
			w.refactor(len(w.active) - 1)
		}
		for !w.advance() {
			w.locate(q)
		}
	}
}

func (w *wolfe) locate(q []float64) {
	clear(w.point)
	for k, j := range w.active {
		floats.AddScaled(w.point, w.weights[k], w.vertices.Row(j))
	}
	floats.SubTo(w.residual, q, w.point)
}

// refactor renews the edges to the active vertices from the given one on.
// Where vertices are affinely dependent a floor on the pivot makes the next step long, so that one of them drops out.
func (w *wolfe) refactor(from int) {
	const leastRelativePivot, leastPivot = 1e-30, 1e-200 // for an edge of no length, and for vertices of no length
	for k := max(from, 1) - 1; k < len(w.active)-1; k++ {
		edge, row := w.edges.Row(k), w.factor[k*w.edges.Rows:]
		floats.SubTo(edge, w.vertices.Row(w.active[k+1]), w.vertices.Row(w.active[0]))
		for other := range k + 1 {
			row[other] = floats.Dot(edge, w.edges.Row(other))
		}
		linalg.CholeskyRow(w.factor, w.edges.Rows, k, rounding*row[k]+leastRelativePivot*w.radius*w.radius+leastPivot)
	}
}

// advance moves to the minimum over the active vertices' affine hull, and reports true;
// or stops where a weight reaches zero, drops that vertex, and reports false.
func (w *wolfe) advance() bool {
	step := w.step[:len(w.active)]
	for k, j := range w.active[1:] {
		step[k+1] = floats.Dot(w.residual, w.edges.Row(k)) + w.offsets[j] - w.offsets[w.active[0]]
	}
	linalg.CholeskySolve(w.factor, w.edges.Rows, step[1:])
	step[0] = -floats.Sum(step[1:])
	length, blocked := 1.0, -1
	for k, change := range step {
		if w.weights[k]+length*change < 0 {
			length, blocked = -w.weights[k]/change, k
		}
	}
	floats.AddScaled(w.weights, length, step)
	if blocked >= 0 {
		w.active = slices.Delete(w.active, blocked, blocked+1)
		w.weights = slices.Delete(w.weights, blocked, blocked+1)
		w.refactor(blocked)
	}
	return blocked < 0
}

// addProjection adds scale times the projection onto the active face, the derivative of Pλ in q, to a d×d matrix.
// It overwrites the edges with an orthonormal basis of that face.
func (w *wolfe) addProjection(matrix []float64, scale float64) {
	d := w.edges.Cols
	for k := range len(w.active) - 1 {
		axis, row := w.edges.Row(k), w.factor[k*w.edges.Rows:]
		for other := range k {
			floats.AddScaled(axis, -row[other], w.edges.Row(other))
		}
		floats.Scale(row[k], axis)
		for a, v := range axis {
			floats.AddScaled(matrix[a*d:(a+1)*d], scale*v, axis)
		}
	}
}

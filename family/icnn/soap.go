package icnn

import (
	"math"

	"brenier.example/brenier/internal/numeric/kernel"
)

// soap is Adam in the principal axes of each layer's gradients (SOAP; Vyas et al. 2024). The units of a convex network all rise
// together, so its weights are strongly coupled, and plain Adam crawls.
type soap struct {
	*adam
	layers []*soapLayer
}

// soapLayer sees all of a layer's weights as one matrix, with a column for each unit.
type soapLayer struct {
	// first is the matrix's place among the network's weights, and free the number of its entries that may be negative.
	first, free int
	// rows and columns are the axes on the matrix's two sides, and moments are Adam's, along them.
	rows, columns axes
	moments
	scales                        []float32
	gradient, transposed, product kernel.Mat[float32]
}

func newSoap(a *adam) *soap {
	s := &soap{adam: a}
	first := 0
	for _, l := range a.net.layers {
		height := l.input.Rows + l.out.Rows
		for _, h := range l.hidden {
			height += h.Rows
		}
		size := height * l.input.Stride
		s.layers = append(s.layers, &soapLayer{
			first:      first,
			free:       len(l.input.All()),
			rows:       newAxes(height),
			columns:    newAxes(l.width),
			moments:    newMoments(filled[float32](size, kernel.Absent)),
			scales:     kernel.NewRow[float32](size),
			gradient:   kernel.NewMat[float32](height, l.width),
			transposed: kernel.NewMat[float32](l.width, height),
			product:    kernel.NewMat[float32](height, l.width),
		})
		first += size
	}
	return s
}

// move applies the gradient and clears it, as [adam.move] does.
func (s *soap) move(step kernel.AdamStep) {
	const refreshEvery = 20
	s.gradient.clearPadding()
	// The axes start from nothing, so at first they are refreshed at every power of two.
	early := s.steps < refreshEvery && s.steps&(s.steps-1) == 0
	for _, l := range s.layers {
		weights := s.net.all[l.first:][:len(l.scales)]
		l.setScales(weights, s.rates[l.first:])
		kernel.Multiply(l.gradient.All(), s.gradient.all[l.first:], l.scales)
		kernel.Transpose(l.transposed, l.gradient)
		l.rows.observe(l.gradient, l.transposed)
		l.columns.observe(l.transposed, l.gradient)
		if early || s.steps%refreshEvery == 0 {
			l.rows.refresh()
			l.columns.refresh()
		}
		l.move(weights, step)
	}
	clear(s.gradient.all)
}

// setScales gives each weight its unit of length. One that may not be negative is in effect the square of the variable that is
// trained, so it slows near zero. Clipping alone would spoil a step that mixes the weights.
func (l *soapLayer) setScales(weights, rates []float32) {
	const atZero = 0.1 // of the weight's rate
	copy(l.scales, rates)
	for i := l.free; i < len(weights); i++ {
		rate := rates[i]
		l.scales[i] = float32(math.Sqrt(float64(rate * (weights[i] + atZero*atZero*rate))))
	}
}

func (l *soapLayer) move(weights []float32, step kernel.AdamStep) {
	rotate(l.product, l.rows.forward, l.gradient, l.columns.back)
	clear(l.gradient.All()) // from here on it holds the move
	l.apply(l.gradient.All(), l.product.All(), step)
	rotate(l.product, l.rows.back, l.gradient, l.columns.forward)
	kernel.MultiplyAdd(weights, l.product.All(), l.scales, weights)
	for i := l.free; i < len(weights); i++ {
		weights[i] = max(weights[i], 0)
	}
}

// rotate sets dst = left·m·right, where an empty factor is the identity. It overwrites m.
func rotate(dst, left, m, right kernel.Mat[float32]) {
	if left.Rows > 0 {
		kernel.Mul(dst, left, m, nil)
		copy(m.All(), dst.All())
	}
	if right.Rows > 0 {
		kernel.Mul(dst, m, right, nil)
	} else {
		copy(dst.All(), m.All())
	}
}

// axes follows the eigenvectors of a fading sum of outer products. The zero value stands for the plain coordinates.
type axes struct {
	sum kernel.Mat[float32]
	// forward has the axes as its rows, and back is its transpose.
	forward, back kernel.Mat[float32]
	order         []int32
}

// mostRotated is the longest side that gets axes of its own. Their cost grows with its cube.
const mostRotated = 640

func newAxes(size int) axes {
	if size > mostRotated {
		return axes{}
	}
	square := func() kernel.Mat[float32] { return kernel.NewMat[float32](size, size) }
	a := axes{sum: square(), forward: square(), back: square()}
	for i := range size {
		a.forward.Row(i)[i], a.back.Row(i)[i] = 1, 1
		a.order = append(a.order, int32(i))
	}
	return a
}

func (a *axes) observe(m, transposed kernel.Mat[float32]) {
	if a.sum.Rows > 0 {
		kernel.MulAdd(a.sum, m, transposed)
	}
}

// refresh takes one step of orthogonal iteration, and lets the sum fade.
func (a *axes) refresh() {
	const (
		kept    = 0.8  // of the sum
		inertia = 1e-6 // holds the axes still where the sum says nothing
	)
	var trace float32
	for i := range a.sum.Rows {
		trace += a.sum.Row(i)[i]
	}
	if !(trace > 0) {
		return
	}
	pulled := a.back
	overlaps := make([]float32, a.sum.Rows)
	kernel.Mul(pulled, a.forward, a.sum, nil)
	for i := range a.forward.Rows {
		axis := a.forward.Row(i)
		for k, v := range pulled.Row(i) {
			axis[k] = v/trace + inertia*axis[k]
		}
		for range 2 { // in single precision one pass leaves the weak axes askew
			a.orthonormalise(i, overlaps[:i])
		}
	}
	kernel.Transpose(a.back, a.forward)
	for i := range a.sum.Data {
		a.sum.Data[i] *= kept
	}
}

// orthonormalise makes axis i a unit vector at right angles to the earlier ones. overlaps has room for a number for each of those.
func (a *axes) orthonormalise(i int, overlaps []float32) {
	const tiny = 1e-36
	axis := a.forward.Row(i)
	if i > 0 {
		clear(overlaps)
		kernel.AddDots(overlaps, axis, a.forward)
		for k := range overlaps {
			overlaps[k] = -overlaps[k]
		}
		kernel.Combine(axis, overlaps, a.order[:i], a.forward)
	}
	factor := float32(1 / math.Sqrt(float64(kernel.Dot(axis, axis))+tiny))
	for k := range axis {
		axis[k] *= factor
	}
}

package icnn

import "brenier.example/brenier/internal/numeric/kernel"

// sharpener trains each softplus unit's sharpness, and the pool's, as a weight of its own.
// Scaling up what enters a unit, and scaling down what leaves it, changes only how tight its bend is.
// Plain Adam crawls along that valley, and maps between clusters lie far down it.
type sharpener struct {
	layer int
	moments
	gradient, factors []float32
}

func newSharpeners(n *network[float32]) []*sharpener {
	const leastFactor = 0.5 // one step at most halves a sharpness
	var all []*sharpener
	for l, layer := range n.layers {
		if layer.activation != square {
			all = append(all, &sharpener{
				layer:    l,
				moments:  newMoments(filled[float32](layer.width, leastFactor)),
				gradient: kernel.NewRow[float32](layer.width),
				factors:  kernel.NewRow[float32](layer.width),
			})
		}
	}
	return all
}

// entering calls visit on each row of weights into the layer's units.
func (s *sharpener) entering(n, gradient *network[float32], visit func(weights, gradient []float32)) {
	own, slopes := n.layers[s.layer], gradient.layers[s.layer]
	for i := range own.input.Rows {
		visit(own.input.Row(i), slopes.input.Row(i))
	}
	for k, h := range own.hidden {
		for i := range h.Rows {
			visit(h.Row(i), slopes.hidden[k].Row(i))
		}
	}
}

// leaving calls visit on the rows of weights out of each unit j, other than its output weight.
func (s *sharpener) leaving(n, gradient *network[float32], visit func(j int, weights, gradient []float32)) {
	for l, later := range n.layers {
		for k, source := range later.sources {
			if source != s.layer {
				continue
			}
			for j := range later.hidden[k].Rows {
				visit(j, later.hidden[k].Row(j), gradient.layers[l].hidden[k].Row(j))
			}
		}
	}
}

// measure finds the derivative in the logarithm of each unit's sharpness.
func (s *sharpener) measure(n, gradient *network[float32]) {
	for j, w := range n.layers[s.layer].out.Row(0) {
		s.gradient[j] = -w * gradient.layers[s.layer].out.Data[j]
	}
	s.entering(n, gradient, func(w, g []float32) { kernel.MultiplyAdd(s.gradient, w, g, s.gradient) })
	s.leaving(n, gradient, func(j int, w, g []float32) { s.gradient[j] -= kernel.Dot(w, g) })
	if n.layers[s.layer].activation == logSumExp { // its units share one output weight, and so one sharpness
		var total float32
		for _, g := range s.gradient {
			total += g
		}
		for j := range s.gradient {
			s.gradient[j] = total
		}
	}
}

// move takes a step on the derivative last measured.
func (s *sharpener) move(n *network[float32], step kernel.AdamStep) {
	for j := range s.factors {
		s.factors[j] = 1
	}
	s.apply(s.factors, s.gradient, step)
	s.entering(n, n, func(w, _ []float32) { kernel.Multiply(w, w, s.factors) })
	for j, factor := range s.factors {
		n.layers[s.layer].out.Data[j] /= factor
		s.factors[j] = 1/factor - 1
	}
	s.leaving(n, n, func(j int, w, _ []float32) { kernel.AddScaled(w, s.factors[j:], w) })
}

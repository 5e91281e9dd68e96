package icnn

import (
	"brenier.example/brenier/internal/numeric/kernel"
)

// activation is a convex function of a layer's pre-activations.
type activation int

const (
	square          activation = iota // t²/2
	softplus                          // log(1 + eᵗ)
	squaredSoftplus                   // softplus(t)²/2
	logSumExp                         // one value for the whole layer
)

// monotone reports whether the activation may take convex inputs and stay convex.
func (a activation) monotone() bool { return a != square }

// shape describes one layer. It sees the input through free weights, and some earlier layers through non-negative ones.
type shape struct {
	activation activation
	width      int
	sources    []int
	// output marks a layer that is added to the network's value, through non-negative weights.
	output bool
}

// weightCount returns the number of weights in a network.
func weightCount(dim int, shapes []shape) int {
	count := 0
	for _, s := range shapes {
		count += (dim + 2) * s.width
		for _, source := range s.sources {
			count += shapes[source].width * s.width
		}
	}
	return count
}

// layer holds one layer's weights, or their gradients.
type layer[T kernel.Float] struct {
	shape
	input  kernel.Mat[T]   // a row for each coordinate, and a last one of biases
	hidden []kernel.Mat[T] // one for each source
	out    kernel.Mat[T]   // a single row; only its first entry counts for logSumExp
}

// network is a convex function: the weighted sum of its output layers.
type network[T kernel.Float] struct {
	dim    int
	shapes []shape
	layers []layer[T]
	// all holds every weight, so that optimisers see one vector.
	all []T
	// reversed has the layers' matrices transposed, for backward passes. See [network.refresh].
	reversed []layer[T]
}

func newNetwork[T kernel.Float](dim int, shapes []shape) *network[T] {
	n := &network[T]{dim: dim, shapes: shapes, layers: make([]layer[T], len(shapes))}
	size := 0
	for l, s := range shapes {
		declare := func(rows int) kernel.Mat[T] {
			size += rows * kernel.Stride[T](s.width)
			return kernel.Mat[T]{Rows: rows, Cols: s.width, Stride: kernel.Stride[T](s.width)}
		}
		n.layers[l] = layer[T]{shape: s, input: declare(dim + 1), out: declare(1)}
		for _, source := range s.sources {
			n.layers[l].hidden = append(n.layers[l].hidden, declare(shapes[source].width))
		}
	}
	n.all = kernel.NewRow[T](size)
	free := n.all
	for _, m := range n.matrices() {
		m.Data, free = free[:m.Rows*m.Stride], free[m.Rows*m.Stride:]
	}
	return n
}

// matrices lists every weight matrix in a fixed order.
func (n *network[T]) matrices() []*kernel.Mat[T] {
	var all []*kernel.Mat[T]
	for l := range n.layers {
		all = append(all, &n.layers[l].input, &n.layers[l].out)
		for k := range n.layers[l].hidden {
			all = append(all, &n.layers[l].hidden[k])
		}
	}
	return all
}

// blank returns a network of the same shape, with every weight zero.
func (n *network[T]) blank() *network[T] { return newNetwork[T](n.dim, n.shapes) }

// convert returns a copy at another precision, ready to evaluate.
func convert[To, From kernel.Float](from *network[From]) *network[To] {
	to := newNetwork[To](from.dim, from.shapes)
	sources := from.matrices()
	for k, m := range to.matrices() {
		for i := range m.Rows {
			kernel.Convert(m.Row(i), sources[k].Row(i)[:m.Cols])
		}
	}
	to.refresh()
	return to
}

// refresh must follow any change of the weights.
func (n *network[T]) refresh() {
	if n.reversed == nil {
		n.reversed = make([]layer[T], len(n.layers))
		for l, forward := range n.layers {
			n.reversed[l].input = kernel.NewMat[T](forward.width, n.dim)
			for _, m := range forward.hidden {
				n.reversed[l].hidden = append(n.reversed[l].hidden, kernel.NewMat[T](m.Cols, m.Rows))
			}
		}
	}
	for l, forward := range n.layers {
		kernel.Transpose(n.reversed[l].input, forward.input.Slice(0, n.dim))
		for k, m := range forward.hidden {
			kernel.Transpose(n.reversed[l].hidden[k], m)
		}
	}
}

// bounds returns the least value of each weight at which the network is convex.
func (n *network[T]) bounds() []T {
	lowest := n.blank()
	for _, l := range lowest.layers {
		for i := range l.input.Data {
			l.input.Data[i] = kernel.Absent
		}
	}
	return lowest.all
}

// clearPadding zeroes the entries that pad the rows, so that an optimiser never gives them weight.
func (n *network[T]) clearPadding() {
	for _, l := range n.layers {
		used := l.width
		if l.activation == logSumExp {
			used = 1
		}
		clear(l.out.Data[used:])
	}
}

package icnn

import (
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
)

// tangent differentiates Σ direction·∇g(x) in the weights of g, which the min-max training needs.
// It carries the direction forward through the network, and then runs the chain rule back over both passes.
type tangent[T kernel.Float] struct {
	direction kernel.Mat[T]
	// For each layer: the changes of its activations along the direction, and the derivatives in its activations and pre-activations.
	changes, adjoints, deltas []kernel.Mat[T]
	scratch, ones, minusOnes  []T
}

func newTangent[T kernel.Float](dim int, shapes []shape) *tangent[T] {
	t := &tangent[T]{
		direction: kernel.NewMat[T](tileRows, dim),
		changes:   perLayer[T](shapes),
		adjoints:  perLayer[T](shapes),
		deltas:    perLayer[T](shapes),
	}
	widest := 0
	for _, m := range t.changes {
		widest = max(widest, len(m.All()))
	}
	t.scratch = kernel.NewRow[T](widest)
	t.ones = filled[T](widest, 1)
	t.minusOnes = filled[T](widest, -1)
	return t
}

// addWeightGradient follows an evaluation of n by p with every seed 1. The network must have no logSumExp layer.
func (t *tangent[T]) addWeightGradient(p *pass[T], n, sum *network[T]) {
	for l, layer := range n.layers {
		delta := p.top(t.deltas[l])
		kernel.Mul(delta, t.direction, layer.input.Slice(0, n.dim), nil)
		for k, source := range layer.sources {
			kernel.MulAdd(delta, t.changes[source], layer.hidden[k])
		}
		kernel.Multiply(p.top(t.changes[l]).All(), delta.All(), p.slopes[l].All())
		kernel.Multiply(delta.All(), delta.All(), p.adjoints[l].All())
		t.multiplyByCurvature(delta.All(), p, l, layer.activation)
		clear(t.adjoints[l].All())
	}
	for l, layer := range slices.Backward(n.layers) {
		delta := p.top(t.deltas[l])
		kernel.MultiplyAdd(delta.All(), t.adjoints[l].All(), p.slopes[l].All(), delta.All())
		for k, source := range layer.sources {
			kernel.MulAdd(p.top(t.adjoints[source]), delta, n.reversed[l].hidden[k])
		}
	}
	p.addProducts(sum, t.direction, t.changes, p.deltas)
	p.addProducts(sum, p.x, p.values, t.deltas)
	p.addOutputs(sum, t.changes)
}

// multiplyByCurvature multiplies by the activation's second derivative: with s the sigmoid and h the softplus,
// that is s(1−s) for softplus and s(s + h(1−s)) for half its square.
func (t *tangent[T]) multiplyByCurvature(v []T, p *pass[T], l int, a activation) {
	if a == square {
		return
	}
	sigmoid := p.slopes[l].All()
	factor := t.scratch[:len(v)]
	if a == squaredSoftplus {
		sigmoid = p.sigmoids[l].All()
	}
	kernel.MultiplyAdd(factor, sigmoid, t.minusOnes, t.ones)
	if a == squaredSoftplus {
		kernel.MultiplyAdd(factor, factor, p.plain[l].All(), sigmoid)
	}
	kernel.Multiply(v, v, factor)
	kernel.Multiply(v, v, sigmoid)
}

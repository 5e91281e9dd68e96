package icnn

import (
	"math"

	"brenier.example/brenier/internal/numeric/kernel"
)

// tileRows is the most rows in one pass. It is also the paper's batch size.
const tileRows = 10 * kernel.TileRows

// pass evaluates networks of one shape on a tile of rows, and keeps what their derivatives need.
type pass[T kernel.Float] struct {
	rows int
	// x has the points, and a last column of ones for the biases. seeds has each row's weight.
	x, seeds kernel.Mat[T]
	// value is the network at each row, and gradient its gradient there times the row's seed.
	value    []T
	gradient kernel.Mat[T]

	// For each layer: the activations and their slopes, and the derivatives of Σ seed·value in each of those and in the pre-activations.
	values, slopes, adjoints, deltas []kernel.Mat[T]
	// sigmoids is the slope of the plain softplus, and plain its value, in a squaredSoftplus layer.
	sigmoids, plain []kernel.Mat[T]
	halves, factors []T
}

var tileOrder = func() (order [tileRows]int32) {
	for i := range order {
		order[i] = int32(i)
	}
	return order
}()

func perLayer[T kernel.Float](shapes []shape) []kernel.Mat[T] {
	tiles := make([]kernel.Mat[T], len(shapes))
	for l, s := range shapes {
		tiles[l] = kernel.NewMat[T](tileRows, s.width)
	}
	return tiles
}

func filled[T kernel.Float](n int, v T) []T {
	row := kernel.NewRow[T](n)
	for i := range row {
		row[i] = v
	}
	return row
}

func newPass[T kernel.Float](dim int, shapes []shape) *pass[T] {
	p := &pass[T]{
		x:        kernel.NewMat[T](tileRows, dim+1),
		seeds:    kernel.View(tileRows, 1, filled[T](tileRows, 1)),
		value:    make([]T, tileRows),
		gradient: kernel.NewMat[T](tileRows, dim),
		factors:  make([]T, tileRows),
		values:   perLayer[T](shapes),
		slopes:   perLayer[T](shapes),
		adjoints: perLayer[T](shapes),
		deltas:   perLayer[T](shapes),
		sigmoids: make([]kernel.Mat[T], len(shapes)),
		plain:    make([]kernel.Mat[T], len(shapes)),
	}
	widest := 0
	for l, s := range shapes {
		widest = max(widest, len(p.values[l].All()))
		if s.activation == squaredSoftplus {
			p.sigmoids[l], p.plain[l] = kernel.NewMat[T](tileRows, s.width), kernel.NewMat[T](tileRows, s.width)
		}
	}
	p.halves = filled[T](widest, 0.5)
	for i := range tileRows {
		p.x.Row(i)[dim] = 1
	}
	return p
}

// point returns where row i's coordinates go.
func (p *pass[T]) point(i int) []T { return p.x.Row(i)[:p.x.Cols-1] }

func (p *pass[T]) top(m kernel.Mat[T]) kernel.Mat[T] { return m.Slice(0, p.rows) }

// forward evaluates the network at the first rows of x.
func (p *pass[T]) forward(n *network[T], rows int) {
	p.rows = rows
	clear(p.value)
	for l, layer := range n.layers {
		value, slope := p.top(p.values[l]), p.top(p.slopes[l])
		kernel.Mul(slope, p.x, layer.input, nil)
		for k, source := range layer.sources {
			kernel.MulAdd(slope, p.values[source], layer.hidden[k])
		}
		switch layer.activation {
		case square:
			kernel.Multiply(value.All(), slope.All(), p.halves)
			kernel.Multiply(value.All(), value.All(), slope.All())
		case softplus:
			kernel.Softplus(value.All(), slope.All(), slope.All())
		case squaredSoftplus:
			plain, sigmoid := p.top(p.plain[l]).All(), p.top(p.sigmoids[l]).All()
			kernel.Softplus(plain, sigmoid, slope.All())
			kernel.Multiply(slope.All(), plain, sigmoid)
			kernel.Multiply(value.All(), plain, p.halves)
			kernel.Multiply(value.All(), value.All(), plain)
		case logSumExp:
			p.pool(value, slope, layer.out.Data[0])
			continue
		}
		if layer.output {
			kernel.AddDots(p.value[:rows], layer.out.Row(0), value)
		}
	}
}

// pool replaces each row of logits, in bits, by its softmax numerators, and keeps their log-sum and sum in value's first columns.
func (p *pass[T]) pool(value, logits kernel.Mat[T], weight T) {
	for i := range p.rows {
		row := logits.Row(i)
		for j := logits.Cols; j < len(row); j++ {
			row[j] = kernel.Absent
		}
		top := kernel.Max(row)
		sum := kernel.Exp2(row, row, top)
		value.Row(i)[0] = top + T(math.Log(float64(sum))*math.Log2E)
		value.Row(i)[1] = sum
		p.value[i] += weight * value.Row(i)[0]
	}
}

// backward finds the derivatives of Σ seed·value in every layer.
func (p *pass[T]) backward(n *network[T]) {
	for l, layer := range n.layers {
		if layer.output && layer.activation != logSumExp {
			kernel.Mul(p.top(p.adjoints[l]), p.seeds, layer.out, nil)
		} else {
			clear(p.top(p.adjoints[l]).All())
		}
	}
	for l := len(n.layers) - 1; l >= 0; l-- {
		layer, delta := n.layers[l], p.top(p.deltas[l])
		if layer.activation == logSumExp {
			clear(delta.All())
			for i := range p.rows {
				p.factors[i] = p.seeds.Data[i] * layer.out.Data[0] / p.values[l].Row(i)[1]
				kernel.AddScaled(delta.Row(i), p.factors[i:], p.slopes[l].Row(i))
			}
		} else {
			kernel.Multiply(delta.All(), p.adjoints[l].All(), p.slopes[l].All())
		}
		for k, source := range layer.sources {
			kernel.MulAdd(p.top(p.adjoints[source]), delta, n.reversed[l].hidden[k])
		}
	}
}

// inputGradient fills gradient, after backward.
func (p *pass[T]) inputGradient(n *network[T]) {
	kernel.Mul(p.top(p.gradient), p.deltas[0], n.reversed[0].input, nil)
	for l := 1; l < len(n.layers); l++ {
		kernel.MulAdd(p.top(p.gradient), p.deltas[l], n.reversed[l].input)
	}
}

// evaluate fills value and gradient.
func (p *pass[T]) evaluate(n *network[T], rows int) {
	p.forward(n, rows)
	p.backward(n)
	p.inputGradient(n)
}

// addWeightGradient adds the derivative of Σ seed·value in the weights to sum, after backward.
func (p *pass[T]) addWeightGradient(sum *network[T]) {
	p.addProducts(sum, p.x, p.values, p.deltas)
	p.addOutputs(sum, p.values)
}

// addProducts adds to each matrix the product of what enters it and the derivatives in what leaves it.
func (p *pass[T]) addProducts(sum *network[T], x kernel.Mat[T], values, deltas []kernel.Mat[T]) {
	for l, layer := range sum.layers {
		kernel.TransposedMulAdd(layer.input.Slice(0, x.Cols), x, p.top(deltas[l]))
		for k, source := range layer.sources {
			kernel.TransposedMulAdd(layer.hidden[k], values[source], p.top(deltas[l]))
		}
	}
}

func (p *pass[T]) addOutputs(sum *network[T], values []kernel.Mat[T]) {
	for l, layer := range sum.layers {
		if layer.output {
			kernel.Combine(layer.out.Row(0), p.seeds.Data, tileOrder[:p.rows], values[l])
		}
	}
}

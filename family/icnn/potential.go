// Package icnn fits input-convex neural networks (Amos, Xu and Kolter 2017) as transport potentials:
// by minimising the semi-dual directly (Amos 2023), or by the min-max scheme of Makkuva et al. (2020).
package icnn

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Potential is a quadratic in which |u|²/2, along some axes u, is replaced by floor·|u|²/2 plus the mean of some networks.
type Potential struct {
	chart
	floor float64
	exact ensemble[float64]
	fast  *fastPotential
	// unfinished says that training ran out of steps before the networks overfitted.
	unfinished bool
}

type fastPotential struct {
	*chart
	floor float64
	ensemble[float32]
}

// ensemble is networks of one shape, with spare passes for them.
type ensemble[T kernel.Float] struct {
	members []*network[T]
	passes  *sync.Pool
}

func newEnsemble[T, From kernel.Float](members []*network[From]) ensemble[T] {
	e := ensemble[T]{passes: &sync.Pool{New: func() any { return newPass[T](members[0].dim, members[0].shapes) }}}
	for _, m := range members {
		e.members = append(e.members, convert[T](m))
	}
	return e
}

func newPotential[T kernel.Float](c chart, floor float64, members []*network[T]) *Potential {
	return &Potential{
		chart: c,
		floor: floor,
		exact: newEnsemble[float64](members),
		fast:  &fastPotential{&c, floor, newEnsemble[float32](members)},
	}
}

// Dim implements [potential.Potential].
func (c chart) Dim() int { return c.base.Dim() }

// Eval implements [potential.Potential].
func (p *Potential) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	p.exact.eval(&p.chart, p.floor, x, value, gradient)
}

// Fast implements [potential.Hastened].
func (p *Potential) Fast() potential.Potential { return p.fast }

func (p *fastPotential) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	p.eval(p.chart, p.floor, x, value, gradient)
}

func (e ensemble[T]) eval(c *chart, floor float64, x sample.Matrix, value []float64, gradient sample.Matrix) {
	c.base.Eval(x, value, gradient)
	u := c.sources(x)
	p := e.passes.Get().(*pass[T])
	defer e.passes.Put(p)
	share := 1 / float64(len(e.members))
	for lo := 0; lo < x.Rows; lo += tileRows {
		tile := u.Slice(lo, min(lo+tileRows, x.Rows))
		for i := range tile.Rows {
			kernel.Convert(p.point(i), tile.Row(i))
			value[lo+i] += c.scale * c.scale * (floor - 1) * floats.Dot(tile.Row(i), tile.Row(i)) / 2
		}
		floats.Scale(floor-1, tile.Data) // from here on it holds the gradient in u
		for _, member := range e.members {
			p.evaluate(member, tile.Rows)
			for i := range tile.Rows {
				value[lo+i] += c.scale * c.scale * share * float64(p.value[i])
				row := tile.Row(i)
				for k, g := range p.gradient.Row(i)[:len(row)] {
					row[k] += share * float64(g)
				}
			}
		}
	}
	lifted := sample.NewMatrix(x.Rows, x.Cols)
	linalg.MulInto(lifted, u, c.leave)
	floats.AddScaled(gradient.Data, c.scale, lifted.Data)
}

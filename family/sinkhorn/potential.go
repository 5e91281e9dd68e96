// Package sinkhorn fits entropic optimal transport (Cuturi 2013) and extends it to new points by the
// entropic map (Pooladian and Niles-Weed 2021), the gradient of f(x) = ε·log Σⱼ exp(x·yⱼ/ε + hⱼ).
package sinkhorn

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/softmax"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Potential is f(x) = ε·log Σⱼ exp(x·yⱼ/ε + hⱼ). Its gradient stays inside the convex hull of the points yⱼ.
type Potential struct {
	eps     float64
	targets sample.Matrix
	bias    []float64  // h
	order   []int      // each target's row in the sample that it was fitted on, or nil if that is its own
	coarse  *Potential // the coarser solution that its fit began from, if any
	precise bool       // fitted so tightly that single precision would spoil it

	singleReach float64 // rows with |x|² up to this are evaluated in single precision; negative for none
	single      func() packed[float32]
	double      func() packed[float64]
}

type packed[T float32 | float64] struct {
	*softmax.Support[T]
	bias softmax.Bias[T]
}

func packOnce[T float32 | float64](targets sample.Matrix, bias []float64) func() packed[T] {
	return sync.OnceValue(func() packed[T] {
		support := softmax.NewSupport[T](targets)
		return packed[T]{support, support.Bias(bias)}
	})
}

// New returns the potential with the given ε, points yⱼ and biases hⱼ, which it keeps.
func New(eps float64, targets sample.Matrix, bias []float64) *Potential {
	return &Potential{
		eps: eps, targets: targets, bias: bias, singleReach: -1,
		single: packOnce[float32](targets, bias), double: packOnce[float64](targets, bias),
	}
}

// Dim implements [potential.Potential].
func (p *Potential) Dim() int { return p.targets.Cols }

// Eval implements [potential.Potential].
func (p *Potential) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	p.EvalHessian(x, value, gradient, sample.Matrix{})
}

// EvalHessian implements [potential.Curved].
func (p *Potential) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	near, far := make([]int, 0, x.Rows), []int(nil)
	for i := range x.Rows {
		if floats.Dot(x.Row(i), x.Row(i)) <= p.singleReach {
			near = append(near, i)
		} else {
			far = append(far, i)
		}
	}
	out := softmax.Moments{LogSum: value, Mean: gradient, Covariance: hessian}
	if len(near) > 0 {
		s := p.single()
		s.Moments(x, near, 1/p.eps, s.bias, out)
	}
	if len(far) > 0 {
		s := p.double()
		s.Moments(x, far, 1/p.eps, s.bias, out)
	}
	floats.Scale(p.eps, value)
	floats.Scale(1/p.eps, hessian.Data)
}

// singleRounding is the relative rounding error of a float32.
const singleRounding = 0x1p-24

// Fast implements [potential.Hastened]. The twin keeps double precision for rows whose logits are too large to round.
func (p *Potential) Fast() potential.Potential {
	const logitError, mostSquaredReach = 1e-3, 1e12
	radius := math.Sqrt(floats.Dot(p.targets.Data, p.targets.Data) / float64(p.targets.Rows))
	reach := logitError / singleRounding * p.eps / radius
	if p.precise || reach < radius {
		return p
	}
	twin := *p
	twin.singleReach = min(reach*reach, mostSquaredReach)
	return &twin
}

// Record implements [potential.Recordable].
func (p *Potential) Record() (potential.Record, error) {
	numbers := map[string]float64{"eps": p.eps}
	if p.precise {
		numbers["precise"] = 1
	}
	arrays := map[string]sample.Matrix{"targets": p.targets, "bias": potential.Vector(p.bias)}
	return potential.Record{Kind: Family{}.Name(), Numbers: numbers, Arrays: arrays}, nil
}

// Restore implements [family.Restorer].
func (Family) Restore(record potential.Record, dim int) (potential.Potential, error) {
	r := potential.Reader{Record: record}
	targets := r.Array("targets", potential.AnyLength, dim)
	p := New(r.Positive("eps"), targets, r.Array("bias", 1, targets.Rows).Data)
	p.precise = r.Numbers["precise"] != 0
	return p, r.Err
}

package potential

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Affine is the change of units and origin v ↦ Scale·v + Shift, with a positive Scale.
type Affine struct {
	Scale float64
	Shift []float64
}

type reframed struct {
	f              Potential
	source, target Affine
}

type curvedReframed struct{ *reframed }

type invertibleReframed struct{ *reframed }

// Reframe returns f in new coordinates, given the maps from those to f's own on each side.
// The result is [Invertible] if f is, and otherwise [Curved] if f is.
func Reframe(f Potential, source, target Affine) Potential {
	r := &reframed{f, source, target}
	switch f.(type) {
	case Invertible:
		return invertibleReframed{r}
	case Curved:
		return curvedReframed{r}
	}
	return r
}

func (r *reframed) Dim() int { return r.f.Dim() }

func (r *reframed) Fast() Potential { return Reframe(Fast(r.f), r.source, r.target) }

func (r *reframed) enter(x sample.Matrix) sample.Matrix {
	inner := sample.NewMatrix(x.Rows, x.Cols)
	for i := range x.Rows {
		floats.AddScaledTo(inner.Row(i), r.source.Shift, r.source.Scale, x.Row(i))
	}
	return inner
}

func (r *reframed) leave(x sample.Matrix, value []float64, gradient sample.Matrix) {
	// The constant is split evenly between f and its conjugate, so that reframing commutes with conjugation.
	constant := floats.Dot(r.source.Shift, r.target.Shift) / 2
	for i := range x.Rows {
		value[i] = (value[i] - constant - r.source.Scale*floats.Dot(r.target.Shift, x.Row(i))) / (r.source.Scale * r.target.Scale)
		floats.Sub(gradient.Row(i), r.target.Shift)
	}
	floats.Scale(1/r.target.Scale, gradient.Data)
}

func (r *reframed) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	r.f.Eval(r.enter(x), value, gradient)
	r.leave(x, value, gradient)
}

func (r curvedReframed) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	r.f.(Curved).EvalHessian(r.enter(x), value, gradient, hessian)
	r.leave(x, value, gradient)
	floats.Scale(r.source.Scale/r.target.Scale, hessian.Data)
}

func (r invertibleReframed) Conjugate() Potential {
	return Reframe(r.f.(Invertible).Conjugate(), r.target, r.source)
}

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

// Apply returns the images of points.
func (a Affine) Apply(points sample.Matrix) sample.Matrix {
	images := sample.NewMatrix(points.Rows, points.Cols)
	for i := range points.Rows {
		floats.AddScaledTo(images.Row(i), a.Shift, a.Scale, points.Row(i))
	}
	return images
}

// Inverse returns the change back.
func (a Affine) Inverse() Affine {
	return Affine{1 / a.Scale, floats.ScaleTo(make([]float64, len(a.Shift)), -1/a.Scale, a.Shift)}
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

// convertResults takes f's values and gradients to the new coordinates, in place.
func (r *reframed) convertResults(x sample.Matrix, value []float64, gradient sample.Matrix) {
	// The constant is split evenly between f and its conjugate, so that reframing commutes with conjugation.
	constant := floats.Dot(r.source.Shift, r.target.Shift) / 2
	for i := range x.Rows {
		value[i] = (value[i] - constant - r.source.Scale*floats.Dot(r.target.Shift, x.Row(i))) / (r.source.Scale * r.target.Scale)
		floats.Sub(gradient.Row(i), r.target.Shift)
	}
	floats.Scale(1/r.target.Scale, gradient.Data)
}

func (r *reframed) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	r.f.Eval(r.source.Apply(x), value, gradient)
	r.convertResults(x, value, gradient)
}

func (r curvedReframed) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	r.f.(Curved).EvalHessian(r.source.Apply(x), value, gradient, hessian)
	r.convertResults(x, value, gradient)
	floats.Scale(r.source.Scale/r.target.Scale, hessian.Data)
}

func (r invertibleReframed) Conjugate() Potential {
	return Reframe(r.f.(Invertible).Conjugate(), r.target, r.source)
}

func (r *reframed) Record() (Record, error) {
	inner, err := ToRecord(r.f)
	return Record{
		Kind: "reframed", Parts: []Record{inner},
		Numbers: map[string]float64{"source_scale": r.source.Scale, "target_scale": r.target.Scale},
		Arrays:  map[string]sample.Matrix{"source_shift": Vector(r.source.Shift), "target_shift": Vector(r.target.Shift)},
	}, err
}

// RestoreReframed rebuilds a recorded [Reframe], calling restore on the potential inside.
func RestoreReframed(record Record, dim int, restore func(Record) (Potential, error)) (Potential, error) {
	r := Reader{Record: record}
	source := Affine{r.Positive("source_scale"), r.Array("source_shift", 1, dim).Data}
	target := Affine{r.Positive("target_scale"), r.Array("target_shift", 1, dim).Data}
	r.Require(len(r.Parts) == 1, "parts")
	if r.Err != nil {
		return nil, r.Err
	}
	f, err := restore(r.Parts[0])
	return Reframe(f, source, target), err
}

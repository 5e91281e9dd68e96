package potential

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// Term is one part of a [Sum].
type Term struct {
	// Weight must be positive.
	Weight float64
	Potential
}

type sum struct{ terms []Term }

type curvedSum struct{ *sum }

// Sum returns Σ Weight·Potential over at least one term. It is [Curved] if every term is.
func Sum(terms ...Term) Potential {
	for _, t := range terms {
		if _, ok := t.Potential.(Curved); !ok {
			return &sum{terms}
		}
	}
	return curvedSum{&sum{terms}}
}

func (s *sum) Dim() int { return s.terms[0].Dim() }

func (s *sum) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	s.accumulate(x, value, gradient, sample.Matrix{})
}

func (s curvedSum) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	s.accumulate(x, value, gradient, hessian)
}

func (s *sum) accumulate(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	n := x.Rows
	scratch := kernel.Borrow[float64](1, n*(1+x.Cols+hessian.Cols))
	defer scratch.Release()
	termValue, rest := scratch.Data[:n], scratch.Data[n:]
	termGradient := sample.Matrix{Rows: n, Cols: x.Cols, Data: rest[:n*x.Cols]}
	termHessian := sample.Matrix{Rows: n, Cols: hessian.Cols, Data: rest[n*x.Cols:][:n*hessian.Cols]}
	clear(value)
	clear(gradient.Data)
	clear(hessian.Data)
	for _, t := range s.terms {
		if hessian.Cols > 0 {
			t.Potential.(Curved).EvalHessian(x, termValue, termGradient, termHessian)
			floats.AddScaled(hessian.Data, t.Weight, termHessian.Data)
		} else {
			t.Eval(x, termValue, termGradient)
		}
		floats.AddScaled(value, t.Weight, termValue)
		floats.AddScaled(gradient.Data, t.Weight, termGradient.Data)
	}
}

func (s *sum) Fast() Potential {
	fast := make([]Term, len(s.terms))
	for k, t := range s.terms {
		fast[k] = Term{t.Weight, Fast(t.Potential)}
	}
	return Sum(fast...)
}

func (s *sum) Record() (Record, error) {
	r, weights := Record{Kind: "sum"}, make([]float64, len(s.terms))
	for k, t := range s.terms {
		part, err := ToRecord(t.Potential)
		if err != nil {
			return r, err
		}
		r.Parts, weights[k] = append(r.Parts, part), t.Weight
	}
	r.Arrays = map[string]sample.Matrix{"weights": Vector(weights)}
	return r, nil
}

// RestoreSum rebuilds a recorded [Sum], calling restore on each part.
func RestoreSum(record Record, restore func(Record) (Potential, error)) (Potential, error) {
	r := Reader{Record: record}
	weights := r.Array("weights", 1, len(r.Parts)).Data
	r.Require(len(weights) > 0 && floats.Min(weights) > 0, "weights")
	if r.Err != nil {
		return nil, r.Err
	}
	terms := make([]Term, len(weights))
	for k, part := range r.Parts {
		f, err := restore(part)
		if err != nil {
			return nil, err
		}
		terms[k] = Term{weights[k], f}
	}
	return Sum(terms...), nil
}

// Mix is [Sum] for weights that add up to 1, in its simplest form: a lone term itself, and one quadratic for isotropic ones.
// The result may differ from the sum by a constant.
func Mix(terms ...Term) Potential {
	if len(terms) == 1 {
		return terms[0].Potential
	}
	slope, origin, image := 0.0, make([]float64, terms[0].Dim()), make([]float64, terms[0].Dim())
	for _, t := range terms {
		q, quadratic := t.Potential.(*Quadratic)
		if !quadratic {
			return Sum(terms...)
		}
		scale, isotropic := q.A.Scalar()
		if !isotropic {
			return Sum(terms...)
		}
		slope += t.Weight * scale
		floats.AddScaled(image, t.Weight, q.To)
		floats.AddScaled(image, -t.Weight*scale, q.From)
	}
	return &Quadratic{A: ScalarForm(slope), From: origin, To: image}
}

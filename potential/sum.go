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

func (s *sum) parts() []Term { return s.terms }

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
	r := Record{Kind: "sum"}
	weights := make([]float64, len(s.terms))
	for k, t := range s.terms {
		part, err := ToRecord(t.Potential)
		if err != nil {
			return r, err
		}
		r.Parts = append(r.Parts, part)
		weights[k] = t.Weight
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

// Mix is [Sum] in its simplest form. Column-wise potentials and isotropic quadratics become one term, which is quicker to
// evaluate and, if it is the only one, has an exact conjugate. So do potentials along the same axes.
func Mix(terms ...Term) Potential {
	if merged := mergeSubspace(terms); merged != nil {
		return merged
	}
	var separable, others []Term
	for _, t := range terms {
		if isSeparable(t.Potential) {
			separable = append(separable, t)
		} else {
			others = append(others, t)
		}
	}
	if len(separable) > 1 {
		others = append(others, Term{1, mergeColumnWise(separable)})
		terms = others
	}
	if len(terms) == 1 && terms[0].Weight == 1 {
		return terms[0].Potential
	}
	return Sum(terms...)
}

package potential

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Quadratic is the potential of the affine map x ↦ To + A(x − From):
// f(x) = (x − From)·A(x − From)/2 + To·(x − From/2). With that constant, its conjugate has the same shape.
type Quadratic struct {
	A        *Form
	From, To []float64
}

// Dim implements [Potential].
func (q *Quadratic) Dim() int { return len(q.From) }

// Eval implements [Potential].
func (q *Quadratic) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	from := q.From
	to := q.To[:len(from)] // so that the loops need no bounds checks
	for i := range x.Rows {
		point, centred := x.Row(i)[:len(from)], gradient.Row(i)[:len(from)]
		for k, centre := range from {
			centred[k] = point[k] - centre
		}
	}
	q.A.Apply(gradient, gradient)
	level := floats.Dot(from, to)
	for i := range x.Rows {
		point, image := x.Row(i)[:len(from)], gradient.Row(i)[:len(from)]
		twice := level
		for k, centre := range from {
			image[k] += to[k]
			twice += (point[k] - centre) * (image[k] + to[k])
		}
		value[i] = twice / 2
	}
}

// EvalHessian implements [Curved].
func (q *Quadratic) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	q.Eval(x, value, gradient)
	matrix := q.A.Matrix(q.Dim())
	for i := range x.Rows {
		copy(hessian.Row(i), matrix.Data)
	}
}

// Conjugate implements [Invertible].
func (q *Quadratic) Conjugate() Potential { return &Quadratic{q.A.Inverse(), q.To, q.From} }

// Record implements [Recordable].
func (q *Quadratic) Record() (Record, error) {
	r := Record{Kind: "quadratic", Arrays: map[string]sample.Matrix{"from": Vector(q.From), "to": Vector(q.To)}}
	q.A.record(&r)
	return r, nil
}

// RestoreQuadratic undoes [Quadratic.Record].
func RestoreQuadratic(record Record, dim int) (*Quadratic, error) {
	r := Reader{Record: record}
	q := &Quadratic{
		A:    restoreForm(&r, dim),
		From: r.Array("from", 1, dim).Data,
		To:   r.Array("to", 1, dim).Data,
	}
	return q, r.Err
}

// Package potential defines the convex functions whose gradients are transport maps,
// the simplest of them (quadratics and sums), and the solver for their convex conjugates.
package potential

import (
	"context"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Potential is a convex function f. Its gradient is a transport map.
// Any type that implements it can compete with the built-in families.
type Potential interface {
	// Dim returns the number of coordinates.
	Dim() int
	// Eval writes f and ∇f at each row of x. It is called from several goroutines at once, on small batches.
	Eval(x sample.Matrix, value []float64, gradient sample.Matrix)
}

// Curved is a potential that also knows its Hessian, which speeds up conjugates in low dimension.
type Curved interface {
	Potential
	// EvalHessian is Eval that also writes ∇²f, as Dim² numbers in each row of hessian.
	EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix)
}

// Invertible is a potential with an exact convex conjugate f*(y) = sup x·y − f(x), finite everywhere.
type Invertible interface {
	Potential
	// Conjugate returns f*, whose gradient is the inverse map.
	Conjugate() Potential
}

// Hastened is a potential with a faster twin that rounds to about single precision.
type Hastened interface {
	Potential
	// Fast returns the twin.
	Fast() Potential
}

// Fast returns the faster twin of f if it has one, and otherwise f.
func Fast(f Potential) Potential {
	if h, ok := f.(Hastened); ok {
		return h.Fast()
	}
	return f
}

// batchRows returns the number of rows in one call of Eval. In high dimension a solver's history would take much memory.
func batchRows(dim int) int {
	const most, fewest, mostValues = 48, 6, 1 << 17
	return min(max(mostValues/max(dim, 1), fewest), most)
}

// Evaluate returns f and ∇f at every row of x, using all cores. A panic in f becomes an error.
func Evaluate(ctx context.Context, f Potential, x sample.Matrix) (value []float64, gradient sample.Matrix, err error) {
	value, gradient = make([]float64, x.Rows), sample.NewMatrix(x.Rows, x.Cols)
	err = parallel.RangesUntil(ctx, x.Rows, batchRows(x.Cols), func(lo, hi int) {
		f.Eval(x.Slice(lo, hi), value[lo:hi], gradient.Slice(lo, hi))
	})
	return value, gradient, err
}

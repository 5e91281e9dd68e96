package potential

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// ErrNotConvex reports a function that lies below one of its own tangent planes.
var ErrNotConvex = errors.New("the potential is not convex, or its gradient does not match its value")

// CheckConvex looks for a violation of f(b) ≥ f(a) + ∇f(a)·(b − a) among the first rows of x and points near them.
// It allows for single-precision rounding. Passing proves nothing; failing is conclusive.
func CheckConvex(ctx context.Context, f Potential, x sample.Matrix) error {
	const (
		rows     = 128
		nudge    = 0.1  // how far a nearby point lies towards the next row
		rounding = 1e-5 // relative to the size of the terms compared
	)
	n := min(x.Rows, rows)
	points := sample.NewMatrix(2*n, x.Cols)
	for i := range n {
		copy(points.Row(i), x.Row(i))
		floats.ScaleTo(points.Row(n+i), 1-nudge, x.Row(i))
		floats.AddScaled(points.Row(n+i), nudge, x.Row((i+1)%n))
	}
	value, gradient, err := Evaluate(ctx, f, points)
	if err != nil {
		return err
	}
	step := make([]float64, x.Cols)
	for a := range points.Rows {
		for b := range points.Rows {
			rise := floats.Dot(gradient.Row(a), floats.SubTo(step, points.Row(b), points.Row(a)))
			excess := value[a] + rise - value[b]
			if excess > rounding*(float64(x.Cols)+math.Abs(value[a])+math.Abs(rise)) {
				return fmt.Errorf("%w: a tangent plane passes above it", ErrNotConvex)
			}
		}
	}
	return nil
}

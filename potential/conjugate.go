package potential

import (
	"cmp"
	"context"
	"sync/atomic"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Solver computes the conjugate f*(y) = sup z·y − f(z) of a strongly convex potential, with a certificate.
// For any z, with r = ∇f(z) − y and A ≼ ∇²f, f*(y) lies between z·y − f(z) and that plus r·A⁻¹r/2.
// It expects coordinates in which the data are centred and of about unit scale.
type Solver struct {
	// Guide is a quadratic that resembles f. It gives the starting points and the preconditioner.
	Guide *Quadratic
	// Floor times FloorScale is the matrix A. A zero FloorScale means 1.
	Floor      *Form
	FloorScale float64
	// Gap is the width of the certificate at which a point is finished. Zero means [DefaultGap].
	Gap float64
	// MaxSteps limits the evaluations of f for one point by each method. Zero means 1000.
	MaxSteps int
	// Reach, if positive, gives up on a point once a coordinate of z exceeds it.
	Reach float64
}

// DefaultGap is small beside the sampling error of any held-out sample.
const DefaultGap = 1e-6

// Conjugates is the result of [Solver.Solve], one entry for each y.
type Conjugates struct {
	// Value ≤ f*(y) ≤ Value + Gap, whether or not the point finished. Both are NaN where f was not finite.
	Value, Gap []float64
	// Point is z, the estimate of ∇f*(y).
	Point sample.Matrix
	// Evaluations counts the rows at which f was evaluated.
	Evaluations int
}

const (
	newtonFirstUpTo = 12   // above this dimension a Hessian costs more than the steps it saves
	newtonLastUpTo  = 32   // up to here Newton's method still rescues what L-BFGS finds hard
	fastGap         = 1e-9 // single precision cannot certify less

	defaultMaxSteps   = 1000
	stepsBeforeNewton = 40 // of L-BFGS, where Newton's method follows it

	// The relative rounding that a stage at first assumes in f's values.
	singleNoise = 2e-7
	doubleNoise = 1e-14
)

// Solve returns the conjugate of f at each row of y, from start or, if that is empty, from the guide's inverse.
func (s Solver) Solve(ctx context.Context, f Potential, y, start sample.Matrix) (Conjugates, error) {
	if p := piecewiseIn(f); p != nil {
		return s.solveByPiece(ctx, f, p, y, start)
	}
	s.Gap = cmp.Or(s.Gap, DefaultGap)
	s.FloorScale = cmp.Or(s.FloorScale, 1)
	s.MaxSteps = cmp.Or(s.MaxSteps, defaultMaxSteps)
	out := Conjugates{Value: make([]float64, y.Rows), Gap: make([]float64, y.Rows), Point: start.Clone()}
	if start.Rows == 0 {
		var err error
		_, out.Point, err = Evaluate(ctx, s.Guide.Conjugate(), y)
		if err != nil {
			return out, err
		}
	}
	stages := s.stages(f)
	var split *splitting
	var squaredResidual float64 // at which the certificate is surely narrow enough
	if f.Dim() > newtonFirstUpTo {
		split = newSplitting(f)
	}
	if split != nil {
		least, _ := s.Floor.Spectrum()
		squaredResidual = 2 * s.Gap * s.FloorScale * least
	}
	var evaluations atomic.Int64
	err := parallel.RangesUntil(ctx, y.Rows, batchRows(y.Cols), func(lo, hi int) {
		if split != nil {
			split.improve(ctx, y.Slice(lo, hi), out.Point.Slice(lo, hi), squaredResidual)
		}
		b := newBatch(&s, y.Slice(lo, hi), out.Point.Slice(lo, hi), out.Value[lo:hi], out.Gap[lo:hi])
		for _, st := range stages {
			evaluations.Add(int64(b.descend(ctx, st)))
		}
	})
	out.Evaluations = int(evaluations.Load())
	return out, err
}

// Conjugate is [Solver.Solve], except that it uses the exact conjugate of a potential that has one.
func (s Solver) Conjugate(ctx context.Context, f Potential, y, start sample.Matrix) (c Conjugates, err error) {
	exact, invertible := f.(Invertible)
	if !invertible {
		return s.Solve(ctx, f, y, start)
	}
	c.Gap = make([]float64, y.Rows)
	c.Value, c.Point, err = Evaluate(ctx, exact.Conjugate(), y)
	return c, err
}

// stage is one method, applied to the points that earlier stages left unfinished.
type stage struct {
	f          Potential
	newton     bool
	gap, noise float64 // noise is the relative rounding of f's values
	maxSteps   int
}

// stages lists the methods to try in turn: on the single-precision twin of f if it has one, and then on f.
func (s Solver) stages(f Potential) []stage {
	var stages []stage
	add := func(f Potential, gap, noise float64) {
		quasiNewton := stage{f: f, gap: gap, noise: noise, maxSteps: s.MaxSteps}
		newton := quasiNewton
		newton.newton = true
		_, curved := f.(Curved)
		switch {
		case !curved || f.Dim() > newtonLastUpTo:
			stages = append(stages, quasiNewton)
		case f.Dim() > newtonFirstUpTo:
			quasiNewton.maxSteps = min(s.MaxSteps, stepsBeforeNewton)
			stages = append(stages, quasiNewton, newton)
		default:
			stages = append(stages, newton)
		}
	}
	if h, ok := f.(Hastened); ok {
		add(h.Fast(), max(s.Gap, fastGap), singleNoise)
	}
	add(f, s.Gap, doubleNoise)
	return stages
}

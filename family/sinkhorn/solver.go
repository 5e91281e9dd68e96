package sinkhorn

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/lbfgs"
	"brenier.example/brenier/internal/numeric/softmax"
	"brenier.example/brenier/sample"
)

// solver minimises the convex function F(h) = Σᵢ aᵢ·log Σⱼ exp(xᵢ·yⱼ/ε + hⱼ) − Σⱼ bⱼ·hⱼ, whose gradient is the
// error of the target marginal. It runs L-BFGS (Liu and Nocedal 1989). The preconditioner is Sinkhorn's step,
// lengthened by the diagonal of the Hessian for targets that already hold nearly all of their sources,
// which Sinkhorn's iteration moves slowest.
type solver struct {
	source, target sample.Set
	logWeights     []float64
	boost          []float64 // each target's mass over its diagonal entry of the Hessian
	reach          float64   // a typical |x|·|y|
	single         func() *softmax.Support[float32]
	double         func() *softmax.Support[float64]
	passes         int
	releases       []func()
}

// newSolver returns a solver that must be released.
func newSolver(ctx context.Context, source, target sample.Set) *solver {
	s := &solver{
		source:     source,
		target:     target,
		logWeights: make([]float64, target.Rows),
		boost:      make([]float64, target.Rows),
	}
	s.single, s.double = lazySupport[float32](ctx, s), lazySupport[float64](ctx, s)
	for j, w := range target.Weights {
		s.logWeights[j] = math.Log(w)
	}
	s.reach = reachOf(source, target)
	return s
}

// reachOf returns a typical |x|·|y|.
func reachOf(source, target sample.Set) float64 {
	square := func(s sample.Set) float64 { return floats.Sum(s.Variances(make([]float64, s.Cols))) }
	return math.Sqrt(square(source) * square(target))
}

// logitSize is the magnitude of the logits that their rounding error goes with.
func logitSize(reach, eps float64) float64 {
	const least = 4
	return least + reach/eps
}

func lazySupport[T float32 | float64](ctx context.Context, s *solver) func() *softmax.Support[T] {
	return sync.OnceValue(func() *softmax.Support[T] {
		support := softmax.NewSupport[T](s.target.Matrix)
		s.releases = append(s.releases, support.Remember(ctx, s.source.Matrix))
		return support
	})
}

func (s *solver) release() {
	for _, release := range s.releases {
		release()
	}
}

// marginalFunc is [softmax.Coupling.Marginal].
type marginalFunc func(ctx context.Context, bias, mass, squares []float64) float64

// solve improves bias in place and returns the marginal error reached.
// It works in single precision for as long as the rounding of the logits is well under the error.
func (s *solver) solve(ctx context.Context, eps float64, bias []float64, tolerance float64) float64 {
	const (
		memory          = 16
		mostSingleError = 0.01    // single precision is not tried if its rounding is larger
		doubleNoise     = 0x1p-50 // a few roundings of a float64
	)
	history := &lbfgs.History{Memory: memory}
	size := logitSize(s.reach, eps)
	if floor := size * singleRounding; floor < mostSingleError {
		coupling := softmax.NewCoupling(s.source, s.single(), 1/eps, tolerance)
		goal := max(tolerance-floor/4, floor)
		reached := s.descend(ctx, coupling.Marginal, history, bias, goal, floor+s.skipped(tolerance))
		if reached+floor/4 <= tolerance {
			return reached
		}
	}
	coupling := softmax.NewCoupling(s.source, s.double(), 1/eps, tolerance)
	return s.descend(ctx, coupling.Marginal, history, bias, tolerance, size*doubleNoise+s.skipped(tolerance))
}

// skipped is about how much F changes when the pairs that a coupling leaves out do.
func (s *solver) skipped(tolerance float64) float64 {
	const share = 1.0 / 1024
	if s.source.Cols > softmax.SkippingDim {
		return 0
	}
	return tolerance * share
}

// iterate is F and its gradient at one point.
type iterate struct {
	bias, mass, gradient []float64
	value, l1            float64
}

func (s *solver) descend(
	ctx context.Context,
	marginal marginalFunc,
	history *lbfgs.History,
	bias []float64,
	tolerance, noise float64,
) float64 {
	const (
		longestStep         = 30.0     // beyond this the softmax has changed completely
		shortestStep        = 1e-9     // under this the history is dropped
		patience, leastFall = 600, 1.5 // the passes allowed for the error to fall by that factor
		// The diagonal is renewed at every pass while the error is over settledError, and then once it is older than mostAge.
		settledError, mostAge = 0.03, 6
		leastMass             = 1e-9  // as a share of the target's weight
		damping               = 0.003 // its reciprocal limits the boost
	)
	m := len(bias)
	weights := s.target.Weights
	at, trial := &iterate{bias: make([]float64, m)}, &iterate{bias: make([]float64, m)}
	var diagonalAge int
	evaluate := func(it *iterate) {
		if it.mass == nil {
			it.mass, it.gradient = make([]float64, m), make([]float64, m)
		}
		// The diagonal costs a fifth of a pass, and settles as the error falls.
		var squares []float64
		diagonalAge++
		if at.l1 == 0 || at.l1 > settledError || diagonalAge > mostAge {
			squares, diagonalAge = s.boost, 0
		}
		it.value = marginal(ctx, it.bias, it.mass, squares) - floats.Dot(weights, it.bias)
		for j, square := range squares {
			// Far from its mass a target is outside the Hessian's reach, and a long step would overshoot.
			miss := math.Abs(it.mass[j]-weights[j]) / (it.mass[j] + weights[j])
			s.boost[j] = 1 / (max(0, 1-square/max(it.mass[j], leastMass*weights[j])) + damping + miss*miss)
		}
		it.l1 = floats.Norm(floats.SubTo(it.gradient, it.mass, weights), 1)
		s.passes++
	}
	copy(at.bias, bias)
	evaluate(at)
	best := at.l1
	milestone := at.l1
	deadline := s.passes + patience
	direction := make([]float64, m)
	length := 0.0
	for best > tolerance && s.passes < deadline && ctx.Err() == nil {
		if length == 0 {
			s.aim(direction, at, history)
			length = min(1, longestStep/floats.Norm(direction, math.Inf(1)))
		}
		floats.AddScaledTo(trial.bias, at.bias, length, direction)
		evaluate(trial)
		if trial.l1 < best {
			best = trial.l1
			copy(bias, trial.bias)
		}
		if best < milestone/leastFall {
			milestone, deadline = best, s.passes+patience
		}
		t := lbfgs.Trial{
			Rise:       trial.value - at.value,
			StartSlope: length * floats.Dot(direction, at.gradient),
			EndSlope:   length * floats.Dot(direction, trial.gradient),
			Noise:      noise,
		}
		if t.Acceptable() {
			history.Push(length, direction, at.gradient, trial.gradient)
			at, trial = trial, at
			length = 0
			continue
		}
		length *= t.Shrink()
		if length < shortestStep {
			history.Reset()
			length = 0
		}
	}
	return best
}

// aim sets the next search direction.
func (s *solver) aim(direction []float64, at *iterate, history *lbfgs.History) {
	const (
		leastMass = 1e-12 // as a share of the target's weight
		// Between these ratios of the masses, their plain mean stands in for the logarithmic one.
		lowRatio, highRatio = 0.8, 1.2
	)
	floats.ScaleTo(direction, -1, at.gradient)
	history.Begin(direction)
	change, curvature := history.Latest()
	weighted := 0.0
	for j, want := range s.target.Weights {
		// Dividing the gradient by the logarithmic mean of the two masses gives Sinkhorn's step, their log ratio.
		have := max(at.mass[j], want*leastMass)
		inverse := 2 / (have + want)
		if have > highRatio*want || have < lowRatio*want {
			inverse = math.Log(have/want) / (have - want)
		}
		inverse *= s.boost[j]
		direction[j] *= inverse
		if change != nil {
			weighted += change[j] * change[j] * inverse
		}
	}
	if change != nil {
		floats.Scale(curvature/weighted, direction)
	}
	history.Finish(direction)
}

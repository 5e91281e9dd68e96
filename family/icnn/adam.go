package icnn

import (
	"errors"
	"math"

	"brenier.example/brenier/internal/numeric/kernel"
)

// ErrDiverged reports training that left the finite numbers, or ended far worse than it began.
var ErrDiverged = errors.New("the training diverged; lower its rate")

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// moments is the state of Adam (Kingma and Ba 2015) for one vector of bounded weights, each with its own multiple of the rate.
type moments struct{ mean, square, lowest, rates []float32 }

func newMoments(lowest []float32) moments {
	n := len(lowest)
	return moments{kernel.NewRow[float32](n), kernel.NewRow[float32](n), lowest, filled[float32](n, 1)}
}

func (m moments) apply(weights, gradient []float32, s kernel.AdamStep) {
	kernel.Adam(weights, gradient, m.mean, m.square, m.lowest, m.rates, s)
}

// adam trains a network.
type adam struct {
	moments
	net, gradient *network[float32]
	beta1, beta2  float64
	steps         int
}

func newAdam(net *network[float32], beta1, beta2 float64) *adam {
	return &adam{moments: newMoments(net.bounds()), net: net, gradient: net.blank(), beta1: beta1, beta2: beta2}
}

// next counts a step, and returns its coefficients.
func (a *adam) next(rate float64) kernel.AdamStep {
	a.steps++
	rate *= math.Sqrt(1-math.Pow(a.beta2, float64(a.steps))) / (1 - math.Pow(a.beta1, float64(a.steps)))
	return kernel.AdamStep{MeanRate: 1 - a.beta1, SquareRate: 1 - a.beta2, Step: rate, Epsilon: 1e-8}
}

// move applies the gradient and clears it. The network must be refreshed afterwards.
func (a *adam) move(s kernel.AdamStep) {
	a.gradient.clearPadding()
	a.apply(a.net.all, a.gradient.all, s)
	clear(a.gradient.all)
}

// step takes one whole step. See [kernel.AdamStep] for penalty.
func (a *adam) step(rate, penalty float64) {
	s := a.next(rate)
	s.Penalty = penalty
	a.move(s)
	a.net.refresh()
}

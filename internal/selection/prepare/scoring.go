package prepare

import (
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Scoring is the user's choice of criterion. The zero value is the default.
type Scoring struct {
	// Delta, if positive, is the paper's regulariser, in the user's units.
	Delta float64
	// Tolerance is that of the fits: whoever asks for exact fits wants exact scores.
	Tolerance float64
}

// Criterion returns J on held-out samples in a frame's working coordinates, given the Gaussian potential of the training rows.
func (s Scoring) Criterion(f *Frame, heldOut sample.Pair, gaussian *potential.Quadratic) *semidual.Criterion {
	const leastGap, tighter = 1e-12, 10
	c := &semidual.Criterion{Pair: heldOut, Gaussian: gaussian}
	if s.Tolerance > 0 {
		c.Gap = max(leastGap, min(s.Tolerance/tighter, potential.DefaultGap))
	}
	if s.Delta > 0 {
		origin := f.Into(f.Raw(), &f.Source).Shift
		curvature := s.Delta * f.Source.Unit / f.Target.Unit
		c.Ridge = &potential.Quadratic{A: potential.ScalarForm(curvature), From: origin, To: make([]float64, len(origin))}
	}
	return c
}

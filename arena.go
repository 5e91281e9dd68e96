package brenier

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/gaussian"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/internal/prepare"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// arena is what all candidates of one ranking share: the working coordinates and the rules of scoring.
type arena struct {
	frame            *prepare.Frame
	delta, tolerance float64
	seed             uint64
}

// unit converts J from working units to the data's.
func (a *arena) unit() float64 { return a.frame.Source.Unit * a.frame.Target.Unit }

// enter moves a pair of clouds to working coordinates.
func (a *arena) enter(source, target *prepare.Cloud) {
	source.Matrix = a.frame.Enter(&a.frame.Source, source.Matrix)
	target.Matrix = a.frame.Enter(&a.frame.Target, target.Matrix)
}

func (a *arena) training(source, target sample.Set) (*family.Data, error) {
	g, err := gaussian.Fit(source, target)
	return &family.Data{
		Source: source, Target: target, SourceUnit: a.frame.Source.Unit, TargetUnit: a.frame.Target.Unit,
		Gaussian: g, Tolerance: a.tolerance, Seed: a.seed,
	}, err
}

// origins returns the user's origin in each side's working coordinates.
func (a *arena) origins() (source, target []float64) {
	return a.frame.Into(a.frame.Raw(), &a.frame.Source).Shift, a.frame.Into(a.frame.Raw(), &a.frame.Target).Shift
}

func (a *arena) criterion(source, target sample.Set, g *potential.Quadratic) *semidual.Criterion {
	c := &semidual.Criterion{Source: source, Target: target, Gaussian: g}
	if a.tolerance > 0 {
		c.Gap = max(1e-12, min(a.tolerance/10, potential.DefaultGap)) // whoever asks for exact fits wants exact scores
	}
	if a.delta > 0 {
		origin, _ := a.origins()
		curvature := a.delta * a.frame.Source.Unit / a.frame.Target.Unit
		c.Ridge = &potential.Quadratic{A: potential.ScalarForm(curvature), From: origin, To: make([]float64, len(origin))}
	}
	return c
}

// offset is what J gains, in working units, when it is stated about the user's origin as the paper states it.
// The default criterion is stated about the samples' centres.
func (a *arena) offset(folds []contest.Fold) float64 {
	if a.delta == 0 {
		return 0
	}
	x, y := a.origins()
	offset := floats.Dot(x, y)
	for _, fold := range folds {
		offset -= (floats.Dot(y, fold.Test.Source.Mean()) + floats.Dot(x, fold.Test.Target.Mean())) / float64(len(folds))
	}
	return offset
}

// adopt returns a potential that was fitted between other sides, in this arena's coordinates.
func (a *arena) adopt(f potential.Potential, source, target *prepare.Side) potential.Potential {
	return potential.Reframe(f, a.frame.Into(&a.frame.Source, source), a.frame.Into(&a.frame.Target, target))
}

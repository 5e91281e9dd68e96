package gaussian

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// Shift is the "shift" family: every point moves by the difference of the samples' means.
type Shift struct{ translation }

// Identity is the "identity" family: no point moves.
type Identity struct{ translation }

// translation is what the two have in common.
type translation struct{}

// Keys implements [family.Family].
func (translation) Keys() []family.Key { return nil }

// Grid implements [family.Family].
func (translation) Grid(family.Params, *family.Data) []family.Params { return []family.Params{{}} }

// Traits implements [family.Distinctive].
func (translation) Traits() family.Traits { return family.Traits{Instant: true} }

// Name implements [family.Family].
func (Shift) Name() string { return "shift" }

// Fit implements [family.Family].
func (Shift) Fit(_ context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	slope := potential.ScalarForm(data.SourceUnit / data.TargetUnit) // 1 in the user's units
	return family.Result{Potential: &potential.Quadratic{A: slope, From: data.Gaussian.From, To: data.Gaussian.To}}, nil
}

// Name implements [family.Family].
func (Identity) Name() string { return "identity" }

// Fit implements [family.Family].
func (Identity) Fit(_ context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	return family.Result{Potential: NoMove(data.SourceUnit, data.TargetUnit, data.Offset)}, nil
}

// NoMove returns the user's identity map in working coordinates, whose units and offset are as in [family.Data].
func NoMove(sourceUnit, targetUnit float64, offset []float64) *potential.Quadratic {
	return &potential.Quadratic{
		A:    potential.ScalarForm(sourceUnit / targetUnit),
		From: make([]float64, len(offset)),
		To:   floats.ScaleTo(make([]float64, len(offset)), -1/targetUnit, offset),
	}
}

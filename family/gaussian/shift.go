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

// result returns the translation that takes from to to. Its slope is 1 in the user's units.
func (translation) result(data *family.Data, from, to []float64) family.Result {
	slope := potential.ScalarForm(data.SourceUnit / data.TargetUnit)
	return family.Result{Potential: &potential.Quadratic{A: slope, From: from, To: to}}
}

// Name implements [family.Family].
func (Shift) Name() string { return "shift" }

// Fit implements [family.Family].
func (s Shift) Fit(_ context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	return s.result(data, data.Gaussian.From, data.Gaussian.To), nil
}

// Name implements [family.Family].
func (Identity) Name() string { return "identity" }

// Fit implements [family.Family].
func (i Identity) Fit(_ context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	origin := make([]float64, data.Source.Cols)
	return i.result(data, origin, floats.ScaleTo(make([]float64, len(origin)), -1/data.TargetUnit, data.Offset)), nil
}

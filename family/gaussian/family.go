package gaussian

import (
	"context"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// Family is the "gaussian" family: the full map, the same shrunk towards a shift, and its isotropic case.
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "gaussian" }

// Traits implements [family.Distinctive].
func (Family) Traits() family.Traits { return family.Traits{Instant: true} }

// Keys implements [family.Family].
func (Family) Keys() []family.Key {
	return []family.Key{{Name: "covariance", Choices: []string{"full", "shrunk", "isotropic"}}}
}

// Grid implements [family.Family].
func (Family) Grid(given family.Params, _ *family.Data) []family.Params {
	if len(given) > 0 {
		return []family.Params{given}
	}
	return []family.Params{FullParams(), ShrunkParams(), IsotropicParams()}
}

// FullParams are the settings of the Gaussian map proper.
func FullParams() family.Params { return family.Params{"covariance": "full"} }

// ShrunkParams are the settings of [Shrink].
func ShrunkParams() family.Params { return family.Params{"covariance": "shrunk"} }

// IsotropicParams are the settings of a shift with one scale factor.
func IsotropicParams() family.Params { return family.Params{"covariance": "isotropic"} }

// Fit implements [family.Family].
func (Family) Fit(_ context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	switch params.Choice("covariance") {
	case "isotropic":
		return family.Result{Potential: Isotropic(data.Source, data.Target)}, nil
	case "shrunk":
		shrunk, err := Shrink(data.Gaussian, data.Source, data.Target)
		return family.Result{Potential: shrunk}, err
	}
	return family.Result{Potential: data.Gaussian}, nil
}

package brenier

import (
	"context"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// fitted is a family of one potential that was fitted elsewhere.
type fitted struct {
	name string
	f    potential.Potential
	// foreign marks a potential whose convexity is only claimed.
	foreign bool
}

func (f fitted) Name() string                                   { return f.name }
func (fitted) Keys() []family.Key                               { return nil }
func (fitted) Grid(family.Params, *family.Data) []family.Params { return nil }

func (f fitted) Fit(ctx context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	if f.foreign {
		return family.Result{Potential: f.f}, potential.CheckConvex(ctx, f.f, data.Source.Matrix)
	}
	return family.Result{Potential: f.f}, nil
}

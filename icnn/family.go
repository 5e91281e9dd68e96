package icnn

import (
	"cmp"
	"context"
	"slices"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
)

// Family is the "icnn" family. Its recipe is sharp or smooth for [Fit], or paper for [FitMinMax].
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "icnn" }

// Keys implements [family.Family].
func (Family) Keys() []family.Key {
	return []family.Key{
		{Name: "recipe", Choices: []string{"sharp", "smooth", "paper"}},
		{Name: "width", Max: 2048}, {Name: "depth", Max: 8}, {Name: "networks", Max: 64}, {Name: "steps", Max: 1_000_000}, {Name: "rate"},
		{Name: "negativity", AllowZero: true}, {Name: "moments", AllowZero: true}, {Name: "epochs", Max: 10_000},
	}
}

// Grid implements [family.Family]. The paper's recipe and ours each refuse the other's settings.
func (Family) Grid(given family.Params, _ *family.Data) []family.Params {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return given[key] != nil })
	}
	paperOnly, oursOnly, recipe := has("negativity", "moments", "epochs"), has("depth", "networks", "steps"), given.Choice("recipe")
	switch {
	case paperOnly && recipe != "" && recipe != "paper", oursOnly && (paperOnly || recipe == "paper"):
		return nil
	case paperOnly:
		return []family.Params{given.Over(family.Params{"recipe": "paper"})}
	case recipe != "":
		return []family.Params{given}
	}
	return []family.Params{given.Over(family.Params{"recipe": "sharp"}), given.Over(family.Params{"recipe": "smooth"})}
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	whole := func(key string) int { return int(params.Number(key)) }
	var f *Potential
	var err error
	if params.Choice("recipe") == "paper" {
		f, err = FitMinMax(ctx, data.Source, data.Target, MinMaxSettings{
			Width: cmp.Or(whole("width"), defaultWidth), Negativity: params.Number("negativity"), Moments: params.Number("moments"),
			Epochs: cmp.Or(whole("epochs"), 60), Rate: cmp.Or(params.Number("rate"), 1e-4), Seed: data.Seed,
		})
	} else {
		s := Settings{Width: whole("width"), Depth: whole("depth"), Networks: whole("networks"), Steps: whole("steps"), Rate: params.Number("rate"), Seed: data.Seed}
		if params.Choice("recipe") == "smooth" {
			s.Recipe = Smooth
		}
		if data.Final { // between them, these train on every row and stop by every row
			s.Networks = cmp.Or(s.Networks, innerParts)
		}
		f, err = Fit(ctx, data.Source, data.Target, data.Gaussian, s)
	}
	if err != nil {
		return family.Result{}, err
	}
	return family.Result{Potential: f}, nil
}

package icnn

import (
	"cmp"
	"context"
	"fmt"
	"math"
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
		{Name: "width", Max: 2048},
		{Name: "depth", Max: 8},
		{Name: "networks", Max: 64},
		{Name: "steps", Max: 1_000_000},
		{Name: "rate"},
		{Name: "negativity", AllowZero: true},
		{Name: "moments", AllowZero: true},
		{Name: "epochs", Max: 10_000},
	}
}

// Grid implements [family.Family]. The paper's recipe and ours each refuse the other's settings.
func (Family) Grid(given family.Params, _ *family.Data) []family.Params {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return given[key] != nil })
	}
	paperOnly := has("negativity", "moments", "epochs")
	oursOnly := has("depth", "networks", "steps")
	recipe := given.Choice("recipe")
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

// Traits implements [family.Distinctive].
func (Family) Traits() family.Traits {
	return family.Traits{
		Slow:       true,
		Elastic:    true,
		GridAdvice: "negativity, moments and epochs go with the paper's recipe, and depth, networks and steps with the others",
	}
}

// Unsuited implements [family.Limited].
func (Family) Unsuited(data *family.Data) string {
	if data.Source.Cols > max(mostAxes, data.Rows()) {
		return "with more columns than rows it has nothing to learn from, and competes only when named"
	}
	return ""
}

// Training keeps about twenty single-precision numbers for each weight: gradients, moments, rates, averages and transposes.
const bytesPerWeight, mostBytes = 80, 2 << 30

// Check implements [family.Checked].
func (Family) Check(params family.Params, data *family.Data) error {
	s := settings(params, data)
	bytes := cmp.Or(s.Networks, defaultNetworks) * s.bytesPerNetwork(data)
	if isPaper(params) {
		dim := data.Source.Cols
		bytes = 2 * bytesPerWeight * weightCount(dim, paperShapes(dim, s.Width))
	}
	if bytes > mostBytes {
		return fmt.Errorf("training it would take %.0f GiB of memory, over the limit of %d; lower its width, depth or networks",
			math.Ceil(float64(bytes)/(1<<30)), mostBytes>>30)
	}
	return nil
}

func rowsOf(data *family.Data) int { return min(data.Source.Rows, data.Target.Rows) }

func (s Settings) bytesPerNetwork(data *family.Data) int {
	dim := min(data.Source.Cols, mostAxes)
	plan := scheduleFor(s, rowsOf(data), data.Source.Cols)
	return bytesPerWeight * weightCount(dim, recipes[s.Recipe].shapes(dim, plan.Width, plan.Depth))
}

func isPaper(params family.Params) bool { return params.Choice("recipe") == "paper" }

func settings(params family.Params, data *family.Data) Settings {
	s := Settings{
		Width:    int(params.Number("width")),
		Depth:    int(params.Number("depth")),
		Networks: int(params.Number("networks")),
		Steps:    int(params.Number("steps")),
		Rate:     params.Number("rate"),
		Thorough: data.Final,
		Until:    data.Until,
		Seed:     data.Seed,
	}
	switch params.Choice("recipe") {
	case "smooth":
		s.Recipe = Smooth
	case "paper":
		s.Width = cmp.Or(s.Width, defaultWidth)
	}
	return s
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	const paperEpochs, paperRate = 60, 1e-4
	var f *Potential
	var err error
	s := settings(params, data)
	if isPaper(params) {
		f, err = FitMinMax(ctx, data.Source, data.Target, MinMaxSettings{
			Width:      s.Width,
			Negativity: params.Number("negativity"),
			Moments:    params.Number("moments"),
			Epochs:     cmp.Or(int(params.Number("epochs")), paperEpochs),
			Rate:       cmp.Or(s.Rate, paperRate),
			Seed:       s.Seed,
		})
	} else {
		f, err = Fit(ctx, data.Pair, data.Gaussian, data.Split, s)
	}
	if err != nil {
		return family.Result{}, err
	}
	return family.Result{Potential: f}, nil
}

package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/potential"
)

// field is who competes, as the user asked.
type field struct {
	specs []race.Spec
	// stacking reports that the stack competes, and hidden that the specs are there only to be stacked.
	stacking, hidden bool
	// automatic reports that the user named no family, so those that do not suit the data may be left out.
	automatic bool
}

func parseField(texts []string, families []family.Family) (field, error) {
	isStack := func(text string) bool { return strings.TrimSpace(text) == stack.Name }
	f := field{stacking: len(texts) == 0 || slices.ContainsFunc(texts, isStack)}
	named := slices.DeleteFunc(slices.Clone(texts), isStack)
	if len(named) == 0 {
		f.automatic = true
		f.hidden = len(texts) > 0
		for _, each := range families {
			named = append(named, each.Name())
		}
	}
	for _, text := range named {
		if name, _, _ := strings.Cut(text, ":"); isStack(name) {
			return f, fmt.Errorf("candidate %q: the stack has no settings", text)
		}
		spec, err := race.ParseSpec(text, families, stack.Name)
		if err != nil {
			return f, err
		}
		f.specs = append(f.specs, spec)
	}
	return f, nil
}

// enter lists the candidates: the field, the user's own potentials, and the baselines that the stack and the verdict need.
func (j *job) enter() ([]race.Candidate, error) {
	data := j.folds.Kept[0].Train
	candidates, err := race.Enter(j.field.specs, data)
	if err != nil {
		return nil, err
	}
	for k, c := range candidates {
		candidates[k].Hidden = j.field.hidden
		if limited, ok := c.Family.(family.Limited); ok && j.field.automatic {
			candidates[k].Unsuited = limited.Unsuited(data)
		}
		if j.skipSlow && j.field.automatic && family.TraitsOf(c.Family).Slow {
			candidates[k].Unsuited = "for a small label it competes only when named"
		}
	}
	if j.lender != nil && j.field.stacking {
		candidates = append(candidates, j.lender.candidates(j.problem.Frame)...)
	}
	taken := func(id string) bool {
		return id == stack.Name || slices.ContainsFunc(candidates, func(c race.Candidate) bool { return c.ID == id })
	}
	for _, custom := range j.Custom {
		if taken(custom.Name) {
			return nil, fmt.Errorf("two candidates are named %q; give the custom one another name", custom.Name)
		}
		given := givenFamily{j.problem.Frame.Adopt(custom.Potential)}
		candidates = append(candidates, race.Candidate{ID: custom.Name, Family: given, Pinned: true, Transient: true})
	}
	for _, baseline := range stack.Baselines() {
		baseline.Hidden, baseline.Transient = true, true
		candidates, _ = race.Add(candidates, baseline)
	}
	// Where the frame scales the rest of each row, these would not be what their names say.
	for k, c := range candidates {
		plain := c.Same(stack.Baselines()[stack.Identity]) || c.Same(stack.Baselines()[stack.Shift])
		candidates[k].Hidden = c.Hidden || plain && j.problem.Frame.ScalesRest()
	}
	return candidates, nil
}

// givenFamily is a family of one potential that was fitted elsewhere, and whose convexity is only claimed.
type givenFamily struct{ f potential.Potential }

func (givenFamily) Name() string                                     { return "custom" }
func (givenFamily) Keys() []family.Key                               { return nil }
func (givenFamily) Grid(family.Params, *family.Data) []family.Params { return nil }

func (g givenFamily) Fit(ctx context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	return family.Result{Potential: g.f}, potential.CheckConvex(ctx, g.f, data.Source.Matrix)
}

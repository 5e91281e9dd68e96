package brenier

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/clusters"
	"brenier.example/brenier/family/directions"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/family/icnn"
	"brenier.example/brenier/family/quantile"
	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/family/ssnb"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/leaderboard"
)

// registry lists the families, cheapest first, which is the order in which a budget is spent.
var registry = struct {
	sync.Mutex
	families []family.Family
}{families: []family.Family{
	gaussian.Family{}, gaussian.Shift{}, gaussian.Identity{},
	quantile.Family{}, clusters.Family{}, directions.Family{},
	sinkhorn.Family{}, ssnb.Family{}, icnn.Family{},
}}

// reservedNames are taken by what is not a family: on the leaderboard, or as kinds of record in a model file.
var reservedNames = []string{
	stack.Name,
	"custom",
	leaderboard.Pooled,
	"quadratic",
	"columnwise",
	"subspace",
	"piecewise",
	"sum",
	"reframed",
}

// familyName keeps names safe in specs and in file names.
var familyName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// Register adds a family for the rest of the program. It then competes by default, can be named in [Options.Candidates],
// and is stacked like the others. If it is a [family.Restorer], [Load] opens the models that hold its potentials.
func Register(f family.Family) error {
	registry.Lock()
	defer registry.Unlock()
	name := f.Name()
	if !familyName.MatchString(name) {
		return fmt.Errorf("a family's name must be a letter followed by letters, digits or underscores, not %q", name)
	}
	sameName := func(other family.Family) bool { return other.Name() == name }
	if slices.Contains(reservedNames, name) || slices.ContainsFunc(registry.families, sameName) {
		return fmt.Errorf("the name %q is taken; give the family another", name)
	}
	registry.families = append(registry.families, f)
	return nil
}

func families() []family.Family {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.families)
}

package brenier

import (
	"fmt"

	"brenier.example/brenier/family"
	"brenier.example/brenier/gaussian"
	"brenier.example/brenier/icnn"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sinkhorn"
	"brenier.example/brenier/ssnb"
)

// families lists the built-in families, cheapest first, which is the order in which a budget is spent.
var families = []family.Family{gaussian.Family{}, sinkhorn.Family{}, ssnb.Family{}, icnn.Family{}, contest.Stack{}}

// restore rebuilds a saved potential.
func restore(record potential.Record, dim int) (potential.Potential, error) {
	inner := func(part potential.Record) (potential.Potential, error) { return restore(part, dim) }
	switch record.Kind {
	case "quadratic":
		return potential.RestoreQuadratic(record, dim)
	case "sum":
		return potential.RestoreSum(record, inner)
	case "reframed":
		return potential.RestoreReframed(record, dim, inner)
	}
	for _, f := range families {
		if restorer, ok := f.(family.Restorer); ok && f.Name() == record.Kind {
			return restorer.Restore(record, dim)
		}
	}
	return nil, fmt.Errorf("it holds a potential of the unknown kind %q", record.Kind)
}

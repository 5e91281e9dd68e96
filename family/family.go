// Package family is the contract between the selection machinery and the methods that compete in it.
package family

import (
	"context"
	"fmt"
	"math/rand/v2"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Family is a method of fitting potentials, with settings.
type Family interface {
	// Name is the family's name on the command line, and the Kind of the records it restores.
	Name() string
	// Keys lists its settings.
	Keys() []Key
	// Grid completes the settings that the user gave into candidates, in the order they are best fitted.
	// It returns none for a combination that makes no sense.
	Grid(given Params, data *Data) []Params
	// Fit fits one candidate. neighbour is the previous candidate's potential for a [Ladder], and otherwise nil.
	Fit(ctx context.Context, data *Data, params Params, neighbour potential.Potential) (Result, error)
}

// Restorer is a family whose potentials have records of their own kind.
type Restorer interface {
	// Restore rebuilds a potential of the given dimension from a record that may be damaged.
	Restore(record potential.Record, dim int) (potential.Potential, error)
}

// Ladder is a family whose candidates lie along one setting, so that each starts from its neighbour and the grid can grow.
type Ladder interface {
	// Rung is the setting. Candidates are fitted in decreasing order of it.
	Rung() string
	// Beyond returns the candidate one step above or below edge, or nil at the end of the useful range.
	Beyond(edge Params, above bool, data *Data) Params
}

// Limited is a family that is not worth its time on some data. It is then skipped, unless the user names it.
type Limited interface {
	// Unsuited gives the reason, or "" if the data suit the family.
	Unsuited(data *Data) string
}

// Data is a training problem. Both samples are about centred, and their columns have a mean variance of about 1.
type Data struct {
	Source, Target sample.Set
	// SourceUnit and TargetUnit are what one unit here is in the user's data, in which settings are stated.
	SourceUnit, TargetUnit float64
	// Gaussian is the optimal map between the samples' Gaussian approximations.
	Gaussian *potential.Quadratic
	// Tolerance is the L1 error allowed in a coupling's marginals. Zero leaves it to the family.
	Tolerance float64
	Seed      uint64
	// Final marks the refit on all rows, whose result is kept, and so is worth more effort.
	Final bool
}

// Thin returns at most the given number of points a side, or all for zero, and a note for the user if that is fewer than there are.
func (d *Data) Thin(most int) (source, target sample.Set, note string) {
	if most == 0 || max(d.Source.Rows, d.Target.Rows) <= most {
		return d.Source, d.Target, ""
	}
	rng := rand.New(rand.NewPCG(d.Seed, 2))
	return d.Source.Thin(most, rng), d.Target.Thin(most, rng), fmt.Sprintf("fitted on a subsample of %d points a side", most)
}

// Result is a fitted candidate.
type Result struct {
	Potential potential.Potential
	// Unconverged, unless empty, says why the fit stopped short. Such a candidate cannot win.
	Unconverged string
	// Note is anything else that the user should know, such as subsampling.
	Note string
}

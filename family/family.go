// Package family is the contract between the selection machinery and the methods that compete in it.
package family

import (
	"context"

	"brenier.example/brenier/potential"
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

// Refitter is a family whose fit on all the rows can build on its fits on the folds.
type Refitter interface {
	// Refit is Fit, given the same candidate's potential on each fold.
	Refit(ctx context.Context, data *Data, params Params, onFolds []potential.Potential) (Result, error)
}

// Limited is a family that is not worth its time on some data. It is then skipped, unless the user names it.
type Limited interface {
	// Unsuited gives the reason, or "" if the data suit the family.
	Unsuited(data *Data) string
}

// Checked is a family that can tell, before any work, that a candidate cannot be fitted. The whole run is then refused.
type Checked interface {
	// Check returns the reason, or nil.
	Check(params Params, data *Data) error
}

// Traits are what the selection needs to know about a family. The zero value suits most.
type Traits struct {
	// Instant marks a fit in closed form. It is never dropped in a race, and finishes whatever the budget.
	Instant bool
	// Structured marks maps that keep columns or clusters apart. A blend would spoil that in ways that J hardly sees,
	// so other families are added to them only on evidence.
	Structured bool
	// Slow marks a fit that takes long however few the rows. It is left out for a small label, unless the user names it.
	Slow bool
	// Elastic marks a fit that gets better with time, and keeps to [Data.Until].
	Elastic bool
	// GridAdvice says which combinations of settings make sense, for a user whose grid has none.
	GridAdvice string
}

// Distinctive is a family whose traits are not the zero value.
type Distinctive interface{ Traits() Traits }

// TraitsOf returns a family's traits.
func TraitsOf(f Family) Traits {
	if distinctive, ok := f.(Distinctive); ok {
		return distinctive.Traits()
	}
	return Traits{}
}

// Result is a fitted candidate.
type Result struct {
	Potential potential.Potential
	// Unconverged, unless empty, says why the fit stopped short. Such a candidate cannot win.
	Unconverged string
	// Note is anything else that the user should know, such as subsampling.
	Note string
}

package selection

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
)

// lender is the pooled map, as a label borrows it. The label keeps the pooled folds, so that in each fold it is judged by rows
// that the pooled map has not seen either.
type lender struct {
	frame *prepare.Frame
	folds *split.Inheritance
	// fits has the potential as fitted on all rows, and then on each fold; see [family.Data.Fold].
	fits []potential.Potential
	// halves are its replicates.
	halves []*transport.Map
	// followsRows is that of its blend, which finishing must know.
	followsRows bool
}

// newLender takes an outcome that may be empty, for shards, which fit nothing that is borrowed.
func newLender(pooled *job, outcome Outcome) *lender {
	l := &lender{frame: pooled.problem.Frame, folds: pooled.folds.Inheritance(pooled.problem), followsRows: outcome.blend.FollowsRows()}
	if outcome.blend != nil {
		l.halves = outcome.Winner.Halves
	}
	switch {
	case outcome.blend == nil:
	case pooled.problem.Test != nil:
		l.fits = []potential.Potential{outcome.Winner.Potential, outcome.Winner.Potential}
	default:
		l.fits = []potential.Potential{outcome.Winner.Potential}
		for k := range pooled.folds.Kept {
			// A race that the budget cut short has only the main fold, on a subsample. It stands in for the others.
			l.fits = append(l.fits, outcome.blend.OnFold(min(k, len(outcome.blend[0].Fits)-1)))
		}
	}
	return l
}

// candidates returns the pooled map as it is, and then with the label's own shift. frame is the label's.
func (l *lender) candidates(frame *prepare.Frame) []race.Candidate {
	f := borrowedFamily{l, frame}
	return []race.Candidate{
		{ID: leaderboard.Pooled, Family: f, Params: family.Params{}, Transient: true},
		{ID: leaderboard.Pooled + "-shifted", Family: f, Params: family.Params{"shift": "own"}, Transient: true},
	}
}

// borrowedFamily puts the pooled map in a label's frame.
type borrowedFamily struct {
	*lender
	own *prepare.Frame
}

// onHalf returns the family that borrows the pooled map as fitted on one half of the rows, if it has that half.
func (b borrowedFamily) onHalf(half int) (other borrowedFamily, found bool) {
	if half >= len(b.halves) {
		return b, false
	}
	lender := *b.lender
	lender.fits = []potential.Potential{b.halves[half].Potential}
	return borrowedFamily{&lender, b.own}, true
}

func (borrowedFamily) Name() string                                     { return leaderboard.Pooled }
func (borrowedFamily) Keys() []family.Key                               { return nil }
func (borrowedFamily) Grid(family.Params, *family.Data) []family.Params { return nil }

func (b borrowedFamily) Traits() family.Traits {
	return family.Traits{Instant: true, Structured: !b.followsRows}
}

func (b borrowedFamily) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	pooled := transport.Pooled{Potential: b.fits[data.Fold]}
	source, target := b.own.Into(&b.own.Source, &b.frame.Source), b.own.Into(&b.own.Target, &b.frame.Target)
	if params.Choice("shift") == "own" {
		_, images, err := potential.Evaluate(ctx, potential.Fast(potential.Reframe(pooled, source, target)), data.Source.Matrix)
		if err != nil {
			return family.Result{}, err
		}
		excess := data.Source.At(images).Mean()
		floats.Sub(excess, data.Gaussian.To)
		floats.AddScaled(target.Shift, target.Scale, excess)
	}
	return family.Result{Potential: potential.Reframe(pooled, source, target)}, nil
}

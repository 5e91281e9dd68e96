package judge

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Units states scores in the data's units. Scores from different frames with one cost can then be compared.
type Units struct {
	frame *prepare.Frame
	// heldOut are the rows that were scored, in the frame's working coordinates.
	heldOut sample.Pair
	// origins are the points about which J is stated, for the source and the target. They change every score alike.
	origins [2]*prepare.Side
	// toOwnCost, if the frame is lifted or reduced, is what to add to a score to state it for the user's own cost.
	toOwnCost *semidual.Score
}

// NewUnits is for scores on the given rows, which are in the user's units. It states J about the centres of a reference frame or,
// for the paper's criterion, about the user's own origin.
func NewUnits(
	ctx context.Context,
	frame *prepare.Frame,
	raw sample.Pair,
	reference *prepare.Frame,
	scoring prepare.Scoring,
) (Units, error) {
	origins := [2]*prepare.Side{&reference.Source, &reference.Target}
	if scoring.Delta > 0 {
		origins = [2]*prepare.Side{frame.Raw(), frame.Raw()}
	}
	u := Units{frame: frame, heldOut: frame.EnterPair(raw), origins: origins}
	plain := frame.AsAsked()
	if plain == frame {
		return u, nil
	}

	// Lifting moves J by nearly the same amount for every good map, and these rows' own Gaussian map measures that amount.
	// Reducing leaves out the same part of every map, which is that of the isotropic map with the slope off the basis.
	yardstick := gaussian.Fit
	if frame.Reduced {
		slope := frame.Target.Rest / frame.Source.Rest * frame.Source.Unit / frame.Target.Unit
		yardstick = func(source, _ sample.Set) (*potential.Quadratic, error) {
			origin := make([]float64, source.Cols)
			return &potential.Quadratic{A: potential.ScalarForm(slope), From: origin, To: origin}, nil
		}
	}
	working, err := u.affineScore(ctx, yardstick)
	if err != nil {
		return u, err
	}
	own, err := Units{frame: plain, heldOut: plain.EnterPair(raw), origins: origins}.affineScore(ctx, yardstick)
	if err != nil {
		return u, err
	}
	floats.Sub(own.SourceTerms, working.SourceTerms)
	floats.Sub(own.TargetTerms, working.TargetTerms)
	u.toOwnCost = &own
	return u, nil
}

// HeldOut returns the rows in the frame's working coordinates.
func (u Units) HeldOut() sample.Pair { return u.heldOut }

func (u Units) affineScore(ctx context.Context, fit func(source, target sample.Set) (*potential.Quadratic, error)) (semidual.Score, error) {
	g, err := fit(u.heldOut.Source, u.heldOut.Target)
	if err != nil {
		return semidual.Score{}, err
	}
	score, err := (&semidual.Criterion{Pair: u.heldOut, Gaussian: g}).Score(ctx, g, sample.Matrix{})
	return u.Convert(score), err
}

// Convert restates a score. With x = a + s·u and y = b + t·v about the origins, the potential f(u) becomes s·t·f(u) + s·b·u,
// and its conjugate s·t·f*(v) + a·(b + t·v).
func (u Units) Convert(score semidual.Score) semidual.Score {
	if score.SourceTerms == nil {
		return score
	}
	s, t := u.frame.Source.Unit, u.frame.Target.Unit
	a, b := u.frame.Offset(&u.frame.Source, u.origins[0]), u.frame.Offset(&u.frame.Target, u.origins[1])
	out := semidual.Score{Slack: s * t * score.Slack, Finished: score.Finished, Anchored: score.Anchored}
	out.SourceTerms, out.TargetTerms = make([]float64, len(score.SourceTerms)), make([]float64, len(score.TargetTerms))
	for i, term := range score.SourceTerms {
		out.SourceTerms[i] = s*t*term + s*floats.Dot(b, u.heldOut.Source.Row(i))
	}
	constant := floats.Dot(a, b)
	for j, term := range score.TargetTerms {
		out.TargetTerms[j] = s*t*term + t*floats.Dot(a, u.heldOut.Target.Row(j)) + constant
	}
	if u.toOwnCost != nil {
		floats.Add(out.SourceTerms, u.toOwnCost.SourceTerms)
		floats.Add(out.TargetTerms, u.toOwnCost.TargetTerms)
	}
	out.J = floats.Dot(u.heldOut.Source.Weights, out.SourceTerms) + floats.Dot(u.heldOut.Target.Weights, out.TargetTerms)
	return out
}

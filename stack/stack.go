// Package stack finds the combination of potentials that minimises the semi-dual criterion on held-out data.
// J is convex in the potential, so this is a small convex problem in the weights.
package stack

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Panel is one fold: the members as fitted on its training rows, and the criterion on its held-out rows.
// The first member must be the criterion's Gaussian.
type Panel struct {
	Members   []potential.Potential
	Criterion *semidual.Criterion
}

// LeastGaussian is the weight that the first member always keeps, so that the stack is strongly convex and invertible.
const LeastGaussian = 0.01

// Combine returns the sum of the members that have weight.
func Combine(members []potential.Potential, weights []float64) potential.Potential {
	var terms []potential.Term
	for k, w := range weights {
		if w > 0 {
			terms = append(terms, potential.Term{Weight: w, Potential: members[k]})
		}
	}
	return potential.Sum(terms...)
}

// Result is a fitted stack.
type Result struct {
	// Weights has one for each member. They sum to 1, and most are zero.
	Weights []float64
	// Scores has one for each panel. Each half of the held-out rows is scored with weights fitted on the other half.
	Scores []semidual.Score
}

// Fit finds the weights, starting with most of the weight on the member lead, and scores them by cross-fitting.
func Fit(ctx context.Context, panels []Panel, lead int) (Result, error) {
	start := make([]float64, len(panels[0].Members))
	start[0] += semidual.LightShare
	start[lead] += 1 - semidual.LightShare
	halves := [2][]Panel{half(panels, 0), half(panels, 1)}
	var weights [2][]float64
	var errs [2]error
	parallel.For(2, func(h int) { weights[h], errs[h] = minimise(ctx, halves[h], start) })
	if err := errors.Join(errs[:]...); err != nil {
		return Result{}, err
	}
	result := Result{Scores: make([]semidual.Score, len(panels))}
	for k, panel := range panels {
		var scores [2]semidual.Score
		for h, w := range [][]float64{weights[1], weights[0]} {
			var err error
			if scores[h], err = halves[h][k].Criterion.ScoreAsIs(ctx, Combine(panel.Members, w), w[0], sample.Matrix{}); err != nil {
				return Result{}, err
			}
		}
		second := halves[1][k].Criterion.Source
		values, _, err := potential.Evaluate(ctx, potential.Fast(Combine(panel.Members, weights[1])), second.Matrix)
		if err != nil {
			return Result{}, err
		}
		offset := floats.Dot(second.Weights, scores[1].SourceTerms) - floats.Dot(second.Weights, values)
		result.Scores[k] = interleave(panel.Criterion, scores, offset)
	}
	floats.Scale(0.5, floats.AddTo(start, weights[0], weights[1]))
	const ample = 4000 // on this many rows, the mean of the halves' weights is as good as those of the whole
	if len(panels)*panels[0].Criterion.Target.Rows >= ample {
		result.Weights = prune(start)
		return result, nil
	}
	var err error
	result.Weights, err = minimise(ctx, panels, start)
	return result, err
}

// alternate returns the even or the odd rows of a sample, or all of them if there are too few to share out.
func alternate(s sample.Set, parity int) []int {
	var rows []int
	for i := range s.Rows {
		if i%2 == parity || s.Rows < 2 || s.Draws != nil && s.Draws[i] > 1 {
			rows = append(rows, i)
		}
	}
	return rows
}

func half(panels []Panel, parity int) []Panel {
	out := slices.Clone(panels)
	take := func(s sample.Set) sample.Set {
		s.Weights = slices.Clone(s.Weights)
		for i, draws := range s.Draws {
			if draws > 1 { // a heavy atom is in both halves
				s.Weights[i] /= 2
			}
		}
		return s.Subset(alternate(s, parity))
	}
	for k, panel := range panels {
		c := *panel.Criterion
		c.Source, c.Target = take(c.Source), take(c.Target)
		out[k].Criterion = &c
	}
	return out
}

// interleave joins the scores of the two halves into a score of the whole.
// The halves' potentials may differ by a constant, which would not cancel if the halves differ in mass; offset is that of the second.
func interleave(whole *semidual.Criterion, halves [2]semidual.Score, offset float64) semidual.Score {
	s := semidual.Score{
		Slack: (halves[0].Slack + halves[1].Slack) / 2, Finished: halves[0].Finished && halves[1].Finished,
		SourceTerms: make([]float64, whole.Source.Rows), TargetTerms: make([]float64, whole.Target.Rows),
	}
	for h, score := range halves {
		for at, i := range alternate(whole.Source, h) {
			s.SourceTerms[i] = score.SourceTerms[at] - float64(h)*offset
		}
		for at, i := range alternate(whole.Target, h) {
			s.TargetTerms[i] = score.TargetTerms[at] + float64(h)*offset
		}
	}
	s.J = floats.Dot(whole.Source.Weights, s.SourceTerms) + floats.Dot(whole.Target.Weights, s.TargetTerms)
	return s
}

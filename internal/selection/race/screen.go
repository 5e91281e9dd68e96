package race

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// screen runs the candidates on the main fold alone, and drops those that are not worth fitting on the other folds.
// It returns the round for all the folds, which will not repeat that work.
func (s Settings) screen(
	ctx context.Context,
	folds *split.Folds,
	candidates []Candidate,
) (survivors []Candidate, dropped []*Result, r round) {
	r = round{Fitter: s.fitter(0), folds: folds.Main(), onMainFold: new(sync.Map)}
	results := r.run(ctx, candidates, s.Deadline)
	for _, result := range results {
		reason := r.reasonToDrop(ctx, result, results)
		switch {
		case reason != "":
			dropped = append(dropped, skipped(result.Candidate, reason))
		case result.Status.Scored() || slices.ContainsFunc(candidates, result.Same):
			survivors = append(survivors, result.Candidate)
		}
	}
	r.folds = folds
	return survivors, dropped, r
}

// isSimple reports a candidate that costs little, and that the stack holds the others against.
func isSimple(r *Result) bool { return r.instant() || family.TraitsOf(r.Family).Structured }

// reasonToDrop returns "" for a candidate that might win, or that would add much to the leader in a blend.
func (r round) reasonToDrop(ctx context.Context, result *Result, field []*Result) string {
	leader, simplest := Best(field, Any), Best(field, isSimple)
	if !result.Status.Scored() || result.Pinned || isSimple(result) || simplest == nil || result == leader {
		return ""
	}
	gap := func(rival *Result) sample.Estimate {
		return semidual.Difference(r.folds.HeldOut, result.Score, rival.Score)
	}
	behind := func(rival *Result) float64 { return gap(rival).Value / gap(rival).Widened() }
	rival := leader
	if behind(simplest) > policy.BehindSimple {
		rival = simplest
	} else if !(behind(leader) > policy.BehindLeader) {
		return ""
	}
	_, isLadder := result.Family.(family.Ladder)
	bestRung := Best(field, func(other *Result) bool { return other.SameFamily(result.Candidate) })
	if !isLadder || result == bestRung {
		// Between two maps J is nearly a parabola, which is least at this share of the one that trails.
		share := (1 - gap(leader).Value/r.distance(ctx, result, leader)) / 2
		if share > policy.WelcomeShare {
			return ""
		}
	}
	return fmt.Sprintf("%.1f standard errors behind %s on the first fold", min(behind(rival), mostReportedErrors), rival.ID)
}

// distance returns half the mean squared distance between two maps on the main fold, in the metric in which J measures errors.
func (r round) distance(ctx context.Context, a, b *Result) float64 {
	test := r.folds.Kept[0].Test
	// A map that fails here fails its next score too, so errors need no report.
	_, moves, _ := potential.Evaluate(ctx, potential.Fast(a.Fits[0]), test.Source.Matrix)
	_, others, _ := potential.Evaluate(ctx, potential.Fast(b.Fits[0]), test.Source.Matrix)
	floats.Sub(moves.Data, others.Data)
	return test.Gaussian.A.Inverse().MeanSquare(test.Source.At(moves)) / 2
}

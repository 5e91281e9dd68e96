package race

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/semidual"
)

// round fits and scores candidates on one set of folds.
type round struct {
	*Fitter
	folds *split.Folds
	// onMainFold, unless nil, keeps each attempt on the main fold by its candidate's ID, for a later round.
	onMainFold *sync.Map
}

// chain is candidates that run in order, each starting from the last: the rungs of a ladder, or any other candidate alone.
type chain []Candidate

// run returns a result for each candidate, and for each rung that it adds to a ladder. A failure is recorded in its result.
func (r round) run(ctx context.Context, candidates []Candidate, deadline policy.Deadline) []*Result {
	timed, cancel := deadline.Limit(ctx)
	defer cancel()
	var instant, others []chain
	for _, c := range chainsOf(candidates) {
		if c[0].instant() {
			instant = append(instant, c)
		} else {
			others = append(others, c)
		}
	}
	results := slices.Concat(r.runChains(ctx, instant, nil)...)
	for _, rungs := range r.runChains(timed, others, nil) {
		results = append(results, r.growLadder(timed, rungs, candidates)...)
	}
	return results
}

func chainsOf(candidates []Candidate) []chain {
	var chains []chain
	for _, c := range candidates {
		ladder, isLadder := c.Family.(family.Ladder)
		at := slices.IndexFunc(chains, func(other chain) bool { return other[0].SameFamily(c) })
		if !isLadder || at < 0 {
			chains = append(chains, chain{c})
			continue
		}
		chains[at] = append(chains[at], c)
		slices.SortStableFunc(chains[at], func(a, b Candidate) int {
			return cmp.Compare(b.Params.Number(ladder.Rung()), a.Params.Number(ladder.Rung()))
		})
	}
	return chains
}

// growLadder lengthens a derived ladder for as long as its best rung is at an end. New rungs get IDs that entered lacks.
func (r round) growLadder(ctx context.Context, rungs []*Result, entered []Candidate) []*Result {
	ladder, isLadder := rungs[0].Family.(family.Ladder)
	derived := slices.ContainsFunc(rungs, func(rung *Result) bool { return !rung.Pinned })
	for isLadder && derived && ctx.Err() == nil {
		best := Best(rungs, Any)
		var params family.Params
		if best == rungs[len(rungs)-1] {
			params = ladder.Beyond(best.Params, false, r.folds.Kept[0].Train)
		}
		above := params == nil && best == rungs[0]
		if above {
			params = ladder.Beyond(best.Params, true, r.folds.Kept[0].Train)
		}
		if params == nil {
			break
		}
		next := NewCandidate(best.Family, params, nil)
		next.Hidden = best.Hidden
		_, next.ID = Add(slices.Clone(entered), next)
		result := r.runChains(ctx, []chain{{next}}, best)[0][0]
		switch {
		case above:
			rungs = slices.Insert(rungs, 0, result)
		case r.leadsWithinNoise(result, best):
			rungs = append(rungs, skipped(next, "not measurably better than "+best.ID))
		default:
			rungs = append(rungs, result)
		}
	}
	return rungs
}

func (r round) leadsWithinNoise(lower, upper *Result) bool {
	if !lower.OK() {
		return false
	}
	lead := semidual.Difference(r.folds.HeldOut, upper.Score, lower.Score)
	return lead.Value > 0 && lead.Value < policy.RungLead*lead.Stderr
}

// runChains runs each chain on each fold, starting from neighbour if there is one. It returns the results chain by chain.
func (r round) runChains(ctx context.Context, chains []chain, neighbour *Result) [][]*Result {
	kept, count := len(r.folds.Kept), r.folds.Count()
	attempts := make([][][]attempt, len(chains)) // by chain, candidate and fold
	for c, members := range chains {
		for range members {
			attempts[c] = append(attempts[c], make([]attempt, count))
		}
		r.advance(0, len(members)*count)
	}
	runChain := func(c, k int, fold split.Fold, foldErr error) {
		var previous attempt
		if neighbour != nil && k < kept {
			previous.fit.Potential = neighbour.Fits[k]
			previous.score.Preimages = neighbour.preimages[k]
		}
		for at, candidate := range chains[c] {
			a := attempt{err: foldErr}
			if foldErr == nil {
				a = r.attemptOnce(ctx, Task{Candidate: candidate, Fold: fold}, k, previous)
			}
			if a.err == nil {
				previous = a
			}
			if k >= kept {
				a = a.withoutFit()
			}
			attempts[c][at][k] = a
			r.advance(1, 0)
		}
	}
	parallel.For(len(chains)*kept, func(task int) { runChain(task/kept, task%kept, r.folds.Kept[task%kept], nil) })
	// The other folds go one at a time, so that memory does not grow with their number.
	for k := kept; k < count && len(chains) > 0; k++ {
		fold, err := split.Fold{}, ctx.Err()
		if err == nil {
			fold, err = r.folds.Open(k)
		}
		parallel.For(len(chains), func(c int) { runChain(c, k, fold, err) })
	}

	results := make([][]*Result, len(chains))
	for c, members := range chains {
		for at, candidate := range members {
			results[c] = append(results[c], conclude(candidate, r.folds, attempts[c][at]))
		}
	}
	return results
}

func (r round) attemptOnce(ctx context.Context, t Task, fold int, previous attempt) attempt {
	if fold > 0 || r.onMainFold == nil {
		return r.attempt(ctx, t, previous)
	}
	if earlier, made := r.onMainFold.Load(t.Candidate.ID); made {
		return earlier.(attempt)
	}
	a := r.attempt(ctx, t, previous)
	r.onMainFold.Store(t.Candidate.ID, a)
	return a
}

func (r round) attempt(ctx context.Context, t Task, previous attempt) (a attempt) {
	a.fit, a.err = r.Fit(ctx, t, previous.fit.Potential)
	if a.err == nil {
		a.score, a.err = t.Fold.Test.Score(ctx, a.fit.Potential, previous.score.Preimages)
	}
	return a
}

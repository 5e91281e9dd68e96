// Package stack blends the candidates of a race into one map.
//
// J is convex in the potential, so the best convex combination is a small convex problem in the weights. But J divides a map's
// error by its curvature, and so hardly sees a map tear. The blend is therefore kept only as far as held-out rows confirm it
// against the simpler maps, down to no move at all.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/potential"
)

// Name is what users call the stack, among the candidates and on the leaderboard.
const Name = "stack"

// The baselines' places in [Baselines], and among a stack's members.
const (
	Identity = iota
	Shift
	Isotropic
	Shrunk
	Gaussian
	firstFlexible
)

// Baselines returns the affine maps that a stack is measured against, from the simplest up. Every race must include them.
func Baselines() []race.Candidate {
	return []race.Candidate{
		Identity:  race.NewCandidate(gaussian.Identity{}, family.Params{}, nil),
		Shift:     race.NewCandidate(gaussian.Shift{}, family.Params{}, nil),
		Isotropic: race.NewCandidate(gaussian.Family{}, gaussian.IsotropicParams(), nil),
		Shrunk:    race.NewCandidate(gaussian.Family{}, gaussian.ShrunkParams(), nil),
		Gaussian:  race.NewCandidate(gaussian.Family{}, gaussian.FullParams(), nil),
	}
}

// Settings control [Run]. The zero value works.
type Settings struct {
	// Store may be nil. It spares fitting the members again on the folds that were not kept.
	Store race.Store
	// Deadline ends the search for weights. Those found by then are still scored and confirmed.
	Deadline policy.Deadline
	Seed     uint64
	// Prior, unless nil, is a map that was fitted on many more rows. The stack leaves it only as far as held-out rows say.
	Prior *race.Result
}

// Result is a stack, and how it did.
type Result struct {
	Blend
	race.Performance
	// Remarks tell the user what was left out for want of evidence.
	Remarks []string
}

// Run stacks the candidates of a race. Only ctx's and the store's errors are returned; any other is in the result.
func Run(ctx context.Context, standings race.Standings, s Settings) (Result, error) {
	m := &mixer{folds: standings.Folds, fitter: &race.Fitter{Store: s.Store}}
	result, err := m.run(ctx, standings, s)
	if err != nil {
		result = Result{Performance: race.Assess(family.Result{}, result.Score, err)}
	}
	return result, m.fitter.Err(ctx)
}

func (m *mixer) run(ctx context.Context, standings race.Standings, s Settings) (Result, error) {
	for _, c := range Baselines() {
		baseline := standings.Find(c)
		if !baseline.OK() {
			return Result{}, errors.New(baseline.ID + " has no score to measure it against")
		}
		m.members = append(m.members, baseline)
	}
	m.members = append(m.members, shortlist(standings.Results, m.members)...)

	borrows := s.Prior != nil && s.Prior.OK()
	if borrows && !slices.Contains(m.members, s.Prior) {
		m.members = append(m.members, s.Prior)
	}

	var result Result
	chosen, err := m.confirmAffine(ctx, s.Seed)
	if err == nil && len(m.members) > firstFlexible {
		var flexible trial
		if flexible, err = m.bestFlexible(ctx, chosen, s); err != nil {
			return result, err
		}
		var share float64
		chosen, share, err = m.confirmFlexible(ctx, chosen, flexible)
		result.Remarks = remarkOn(share, flexible)
	}
	if err == nil && borrows {
		chosen, err = m.leavePrior(ctx, m.alone(slices.Index(m.members, s.Prior)), chosen)
	}
	if err != nil {
		return result, err
	}
	result.Blend = m.blend(chosen.weights)
	result.Performance = race.Assess(family.Result{Note: result.String()}, chosen.score, nil)
	return result, nil
}

// shortlist returns the best few flexible candidates, and the best of each family. They are all that a stack is likely to want.
func shortlist(results, baselines []*race.Result) []*race.Result {
	const most = 10
	ranked := slices.SortedStableFunc(slices.Values(results), func(a, b *race.Result) int {
		return cmp.Compare(a.Score.Upper(), b.Score.Upper())
	})
	var list []*race.Result
	for _, r := range ranked {
		if !r.OK() || !Admits(r) || slices.Contains(baselines, r) {
			continue
		}
		familyListed := slices.ContainsFunc(list, func(other *race.Result) bool { return other.SameFamily(r.Candidate) })
		if len(list) < most || structured(r) || !familyListed {
			list = append(list, r)
		}
	}
	return list
}

func structured(r *race.Result) bool { return family.TraitsOf(r.Family).Structured }

// Admits reports whether a scored candidate can be part of a stack. One that exists only as code would keep the stack from being saved.
func Admits(r *race.Result) bool {
	_, err := potential.ToRecord(r.Fits[0])
	return err == nil
}

func remarkOn(share float64, flexible trial) []string {
	const notable = 0.9
	switch {
	case share >= notable || slices.Max(flexible.weights[firstFlexible:]) == 0:
		return nil
	case share == 0:
		return []string{"Held-out rows confirm nothing that the flexible maps add to an affine one, so they are left out."}
	}
	return []string{
		fmt.Sprintf("Held-out rows confirm %.0f%% of what the flexible maps add to an affine one, and that much is kept.", 100*share),
	}
}

// Member is a candidate's part in a map.
type Member struct {
	*race.Result
	Weight float64
}

// Blend is a convex combination of candidates. A candidate that wins alone is a blend of one.
type Blend []Member

// String lists the members with their weights.
func (b Blend) String() string {
	const leastShown = 0.005
	var parts []string
	for _, member := range b {
		format := "%.2f %s"
		if member.Weight < leastShown {
			format = "%.1g %s"
		}
		parts = append(parts, fmt.Sprintf(format, member.Weight, member.ID))
	}
	return strings.Join(parts, " + ")
}

// Params gives each member's weight under its ID.
func (b Blend) Params() family.Params {
	params := family.Params{}
	for _, member := range b {
		params[member.ID] = member.Weight
	}
	return params
}

func (m Member) curved() bool {
	_, affine := m.Fits[0].(*potential.Quadratic)
	return !affine
}

// Affine reports whether every member is.
func (b Blend) Affine() bool { return !slices.ContainsFunc(b, Member.curved) }

// FollowsRows reports whether a member is flexible enough to follow single training rows: neither affine nor structured.
func (b Blend) FollowsRows() bool {
	return slices.ContainsFunc(b, func(m Member) bool { return m.curved() && !structured(m.Result) })
}

// OnFold returns the blend of the members as fitted on a kept fold.
func (b Blend) OnFold(k int) potential.Potential {
	var fits []potential.Potential
	for _, member := range b {
		fits = append(fits, member.Fits[k])
	}
	return b.Of(fits)
}

// Of returns the blend, given a fit of each member.
func (b Blend) Of(fits []potential.Potential) potential.Potential {
	terms := make([]potential.Term, len(b))
	for k, member := range b {
		terms[k] = potential.Term{Weight: member.Weight, Potential: fits[k]}
	}
	return potential.Mix(terms...)
}

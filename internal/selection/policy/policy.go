// Package policy names the choices that the stages of a selection share or must agree on: sizes, levels of evidence,
// shares of the budget, and random streams.
package policy

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sizes of the split.
const (
	// FewestDraws is the least number of rows from which some can be held out.
	FewestDraws = 8
	// DefaultFolds is also the number of parts of which a single split holds out one.
	DefaultFolds = 4
	// CrossValidateUpTo is the number of rows under which one split is too noisy, and cross-validation is cheap.
	CrossValidateUpTo = 6000
	// GroupsForOneSplit is the least number of groups whose held-out quarter says much about the others.
	GroupsForOneSplit = 20
	// MostHeldOut limits a fold's held-out rows. More sharpen no ranking enough to pay for their conjugates.
	MostHeldOut = 12_000
	// SmallLabel is the number of rows under which a label needs cross-validation, and has little use for the slow families.
	SmallLabel = 1000
	// KeptBytes limits the memory of the folds whose rows and fits are kept, once there are more than DefaultFolds.
	KeptBytes = 32 << 20
)

// Levels of evidence, in standard errors.
const (
	// DropBehind is how far a candidate must trail the best of its family to leave a race.
	DropBehind = 3
	// On the first of several folds, a costly candidate may trail the leader by BehindLeader, and the best cheap one by BehindSimple.
	BehindLeader = 2
	BehindSimple = 0.5
	// RungLead is the lead that a new lowest rung needs. Following smaller ones ends at a needlessly rough map.
	RungLead = 2
	// AffineEvidence and FlexibleEvidence are needed to keep any of what such a map adds to the simpler ones.
	AffineEvidence   = 2.5
	FlexibleEvidence = 2
)

// WelcomeShare is the share in a blend with the leader for which a candidate is kept, however far it trails.
const WelcomeShare = 0.3

// ShiftShare is how much of the shift between the means held-out rows must favour, for it to replace the identity.
const ShiftShare = 0.2

// SharesDiffer is the p-value under which clusters are taken to hold different shares of the two samples.
const SharesDiffer = 0.002

// Budget is a limit on time. The zero value is none.
type Budget struct {
	Start  time.Time
	Length time.Duration
}

// The shares of a budget by whose end each stage stops.
const (
	RaceEnd  = 0.6
	StackEnd = 0.7
	RefitEnd = 0.9
	// PooledEnd is the share for the map of all labels together. The labels divide the rest.
	PooledEnd = 0.4
	// BeforeReplicates is the share for the selection itself, when replicates follow it.
	BeforeReplicates = 0.6
	// WithoutRefit is added to the ends of the race and the stack when test samples leave nothing to refit.
	WithoutRefit = 0.15
	// AmpleTime is the share within which the refit must start to spend extra effort. It then has as long as all that came before.
	AmpleTime = RefitEnd / 2
	// ElasticEnd is when fits that use all the time that they are given aim to end.
	ElasticEnd = 0.86
)

// Deadline returns the moment at which the given share is spent.
func (b Budget) Deadline(share float64) Deadline {
	if b.Length == 0 {
		return Deadline{}
	}
	return Deadline{b.Start.Add(time.Duration(share * float64(b.Length)))}
}

// Share returns the budget's first part.
func (b Budget) Share(share float64) Budget {
	if b.Length > 0 {
		b.Length = max(1, time.Duration(share*float64(b.Length)))
	}
	return b
}

// Remainder returns a budget that starts now, with a share of the time that is left.
func (b Budget) Remainder(share float64) Budget {
	if b.Length == 0 {
		return b
	}
	return Budget{time.Now(), max(1, b.Length-time.Since(b.Start))}.Share(min(share, 1))
}

// Deadline is when a stage should stop. The zero value is never.
type Deadline struct{ time.Time }

// Within reports whether the deadline will have passed after the given time.
func (d Deadline) Within(wait time.Duration) bool { return !d.IsZero() && time.Until(d.Time) < wait }

// Limit returns a context that ends at the deadline.
func (d Deadline) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, d.Time)
}

// Stream is one use of randomness. Each has its own sequence, so that a change to one leaves the others as they were.
type Stream uint64

// The streams.
const (
	Folds Stream = iota
	HeldOutRows
	Anchor
	Clusters
	RaceRows
	Halves
	Finishing
	Verdict
	Cells
	Components
	Unbalanced
	Labels
	Replicates
)

// The indices of the Clusters stream. The first two are for the search on each side.
const (
	ClusterRows = 2 + iota
	AlignmentRows
)

// The indices of the Components stream.
const (
	ComponentRows = iota
	ComponentFolds
)

// The indices of the Finishing stream.
const (
	CalibrationRows = iota
	CorrelationRows
	InvertedRows
)

// The indices of the Verdict stream.
const (
	MovedRows = iota
	MatchTest
	Distances
	ContrastRows
	EffectTest
)

// Rand returns the stream's generator for a seed. index tells repeated uses apart.
func (s Stream) Rand(seed uint64, index int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(s)<<32|uint64(index)))
}

package icnn

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Fit]. The zero value works.
type Settings struct {
	Recipe Recipe
	// Width is the size of the first softplus layer (default 32 to 96, by the size of the data); later layers have half.
	// Depth is their number (default 2, or 3 on many rows).
	Width, Depth int
	// Networks is the number that are trained and averaged (default 2). Each holds out a different eighth of the rows.
	Networks int
	// Steps is the most steps to take (default by the number of rows), and Rate the learning rate (default by recipe).
	// A run at the default rate that diverges is repeated at a lower one.
	Steps int
	Rate  float64
	// Thorough allows more steps, where there are the rows for them.
	Thorough bool
	// Until, unless zero, is when to end. Training may go on for longer than usual to use that time, or be hurried to keep to it.
	Until time.Time
	Seed  uint64
}

const (
	defaultWidth, defaultDepth, defaultNetworks = 64, 2, 2

	innerParts = 8
	// Rows that a run could not visit a few times each would add memory, and little else.
	mostTrainingRows, leastVisits = 1_000_000, 4
)

// The random streams of a seed.
const (
	splitStream    = 3
	thinningStream = 4
	minMaxStream   = 3
	// Each network of each recipe has a stream of its own.
	firstNetworkStream, streamsPerRecipe = 10, 1000
	finishingStream                      = 5000
)

// Fit trains networks on the semi-dual, starting near the given Gaussian map, and stops when their J on rows held out
// from these samples no longer falls. The samples should be about centred and of unit scale.
func Fit(ctx context.Context, pair sample.Pair, gaussian *potential.Quadratic, split family.Splitter, s Settings) (*Potential, error) {
	plan := scheduleFor(s, min(pair.Source.Rows, pair.Target.Rows), pair.Source.Cols)
	const retries, slower = 2, 0.25
	for retry := 0; ; retry++ {
		c, learners, err := plan.setUp(pair, gaussian, split)
		if err != nil {
			return nil, err
		}
		plan.start = time.Now()
		best, unfinished, err := trainUntilOverfit(ctx, learners, plan)
		if errors.Is(err, ErrDiverged) && s.Rate == 0 && retry < retries {
			plan.Rate *= slower
			continue
		}
		if err != nil {
			return nil, err
		}
		p := newPotential(c, curvatureFloor, best)
		p.unfinished = unfinished
		return p, nil
	}
}

// setUp returns the networks as they start, each with its own rows in the chart's coordinates.
func (s schedule) setUp(pair sample.Pair, gaussian *potential.Quadratic, split family.Splitter) (chart, []*learner, error) {
	mostRows := min(mostTrainingRows, max(manyRows, s.Steps*s.batchRows/leastVisits))
	pair = pair.Thin(mostRows, rand.New(rand.NewPCG(s.Seed, thinningStream)))
	c, err := balancedChart(gaussian, pair.Target)
	if err != nil {
		return c, nil, err
	}
	pair.Source.Matrix, pair.Target.Matrix = c.sources(pair.Source.Matrix), c.targets(pair.Target.Matrix)
	partition, err := split(pair, innerParts, rand.New(rand.NewPCG(s.Seed, splitStream)))
	if err != nil {
		return c, nil, errors.New("there are too few rows to hold some out for stopping")
	}
	learners := make([]*learner, s.Networks)
	for k := range learners { // in turn, since each makes passing copies of the rows
		stream := streamsPerRecipe*int(s.Recipe) + firstNetworkStream + k
		rng := rand.New(rand.NewPCG(s.Seed, uint64(stream)))
		train, stop := partition.HoldOut(k % partition.Parts())
		stop = stop.Thin(s.stopRows, rng)
		r := recipes[s.Recipe]
		learners[k] = r.newLearner(r.start(train.Target, s.Width, s.Depth, rng), train, rng)
		learners[k].stop = newSplit(stop)
	}
	return c, learners, nil
}

// trainUntilOverfit stops the networks together, since the mean of their held-out scores is far steadier than any one.
// They are unfinished if the steps ran out first.
func trainUntilOverfit(ctx context.Context, learners []*learner, s schedule) (best []*network[float32], unfinished bool, err error) {
	const (
		fewestSteps, scoringShare = 10, 5 // the networks are scored after a fifth more steps, and at least fewestSteps
		mostRisePerAxis           = 100   // a run that never improved has diverged once J is this far over its start
	)
	var (
		scores       = make([]float64, len(learners))
		first        float64 // J before any step
		least        = math.Inf(1)
		done, bestAt int // in steps
	)
	worthContinuing := func() bool { return s.progress(done) < 1 && done < bestAt+bestAt/2+s.patience }
	for best == nil || worthContinuing() {
		steps := min(max(fewestSteps, done/scoringShare), s.Steps-done)
		if done == 0 && best == nil {
			steps = 0 // the first round scores the networks as they start
		}
		parallel.For(len(learners), func(k int) { scores[k] = learners[k].advance(ctx, steps, s) })
		j := floats.Sum(scores) / float64(len(scores))
		done += steps
		if done == 0 {
			first = j
		}
		switch {
		case ctx.Err() != nil:
			return nil, false, ctx.Err()
		case !finite(j), bestAt == 0 && j > first+mostRisePerAxis*float64(learners[0].net.dim):
			return nil, false, ErrDiverged
		case j < least:
			least, bestAt = j, done
			best = nil
			for _, m := range learners {
				best = append(best, convert[float32](m.average))
			}
		}
	}
	return best, s.progress(done) == 1, nil
}

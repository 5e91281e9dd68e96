package icnn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Fit]. The zero value works.
type Settings struct {
	Recipe Recipe
	// Width is the size of the first softplus layer (default 64); later layers have half. Depth is their number (default 2).
	Width, Depth int
	// Networks is the number that are trained and averaged (default 2). Each holds out a different eighth of the rows.
	Networks int
	// Steps is the most steps to take (default 1500 to 5000, by the number of rows), and Rate the learning rate (default by recipe).
	Steps int
	Rate  float64
	Seed  uint64
}

const (
	defaultWidth, defaultDepth, defaultNetworks = 64, 2, 2

	innerParts   = 8
	mostStopRows = 2000
	// Each network draws its own rows. With more, a preimage would be visited too seldom to be tracked.
	mostTrainingRows = 100_000
)

// Fit trains networks on the semi-dual, starting near the given Gaussian map, and stops when their J on rows held out
// from these samples no longer falls. The samples should be about centred and of unit scale.
func Fit(ctx context.Context, pair sample.Pair, gaussian *potential.Quadratic, split family.Splitter, s Settings) (*Potential, error) {
	r := recipes[s.Recipe]
	s.Width, s.Depth, s.Networks = cmp.Or(s.Width, defaultWidth), cmp.Or(s.Depth, defaultDepth), cmp.Or(s.Networks, defaultNetworks)
	s.Steps, s.Rate = cmp.Or(s.Steps, min(max(1500, min(pair.Source.Rows, pair.Target.Rows)/2), 5000)), cmp.Or(s.Rate, r.rate)
	draw := rand.New(rand.NewPCG(s.Seed, 4))
	pair = pair.Thin(3*mostTrainingRows, draw)
	c, err := balancedChart(gaussian, pair.Target)
	if err != nil {
		return nil, err
	}
	pair.Source.Matrix, pair.Target.Matrix = c.sources(pair.Source.Matrix), c.targets(pair.Target.Matrix)
	partition, err := split(pair, innerParts, rand.New(rand.NewPCG(s.Seed, 3)))
	if err != nil {
		return nil, errors.New("there are too few rows to hold some out for stopping")
	}
	learners := make([]*learner, s.Networks)
	parallel.For(len(learners), func(k int) {
		rng := rand.New(rand.NewPCG(s.Seed, uint64(1000*int(s.Recipe)+10+k)))
		train, stop := partition.HoldOut(k % partition.Parts())
		learners[k] = r.newLearner(train.Thin(mostTrainingRows, rng), stop.Thin(mostStopRows, rng), s, rng)
	})
	best, err := trainUntilOverfit(ctx, learners, s)
	if err != nil {
		return nil, err
	}
	return newPotential(c, curvatureFloor, best), nil
}

// trainUntilOverfit stops the networks together, since the mean of their held-out scores is far steadier than any one.
func trainUntilOverfit(ctx context.Context, learners []*learner, s Settings) (best []*network[float32], err error) {
	scores, least, first, bestAt := make([]float64, len(learners)), math.Inf(1), 0.0, 0
	for done := 0; done < s.Steps && done < 2*bestAt+100; {
		steps := min(max(10, done/5), s.Steps-done)
		if done == 0 && best == nil {
			steps = 0
		}
		parallel.For(len(learners), func(k int) { scores[k] = learners[k].advance(ctx, steps, s.Rate) })
		j := floats.Sum(scores) / float64(len(scores))
		if done += steps; done == 0 {
			first = j
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case math.IsNaN(j-j) || bestAt == 0 && j > first+100*float64(learners[0].net.dim):
			return nil, ErrDiverged
		case j < least:
			least, bestAt, best = j, done, nil
			for _, m := range learners {
				best = append(best, convert[float32](m.average))
			}
		}
	}
	return best, nil
}

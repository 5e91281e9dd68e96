package semidual

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// The weights of the Gaussian potential in a blend.
const (
	// MostShare is the most that the default regulariser gives it. A held-out target outside an entropic map's range costs
	// its squared distance over twice the share, so with a lower limit long tails and high dimension hand the win to the
	// Gaussian map; with a higher one, the blend says too little about the candidate.
	MostShare = 1.0 / 3
	// LightShare makes a potential easy to invert, and changes its map little.
	LightShare = 0.1
	// LeastShare is the least that keeps the conjugates finite and certified.
	LeastShare = 0.01
)

// Blend returns (1−share)·f + share·g.
func Blend(f, g potential.Potential, share float64) potential.Potential {
	return potential.Mix(potential.Term{Weight: 1 - share, Potential: f}, potential.Term{Weight: share, Potential: g})
}

// scoreBestBlend looks for the Gaussian share at which J is least. At one fixed share, a potential that needs no help
// would lose to a sharper one that offsets the Gaussian part, and to any stack of itself.
func (c *Criterion) scoreBestBlend(ctx context.Context, f potential.Potential, start sample.Matrix) (Score, error) {
	const mostSteps = 3
	line := blendLine{Criterion: *c, f: f}
	if potential.BendsAlongAxes(f) { // with an isotropic regulariser, its conjugate stays exact
		line.Gaussian = &potential.Quadratic{A: potential.ScalarForm(1), From: c.Gaussian.From, To: c.Gaussian.To}
	}
	var err error
	line.own, err = c.SourceSide(ctx, f)
	if err != nil {
		return Score{}, err
	}
	line.gaussian, err = c.SourceSide(ctx, line.Gaussian)
	if err != nil {
		return Score{}, err
	}
	top, err := line.at(ctx, MostShare, start)
	if err != nil || top.slope.Value < 0 {
		return top.Score, err
	}

	// J is convex in the share. It is least under high, where it rises, and over low, where it falls.
	best, high, last := top, top, top
	var low *blendPoint
	for step := 0; step < mostSteps && !last.isLevel() && high.share > LeastShare; step++ {
		last, err = line.at(ctx, nextShare(low, high), last.Preimages)
		if ctx.Err() != nil {
			return Score{}, ctx.Err()
		}
		if err != nil || !last.Finished {
			break // the best so far stands
		}
		if last.slope.Value > 0 {
			high = last
		} else {
			low = new(last)
		}
		if last.Upper() < best.Upper() {
			best = last
		}
	}
	best.Preimages = top.Preimages // the next candidate starts from the top share too
	return best.Score, nil         //nolint:nilerr // a failure at a lower share only ends the search
}

// nextShare takes Newton's step down from high until the least J is bracketed, and then goes to the bracket's geometric middle.
func nextShare(low *blendPoint, high blendPoint) float64 {
	// J rises steeply once targets fall outside the range, which the curvature at a higher share does not foretell.
	const longestStep = 6
	if low != nil {
		return math.Sqrt(low.share * high.share)
	}
	return max(high.share-high.slope.Value/high.curvature, high.share/longestStep, LeastShare)
}

// blendLine is J along the blends h = (1−share)·f + share·g.
type blendLine struct {
	Criterion
	f             potential.Potential
	own, gaussian SourceSide
}

// blendPoint is a blend's score, with its derivatives in the share. The second takes h to curve as g does.
type blendPoint struct {
	Score
	share, curvature float64
	slope            sample.Estimate
}

// isLevel reports that the slope is well within its noise, so that a further search would gain next to nothing.
func (p blendPoint) isLevel() bool { return !(2*math.Abs(p.slope.Value) > p.slope.Stderr) }

func (l *blendLine) at(ctx context.Context, share float64, start sample.Matrix) (blendPoint, error) {
	p := blendPoint{share: share}
	solver := l.solver(l.Gaussian.A, share)
	conjugates, err := solver.Conjugate(ctx, Blend(l.f, l.Gaussian, share), l.Target.Matrix, start)
	if err != nil {
		return p, err
	}
	// The slope is E(g − f)(x) − E(g − f)(z). At a preimage z, h(z) = z·y − h*(y) and ∇h(z) = y, so f need not be evaluated.
	terms, misses, err := potential.Evaluate(ctx, l.Gaussian, conjugates.Point)
	if err != nil {
		return p, err
	}
	for j, gaussian := range terms {
		blended := floats.Dot(conjugates.Point.Row(j), l.Target.Row(j)) - conjugates.Value[j]
		terms[j] = (blended - gaussian) / (1 - share)
	}
	p.slope = l.Mean(minus(l.gaussian.Values, l.own.Values), terms)
	floats.Sub(misses.Data, l.Target.Data)
	p.curvature = l.Gaussian.A.Inverse().MeanSquare(l.Target.At(misses)) / ((1 - share) * (1 - share))
	p.Score, err = l.total(l.own.blend(l.gaussian, share), conjugates)
	return p, err
}

func (s SourceSide) blend(other SourceSide, share float64) SourceSide {
	mix := func(a, b []float64) []float64 {
		mixed := floats.ScaleTo(make([]float64, len(a)), 1-share, a)
		floats.AddScaled(mixed, share, b)
		return mixed
	}
	return SourceSide{
		Values:   mix(s.Values, other.Values),
		Anchored: mix(s.Anchored, other.Anchored),
		Level:    (1-share)*s.Level + share*other.Level,
	}
}

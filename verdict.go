package brenier

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/gaussian"
	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/internal/twosample"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// Verdict says how good the winner is, where the scores only say which is best. It is measured on held-out rows.
type Verdict struct {
	// GainOverGaussian and GainOverIsotropic are those maps' scores less the winner's.
	GainOverGaussian  Estimate `json:"gain_over_gaussian"`
	GainOverIsotropic Estimate `json:"gain_over_isotropic"`
	// W2Squared estimates the squared Wasserstein distance between the two distributions, from below.
	W2Squared Estimate `json:"w2_squared"`
	// Distance is the maximum mean discrepancy between the transported source and the target.
	// Samples of this size from one distribution exceed NoiseFloor one time in twenty.
	Distance   float64 `json:"distance"`
	NoiseFloor float64 `json:"noise_floor"`
	// Bound is present if [Options.Curvature] was given.
	Bound *Bound `json:"bound,omitempty"`
}

// Estimate is a value with its standard error.
type Estimate struct {
	Value  float64 `json:"value"`
	Stderr float64 `json:"stderr"`
}

// Curvature states that every candidate, as scored, is Least-strongly convex and Greatest-smooth, in the data's units.
type Curvature struct{ Least, Greatest float64 }

// Bound is the finite-sample guarantee of Vacher and Vialard: with probability Confidence,
// the winner's mean squared error is at most Factor times the best candidate's, plus Additive.
type Bound struct {
	Confidence float64 `json:"confidence"`
	Factor     float64 `json:"factor"`
	Additive   float64 `json:"additive"`
}

func (j *job) verdict(ctx context.Context, round *contest.Round, winner *contest.Entry) (*Verdict, error) {
	v := &Verdict{W2Squared: j.w2Squared(round.Folds, winner)}
	if j.delta == 0 && !winner.IsStack() && winner.Fits[0] != potential.Potential(round.Folds[0].Train.Gaussian) {
		// Every convex function gives a lower bound, and the one that was scored is a third Gaussian.
		light := &contest.Entry{}
		for k, fold := range round.Folds {
			f := semidual.Blend(winner.Fits[k], fold.Train.Gaussian, semidual.LightShare)
			score, err := fold.Test.ScoreAsIs(ctx, f, semidual.LightShare, winner.Scores[k].Preimages)
			if err != nil {
				return nil, err
			}
			light.Scores = append(light.Scores, score)
		}
		value, slack := light.J()
		if scored, _ := winner.J(); value+slack < scored {
			v.W2Squared = j.w2Squared(round.Folds, light)
		}
	}
	for _, gain := range []*Estimate{&v.GainOverGaussian, &v.GainOverIsotropic} {
		baseline := &contest.Entry{}
		for _, fold := range round.Folds {
			f := fold.Train.Gaussian
			if gain == &v.GainOverIsotropic {
				f = gaussian.Isotropic(fold.Train.Source, fold.Train.Target)
			}
			score, err := fold.Test.Score(ctx, f, Matrix{})
			if err != nil {
				return nil, err
			}
			baseline.Scores = append(baseline.Scores, score)
		}
		gap, stderr := contest.Gap(round.Folds, baseline, winner)
		*gain = Estimate{j.unit() * gap, j.unit() * stderr}
	}
	const mostRows = 500
	rng, test := rand.New(rand.NewPCG(j.seed, 5)), round.Folds[0].Test
	moved := test.Source.Thin(mostRows, rng)
	var err error
	if _, moved.Matrix, err = potential.Evaluate(ctx, potential.Fast(winner.Fits[0]), moved.Matrix); err != nil {
		return nil, err
	}
	v.Distance, v.NoiseFloor = twosample.Distance(moved, test.Target, rng)
	if c := j.options.Curvature; c != nil {
		v.Bound = j.bound(round, *c)
	}
	return v, nil
}

// w2Squared is E|x|² + E|y|² − 2J, taken about the source's centre so that a far origin costs no digits.
func (j *job) w2Squared(folds []contest.Fold, winner *contest.Entry) Estimate {
	sx, sy := j.frame.Source.Unit, j.frame.Target.Unit
	shift := j.frame.Into(&j.frame.Target, &j.frame.Source).Shift
	floats.Scale(sx, shift)
	terms := func(s sample.Set, unit, sign float64, potential []float64) []float64 {
		out := make([]float64, s.Rows)
		for i := range out {
			out[i] = unit*unit*floats.Dot(s.Row(i), s.Row(i)) + 2*sign*unit*floats.Dot(shift, s.Row(i)) - 2*sx*sy*potential[i]
		}
		return out
	}
	var total, variance float64
	for k, fold := range folds {
		c := fold.Test
		s := semidual.Score{SourceTerms: terms(c.Source, sx, -1, winner.Scores[k].SourceTerms), TargetTerms: terms(c.Target, sy, 1, winner.Scores[k].TargetTerms)}
		total += floats.Dot(c.Source.Weights, s.SourceTerms) + floats.Dot(c.Target.Weights, s.TargetTerms)
		variance += c.Variance(s, semidual.Score{})
	}
	return Estimate{floats.Dot(shift, shift) + total/float64(len(folds)), math.Sqrt(variance) / float64(len(folds))}
}

// bound takes the oscillation of f and f* over the main fold's held-out rows, and over every candidate, since the best is not known.
func (j *job) bound(round *contest.Round, c Curvature) *Bound {
	const risk = 0.05
	oscillation := 0.0
	for _, e := range round.Entries {
		if e.Status == OK {
			for _, terms := range [][]float64{e.Scores[0].SourceTerms, e.Scores[0].TargetTerms} {
				oscillation = max(oscillation, j.unit()*(slices.Max(terms)-slices.Min(terms)))
			}
		}
	}
	test := round.Folds[0].Test
	n := min(test.Source.EffectiveSize(), test.Target.EffectiveSize())
	return &Bound{1 - risk, c.Greatest / c.Least, 8 * c.Greatest * oscillation * math.Sqrt(math.Log(4/risk)/(2*n))}
}

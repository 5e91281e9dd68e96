package brenier

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/contest"
	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/internal/prepare"
	"brenier.example/brenier/sample"
)

// job is a validated call of [Fit], with its samples in working coordinates.
type job struct {
	arena
	options   Options
	started   time.Time
	columns   []string
	summaries []SampleSummary
	// clouds are the source, the target, and then the test samples if there are any.
	clouds []prepare.Cloud
}

const (
	fewestDraws = 8
	// Under this many rows one split is too noisy, and cross-validation is cheap.
	crossValidateUpTo = 6000
	// More held-out rows than this sharpen no ranking enough to pay for their conjugates.
	mostHeldOut  = 12_000
	defaultParts = 4
)

func newJob(source, target Sample, options Options, started time.Time) (*job, error) {
	j := &job{options: options, started: started, arena: arena{delta: options.Delta, tolerance: options.Tolerance, seed: options.Seed}}
	dim, samples := 0, []Sample(nil)
	for i, s := range []*Sample{&source, &target, options.TestSource, options.TestTarget} {
		if s == nil {
			continue
		}
		checked, err := s.check([]string{"the source", "the target", "the test source", "the test target"}[i], dim, j.columns)
		if err != nil {
			return nil, err
		}
		if dim = checked.Points.Cols; j.columns == nil {
			j.columns = checked.Columns
		}
		samples = append(samples, checked)
	}
	j.clouds, j.summaries = cleanAll(samples, options.KeepOutliers)
	if err := cmp.Or(options.check(dim), j.checkSize(0), j.checkSize(1)); err != nil {
		return nil, err
	}
	var err error
	if j.frame, err = prepare.NewFrame(j.clouds[0].Set, j.clouds[1].Set, options.Standardize, options.PCA); err != nil {
		return nil, err
	}
	if min(j.frame.Source.Unit, j.frame.Target.Unit) < 1/MaxMagnitude {
		return nil, fmt.Errorf("the points differ by less than %v; rescale them", 1/MaxMagnitude)
	}
	for i := 0; i < len(j.clouds); i += 2 {
		j.enter(&j.clouds[i], &j.clouds[i+1])
	}
	return j, nil
}

func (j *job) hasTestSamples() bool { return len(j.clouds) > 2 }

func (j *job) checkSize(side int) error {
	c, name := j.clouds[side], j.summaries[side].Name
	varies := false
	for i := 1; i < c.Rows && !varies; i++ {
		varies = !slices.Equal(c.Row(i), c.Row(0))
	}
	if !varies {
		return fmt.Errorf("%s has only one distinct point; a transport map needs samples that vary", name)
	}
	if draws := floats.Sum(c.Draws); draws < fewestDraws && !j.hasTestSamples() {
		return fmt.Errorf("%s has %d distinct rows, too few to hold any out; give at least %d, or test samples", name, c.Rows, fewestDraws)
	}
	return nil
}

// folds returns the training problems and their criteria.
func (j *job) folds() ([]contest.Fold, error) {
	if j.hasTestSamples() {
		fold, err := j.fold("", j.clouds[0].Set, j.clouds[1].Set, j.clouds[2].Set, j.clouds[3].Set)
		return []contest.Fold{fold}, err
	}
	source, target := j.clouds[0], j.clouds[1]
	count := j.options.Folds
	if count == 0 {
		count = 1
		if max(source.Rows, target.Rows) <= crossValidateUpTo {
			count = defaultParts
		}
	}
	parts := count
	if count == 1 {
		parts = defaultParts
	}
	x, y, err := prepare.Split(source, target, parts, rand.New(rand.NewPCG(j.seed, 0)))
	if err != nil {
		return nil, err
	}
	folds := make([]contest.Fold, min(count, x.Parts()))
	errs := make([]error, len(folds))
	parallel.For(len(folds), func(k int) {
		trainX, testX := x.HoldOut(k)
		trainY, testY := y.HoldOut(k)
		rng, name := rand.New(rand.NewPCG(j.seed, uint64(100+k))), ""
		if k > 0 {
			name = fmt.Sprint("fold", k+1)
		}
		folds[k], errs[k] = j.fold(name, trainX, trainY, testX.Thin(mostHeldOut, rng), testY.Thin(mostHeldOut, rng))
	})
	return folds, errors.Join(errs...)
}

func (j *job) fold(name string, trainX, trainY, testX, testY sample.Set) (contest.Fold, error) {
	data, err := j.training(trainX, trainY)
	return contest.Fold{Name: name, Train: data, Test: j.criterion(testX, testY, data.Gaussian)}, err
}

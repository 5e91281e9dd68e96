package selection

import (
	"context"
	"math"
	"slices"

	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// finisher holds what held-out rows say a blend needs. It can then finish that blend as fitted on any rows.
type finisher struct {
	*job
	// stacked is false for a winner that no stack led to. It gets only the walls that the user declared.
	stacked           bool
	forward, backward finish.Survey
	recorrelate       bool
	misses            finish.Misses
	doubt             float64
	optimism          finish.Optimism
}

// Finishing applies the map to its training rows. These limit their number, and their values in wide data.
const (
	mostFinishingRows, mostFinishingValues = 100_000, 1 << 23
	mostInvertedRows                       = 2000 // an inverse costs far more
)

func (j *job) forFinishing(rows sample.Pair) sample.Pair {
	most := max(mostInvertedRows, min(mostFinishingRows, mostFinishingValues/j.problem.Raw.Source.Cols))
	return rows.Thin(most, policy.Finishing.Rand(j.Split.Seed, policy.CalibrationRows))
}

func (j *job) newFinisher(ctx context.Context, winner choice, folds *split.Folds) (*finisher, error) {
	f := &finisher{job: j, stacked: winner.stacked}
	raw := j.problem.Raw
	// The user's values, with the balanced weights.
	raw.Source = j.problem.Source.At(raw.Source.Matrix)
	raw.Target = j.problem.Target.At(raw.Target.Matrix)
	f.forward, f.backward = finish.Blank(raw.Source.Cols), finish.Blank(raw.Source.Cols)
	if f.stacked {
		j.Progress("finishing", 0, 1)
		f.forward, f.backward = finish.NewSurveys(raw)
	}
	f.forward.Declare(j.walls)
	f.backward.DeclareWhereKept(j.walls, raw.Source.Matrix)
	if !f.stacked {
		return f, nil
	}
	return f, f.study(ctx, winner.blend, folds)
}

// study finds what the blend's held-out images lack.
func (f *finisher) study(ctx context.Context, blend stack.Blend, folds *split.Folds) error {
	// images returns each kept fold's images of some of the rows, and the targets that go with them.
	images := func(rowsOf func(k int) sample.Pair) (sample.Pair, error) {
		var moved, targets []sample.Set
		var shares []float64
		for k := range folds.Kept {
			rows := rowsOf(k)
			points, err := (&transport.Map{Frame: f.problem.Frame, Potential: blend.OnFold(k)}).Images(ctx, rows.Source.Matrix)
			if err != nil {
				return rows, err
			}
			moved, targets = append(moved, rows.Source.At(points)), append(targets, rows.Target)
			shares = append(shares, folds.Share(k))
		}
		return sample.Pair{Source: sample.Join(moved, shares), Target: sample.Join(targets, shares)}, nil
	}
	heldOutOf := func(k int) sample.Pair { return f.problem.HeldOutInUsersUnits(folds.Kept[k].Test.Pair) }
	heldOut, err := images(heldOutOf)
	if err != nil {
		return err
	}
	trial := finish.Trial{CrossValidated: len(folds.Kept) > 1, Affine: blend.Affine(), FollowRows: blend.FollowsRows()}
	f.misses = f.forward.Misses(heldOut.Source, heldOut.Target, trial)
	f.doubt = f.forward.Doubt(trial)
	if trial.CrossValidated && trial.FollowRows && f.misses.Any() && !mostlyAtoms(f.problem.Source) {
		// Each fold's held-out rows are among the next fold's training rows.
		trainedOn, err := images(func(k int) sample.Pair { return heldOutOf((k + 1) % len(folds.Kept)) })
		if err != nil {
			return err
		}
		f.optimism = finish.MeasureOptimism(trainedOn.Source, heldOut.Source)
	}
	if frame := f.problem.Frame; frame.Basis.Rows == 0 {
		const mostRows = 4000
		heldOut = heldOut.Thin(mostRows, policy.Finishing.Rand(f.Split.Seed, policy.CorrelationRows))
		inFrame := func(s sample.Set) sample.Set { return s.At(frame.Enter(&frame.Target, s.Matrix)) }
		f.recorrelate = finish.FaintColumnsMiss(inFrame(heldOut.Source), inFrame(heldOut.Target))
	}
	return nil
}

// mostlyAtoms reports whether new rows will mostly repeat the training rows, and so have the very same images.
func mostlyAtoms(s sample.Set) bool {
	mass := 0.0
	for i, weight := range s.Weights {
		if s.DrawsAt(i) > 1 {
			mass += weight
		}
	}
	return mass > 0.5
}

// withoutDraws returns a finisher for maps that are never drawn from, and so need no curves for their ties.
func (f finisher) withoutDraws() *finisher {
	f.forward.Tied = make([]bool, len(f.forward.Tied))
	return &f
}

// finishForward returns a map that was fitted on the given rows, finished in the forward direction.
func (f *finisher) finishForward(ctx context.Context, fitted transport.Map, rows sample.Pair) (*transport.Map, error) {
	m := &fitted
	if !f.stacked {
		if f.walls != nil {
			m.Forward, m.Backward = &f.forward.Rules, &f.backward.Rules
		}
		return m, nil
	}
	m.Onto = true
	rows = f.forFinishing(rows)
	var err error
	if m.Potential, err = finish.Continue(ctx, m.Potential, m.Gaussian, rows); err != nil {
		return nil, err
	}
	m.PartsTies = m.Dim() > 1 && (f.forward.Atoms().Any() || f.backward.Atoms().Any())
	if f.recorrelate {
		_, images, err := potential.Evaluate(ctx, potential.Fast(m.Potential), rows.Source.Matrix)
		if err != nil {
			return nil, err
		}
		if m.Recorrelation, err = finish.Recorrelate(rows.Source.At(images), rows.Target); err != nil {
			return nil, err
		}
	}
	m.Forward, m.Backward = &f.forward.Rules, &f.backward.Rules
	m.Calibrated = true
	if f.misses.Any() || slices.Contains(f.forward.Tied, true) {
		raw := f.problem.InUsersUnits(rows)
		images, err := m.Images(ctx, raw.Source.Matrix)
		if err != nil {
			return nil, err
		}
		f.optimism.Remove(images)
		m.Forward = f.forward.Calibrate(raw.Source, images, raw.Target, f.misses, f.doubt)
	}
	return m, nil
}

// finishBackward fits the inverse's curves. The forward curves already serve it, so it needs its own only for atoms, ties and walls.
func (f *finisher) finishBackward(ctx context.Context, m *transport.Map) error {
	const rowsToLook = 400
	misses := f.backward.Atoms()
	certain := misses.Any() || slices.Contains(f.backward.Tied, true)
	if !certain && !f.backward.Walled() {
		return nil
	}
	raw := f.problem.InUsersUnits(f.forFinishing(f.problem.Pair))
	// invert returns some of the targets and their preimages, and adds the columns in which those cross a wall to the misses.
	invert := func(rows int) (targets sample.Set, preimages sample.Matrix, usable bool, err error) {
		targets = raw.Target.Thin(rows, policy.Finishing.Rand(f.Split.Seed, policy.InvertedRows))
		preimages, _, err = m.Preimages(ctx, targets.Matrix)
		usable = err == nil && sample.FirstBeyond(preimages.Data, math.MaxFloat64) < 0
		if usable {
			misses = f.backward.Crossings(misses, targets.At(preimages))
		}
		return targets, preimages, usable, err
	}
	if !certain { // a few rows tell whether the costly inverse of many is needed
		_, _, usable, err := invert(rowsToLook)
		if !usable || !misses.Any() {
			return err
		}
	}
	targets, preimages, usable, err := invert(mostInvertedRows)
	if usable {
		m.Backward = f.backward.Calibrate(targets, preimages, raw.Source, misses, f.backward.Doubt(finish.Trial{Affine: true}))
	}
	return err
}

// saved returns the map that was fitted on all rows, finished in both directions.
func (f *finisher) saved(ctx context.Context, fitted *transport.Map) (*transport.Map, error) {
	m, err := f.finishForward(ctx, *fitted, f.problem.Pair)
	if err != nil || !f.stacked {
		return m, err
	}
	defer f.Progress("finishing", 1, 1)
	return m, f.finishBackward(ctx, m)
}

package stack

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// simplex is the members that a blend may have, in their order. The floor, a baseline, always keeps a little weight,
// which makes the blend strongly convex.
type simplex struct {
	members []int
	floor   int
}

// lead returns the best flexible member, or −1.
func (s simplex) lead() int {
	if at := slices.IndexFunc(s.members, func(k int) bool { return k >= firstFlexible }); at >= 0 {
		return s.members[at]
	}
	return -1
}

// crossFit finds the weights that minimise J, for as long as search lasts. Weights flatter the rows that they were fitted on,
// so each half of the held-out rows is scored with weights from the other half.
func (m *mixer) crossFit(ctx, search context.Context, over simplex) (t trial, err error) {
	const ample = 4000 // on this many rows, the mean of the halves' weights is as good as those of the whole
	start := make([]float64, len(m.members))
	start[over.floor], start[over.lead()] = semidual.LightShare, 1-semidual.LightShare
	t.byHalf = make([][]float64, 2)
	errs := make([]error, 2)
	parallel.For(2, func(half int) { t.byHalf[1-half], errs[half] = m.objective(over, half).minimise(search, start) })
	if err := errors.Join(errs...); err != nil {
		return t, err
	}
	mean := floats.AddTo(start, t.byHalf[0], t.byHalf[1])
	floats.Scale(0.5, mean)
	if m.folds.Start(len(m.folds.Kept))[1] >= ample {
		t.weights = prune(mean)
		return m.scored(ctx, t)
	}
	t.weights, err = m.objective(over, 0, 1).minimise(search, mean)
	if err != nil {
		return t, err
	}
	return m.scored(ctx, t)
}

// keptRows returns the held-out rows of the kept folds.
func (m *mixer) keptRows() sample.Pair {
	first := func(s sample.Set, count int) sample.Set {
		rows := make([]int, count)
		for i := range rows {
			rows[i] = i
		}
		return s.Subset(rows)
	}
	end := m.folds.Start(len(m.folds.Kept))
	return sample.Pair{Source: first(m.folds.HeldOut.Source, end[0]), Target: first(m.folds.HeldOut.Target, end[1])}
}

// sourceSides evaluates every member on each kept fold's held-out sources.
func (m *mixer) sourceSides(ctx context.Context) ([][]semidual.SourceSide, error) {
	sides := make([][]semidual.SourceSide, len(m.folds.Kept))
	for k, fold := range m.folds.Kept {
		for _, member := range m.members {
			side, err := fold.Test.SourceSide(ctx, member.Fits[k])
			if err != nil {
				return nil, err
			}
			sides[k] = append(sides[k], side)
		}
	}
	return sides, nil
}

// objective returns J on the given halves as a function of the weights.
func (m *mixer) objective(over simplex, halves ...int) *objective {
	end := m.folds.Start(len(m.folds.Kept))
	var mass [2]float64
	for _, half := range halves {
		for side, share := range m.halves.Mass(half) {
			mass[side] += share * floats.Sum(m.folds.HeldOut.Sides()[side].Weights[:end[side]])
		}
	}
	o := &objective{mixer: m, over: over, linear: make([]float64, len(m.members))}
	for k, fold := range m.folds.Kept {
		for _, half := range halves {
			rows, weights := m.rowsOf(k, half)
			for side, all := range m.folds.HeldOut.Sides() {
				floats.Mul(weights[side], sample.Pick(all.Weights[m.folds.Start(k)[side]:], rows[side]))
				floats.Scale(1/mass[side], weights[side])
			}
			// The anchor's level leaves the sources' terms and joins the targets'.
			imbalance := floats.Sum(weights[1]) - floats.Sum(weights[0])
			for member, side := range m.sources[k] {
				o.linear[member] += floats.Dot(weights[0], sample.Pick(side.Values, rows[0])) + imbalance*side.Level
			}
			targets := sample.Set{Matrix: fold.Test.Target.Take(rows[1]), Weights: weights[1]}
			o.batches = append(o.batches, &batch{fold: k, targets: targets})
		}
	}
	return o
}

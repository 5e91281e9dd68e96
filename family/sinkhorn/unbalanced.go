package sinkhorn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/softmax"
	"brenier.example/brenier/sample"
)

// UnbalancedSettings control [FitUnbalanced].
type UnbalancedSettings struct {
	// Eps is as in [Settings]. Rho weighs the Kullback–Leibler divergence of each marginal from its sample. Both must be positive.
	Eps, Rho float64
	// Tolerance is the L1 change of the target marginal, over its mass, at which to stop. Zero means [DefaultTolerance].
	Tolerance float64
}

// UnbalancedPlan is a coupling whose marginals may differ from the samples' weights.
type UnbalancedPlan struct {
	// SourceMass and TargetMass are its marginals.
	SourceMass, TargetMass []float64
	// Source i sends its mass to target j in proportion to exp(xᵢ·yⱼ/ε + Bias[j]).
	Bias      []float64
	Converged bool
}

// FitUnbalanced minimises ⟨P, |x−y|²/2⟩ + ε·KL(P | a⊗b) + ρ·KL(P1 | a) + ρ·KL(Pᵀ1 | b),
// in memory linear in the samples' sizes. They should be about centred.
func FitUnbalanced(ctx context.Context, source, target sample.Set, s UnbalancedSettings) (UnbalancedPlan, error) {
	if !(s.Eps > 0 && s.Rho > 0) {
		return UnbalancedPlan{}, errors.New("eps and rho must be positive")
	}
	columns := softmax.SupportOrder(target.Matrix)
	if columns == nil {
		return solveUnbalanced(ctx, source, target, s)
	}
	// In low dimension, points that are in order let distant pairs be skipped.
	rows := softmax.SourceOrder(source.Matrix)
	plan, err := solveUnbalanced(ctx, source.Subset(rows), target.Subset(columns), s)
	restore := func(values []float64, order []int) []float64 {
		restored := make([]float64, len(values))
		for at, i := range order {
			restored[i] = values[at]
		}
		return restored
	}
	plan.SourceMass = restore(plan.SourceMass, rows)
	plan.TargetMass = restore(plan.TargetMass, columns)
	plan.Bias = restore(plan.Bias, columns)
	return plan, err
}

// solveUnbalanced takes each of Sinkhorn's steps to the power ρ/(ρ+ε) (Chizat, Peyré, Schmitzer and Vialard 2018).
func solveUnbalanced(ctx context.Context, source, target sample.Set, s UnbalancedSettings) (UnbalancedPlan, error) {
	const mostPasses, leastRatio = 2000, 1e-24
	tolerance := cmp.Or(s.Tolerance, DefaultTolerance)
	power := s.Rho / (s.Rho + s.Eps)
	coupling := relaxedCoupling(source, target, s, tolerance)

	// dual is the target's potential over ε.
	dual, neutral := make([]float64, target.Rows), make([]float64, target.Rows)
	for j, weight := range target.Weights {
		neutral[j] = math.Log(weight) - floats.Dot(target.Row(j), target.Row(j))/(2*s.Eps)
	}
	plan := UnbalancedPlan{TargetMass: make([]float64, target.Rows), Bias: make([]float64, target.Rows)}
	wanted := make([]float64, target.Rows) // the marginal that is optimal for the present dual
	step := make([]float64, target.Rows)
	mixer := new(anderson)
	for pass := 0; pass < mostPasses && ctx.Err() == nil; pass++ {
		floats.AddTo(plan.Bias, neutral, dual)
		coupling.Marginal(ctx, plan.Bias, plan.TargetMass, nil)
		for j, weight := range target.Weights {
			wanted[j] = weight * math.Exp(-dual[j]*s.Eps/s.Rho)
		}
		mass := floats.Sum(plan.TargetMass)
		if floats.Distance(plan.TargetMass, wanted, 1) <= tolerance*mass {
			plan.Converged = true
			break
		}
		// The total mass is what the steps are slowest to mend, and a constant added to the dual mends it at once.
		constant := math.Log(floats.Sum(wanted)/mass) / (1 - power + s.Eps/s.Rho)
		for j, weight := range target.Weights {
			ratio := max(plan.TargetMass[j]/weight, leastRatio*mass)
			step[j] = power*(dual[j]+power*constant-math.Log(ratio)) - dual[j]
		}
		mixer.advance(dual, step, wanted)
	}
	plan.SourceMass = coupling.RowMasses()
	return plan, ctx.Err()
}

// anderson speeds up a fixed-point iteration by mixing each update with the last:
// Anderson acceleration (Anderson 1965) with a memory of one.
type anderson struct{ lastStep, lastUpdate []float64 }

// advance moves x by about the given step. weights measure the steps' sizes.
func (a *anderson) advance(x, step, weights []float64) {
	const leastShare, mostShare = -2, 0.5 // of the last update
	floats.Add(x, step)
	update := slices.Clone(x)
	var overlap, square float64
	for j, last := range a.lastStep {
		change := step[j] - last
		overlap += weights[j] * step[j] * change
		square += weights[j] * change * change
	}
	if square > 0 {
		share := min(max(overlap/square, leastShare), mostShare)
		floats.ScaleTo(x, 1-share, update)
		floats.AddScaled(x, share, a.lastUpdate)
	}
	a.lastStep, a.lastUpdate = slices.Clone(step), update
}

// relaxed is a coupling at either precision.
type relaxed interface {
	Marginal(ctx context.Context, bias, mass, squares []float64) float64
	Relax(power float64, offsets []float64)
	RowMasses() []float64
}

// relaxedCoupling works in single precision if the rounding of the logits is well under the tolerance.
func relaxedCoupling(source, target sample.Set, s UnbalancedSettings, tolerance float64) relaxed {
	var coupling relaxed
	if logitSize(reachOf(source, target), s.Eps)*singleRounding < tolerance/2 {
		coupling = softmax.NewCoupling(source, softmax.NewSupport[float32](target.Matrix), 1/s.Eps, tolerance)
	} else {
		coupling = softmax.NewCoupling(source, softmax.NewSupport[float64](target.Matrix), 1/s.Eps, tolerance)
	}
	offsets := make([]float64, source.Rows)
	for i := range offsets {
		offsets[i] = floats.Dot(source.Row(i), source.Row(i)) / (2 * s.Eps)
	}
	coupling.Relax(s.Eps/(s.Rho+s.Eps), offsets)
	return coupling
}

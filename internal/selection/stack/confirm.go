package stack

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

// An affine map g, with matrix A, is a witness: 2(J(g) − J(f₀)) is exactly its mean squared error in the metric A⁻¹.
// Let a richer map f gain G = J(g) − J(f) on held-out rows, and lie at the squared distance D from g in that metric.
// If all that f adds to g is real, 2G = D. If f only tears, G = 0 however large D is.

// evidence is what held-out rows say of a richer map against a simpler, affine one.
type evidence struct {
	gain     sample.Estimate
	distance float64
}

// bestShare is where J is least on the line between two affine maps, along which it is nearly a parabola.
func (e evidence) bestShare() sample.Estimate {
	return sample.Estimate{Value: 0.5 + e.gain.Value/e.distance, Stderr: e.gain.Stderr / e.distance}
}

// confirmAffine climbs from the identity to the Gaussian map, keeping the confirmed share of each step.
func (m *mixer) confirmAffine(ctx context.Context, seed uint64) (trial, error) {
	current := m.alone(Shift)
	e, err := m.weigh(ctx, m.alone(Identity), current)
	if err != nil {
		return current, err
	}
	// A needless shift costs little, so it is kept whole on any sign of one.
	if !(e.bestShare().Value > policy.ShiftShare) && !m.shiftsWithinCells(seed) {
		current = m.alone(Identity)
	}
	for _, next := range []int{Isotropic, Shrunk, Gaussian} {
		if e, err = m.weigh(ctx, current, m.alone(next)); err != nil {
			return current, err
		}
		best := e.bestShare()
		share := rounded(best.Value * trust(best, policy.AffineEvidence))
		if current, err = m.between(ctx, current, m.alone(next), share); err != nil {
			return current, err
		}
	}
	return current, nil
}

// bestFlexible returns the best blend of all the members. If one structured family alone beats the affine map, the others are added
// to it only on evidence, since they carry noise from wide columns, long tails and tears into values that J cannot see.
func (m *mixer) bestFlexible(ctx context.Context, affine trial, s Settings) (trial, error) {
	var err error
	if m.halves, err = split.Inner(m.keptRows(), 2, policy.Halves.Rand(s.Seed, 0)); err != nil {
		return affine, nil // too few rows to cut in two cannot confirm anything more
	}
	if m.sources, err = m.sourceSides(ctx); err != nil {
		return affine, err
	}
	timed, cancel := s.Deadline.Limit(ctx)
	defer cancel()
	everyone := m.simplexOf(func(*race.Result) bool { return true }, Gaussian)
	rich, err := m.crossFit(ctx, timed, everyone)
	specialist := race.Best(m.members, structured)
	if err != nil || m.folds.HeldOut.Source.Cols == 1 || specialist == nil {
		return rich, err
	}
	// Its family's blend is worth fitting only if it is not far behind.
	const farBehind = 6
	behind := semidual.Difference(m.folds.HeldOut, specialist.Score, rich.score)
	if behind.Value > farBehind*behind.Stderr {
		return rich, nil
	}
	alike := m.simplexOf(func(r *race.Result) bool { return r.SameFamily(specialist.Candidate) }, Isotropic)
	plain, err := m.crossFit(ctx, timed, alike)
	if err != nil || m.trustIn(plain.score, affine.score) == 0 {
		return rich, err
	}
	return m.between(ctx, plain, rich, rounded(m.trustIn(rich.score, plain.score)))
}

// simplexOf returns the baselines from the shift up to the floor, and the flexible members that are wanted.
func (m *mixer) simplexOf(wanted func(*race.Result) bool, floor int) simplex {
	s := simplex{floor: floor}
	for k, member := range m.members {
		if k >= Shift && k <= floor || k >= firstFlexible && wanted(member) {
			s.members = append(s.members, k)
		}
	}
	return s
}

// confirmFlexible keeps the share 2G/D of what a flexible blend adds to an affine one, and returns that share too.
func (m *mixer) confirmFlexible(ctx context.Context, affine, flexible trial) (trial, float64, error) {
	e, err := m.weigh(ctx, affine, flexible)
	if err != nil {
		return affine, 0, err
	}
	// Noise in G is no reason to drop part of a map whose gain is beyond doubt, so the share takes the top of G's interval.
	supported := min(1, 2*(e.gain.Value+sample.Z95*e.gain.Stderr)/e.distance)
	share := rounded(supported * m.trustIn(flexible.score, affine.score))
	chosen, err := m.between(ctx, affine, flexible, share)
	return chosen, share, err
}

// leavePrior goes from the prior towards a map of these rows alone, to a little short of where the error is least.
// J hardly sees the prior tear, so that place is found from J's slope near the other map, which is the simpler.
func (m *mixer) leavePrior(ctx context.Context, prior, own trial) (trial, error) {
	const probe, caution = 0.1, 0.5 // a share of the prior, and a number of standard errors
	e, err := m.weigh(ctx, own, prior)
	if err != nil {
		return own, err
	}
	near, err := m.between(ctx, prior, own, 1-probe)
	if err != nil {
		return own, err
	}
	gain := semidual.Difference(m.folds.HeldOut, own.score, near.score)
	kept := probe/2 + (gain.Value+caution*gain.Stderr)/(probe*e.distance)
	return m.between(ctx, prior, own, rounded(1-kept))
}

// trustIn returns the trust that a flexible map is better than a simpler one. In a long tail, the few rows that favour it most
// can widen the standard error by more than they add to the gain. Its case without them is no less sound, so that counts too.
func (m *mixer) trustIn(flexible, simpler semidual.Score) float64 {
	whole := semidual.Difference(m.folds.HeldOut, simpler, flexible)
	capped := semidual.CappedDifference(m.folds.HeldOut, simpler, flexible)
	return max(trust(whole, policy.FlexibleEvidence), trust(capped, policy.FlexibleEvidence))
}

// trust is zero for an estimate under the needed number of standard errors, and then nears 1 quickly.
func trust(e sample.Estimate, needed float64) float64 {
	if !(e.Value > needed*e.Stderr) {
		return 0
	}
	doubt := needed * e.Stderr / e.Value
	return 1 - math.Pow(doubt, 4)
}

// rounded takes a share that is nearly none or nearly all for that.
func rounded(share float64) float64 {
	const negligible = 0.05
	switch {
	case share > 1-negligible:
		return 1
	case share > negligible:
		return share
	}
	return 0
}

func (m *mixer) weigh(ctx context.Context, simple, rich trial) (evidence, error) {
	e := evidence{gain: semidual.Difference(m.folds.HeldOut, simple.score, rich.score)}
	// A blend of baselines takes its metric from the heaviest.
	witness := m.members[floats.MaxIdx(simple.weights[:firstFlexible])]
	mass := 0.0
	for k, fold := range m.folds.Kept {
		source := fold.Test.Source
		_, from, err := potential.Evaluate(ctx, m.blend(simple.weights).OnFold(k), source.Matrix)
		if err != nil {
			return e, err
		}
		_, moves, err := potential.Evaluate(ctx, potential.Fast(m.blend(rich.weights).OnFold(k)), source.Matrix)
		if err != nil {
			return e, err
		}
		floats.Sub(moves.Data, from.Data)
		share := m.folds.Share(k)
		e.distance += share * witness.Fits[k].(*potential.Quadratic).A.Inverse().MeanSquare(source.At(moves))
		mass += share
	}
	e.distance /= mass
	return e, nil
}

// shiftsWithinCells looks for a shift in the rows' places within cells that both samples share.
// In clustered data the means hide a small shift under the noise of the clusters' counts, which these places are free of.
func (m *mixer) shiftsWithinCells(seed uint64) bool {
	const risk, mostRows = 0.02, 2000
	data := m.folds.Kept[0].Train
	rows := m.folds.HeldOut
	unmoved := rows.Source.Clone() // the source in the target's coordinates
	floats.Scale(data.SourceUnit/data.TargetUnit, unmoved.Data)
	for i := range unmoved.Rows {
		floats.AddScaled(unmoved.Row(i), -1/data.TargetUnit, data.Offset)
	}
	rng := policy.Cells.Rand(seed, 0)
	both := sample.Concat(rows.Source.At(unmoved).Thin(mostRows, rng).Matrix, rows.Target.Thin(mostRows, rng).Matrix)

	for _, cells := range []int{3, 6, 12} {
		centres := cluster.Centres(both, cells, rng)
		places := func(points sample.Matrix, sign float64) sample.Matrix {
			out := points.Clone()
			for i, cell := range cluster.Nearest(points, centres) {
				floats.Sub(out.Row(i), centres.Row(int(cell)))
			}
			floats.Scale(sign, out.Data)
			return out
		}
		source, target := places(unmoved, -1), places(rows.Target.Matrix, 1)
		squares := 0.0
		for k := range source.Cols {
			if shift := rows.Mean(source.Column(k), target.Column(k)); shift.Stderr > 0 {
				squares += shift.Value * shift.Value / (shift.Stderr * shift.Stderr)
			}
		}
		if (distuv.ChiSquared{K: float64(source.Cols)}).Survival(squares) < risk {
			return true
		}
	}
	return false
}

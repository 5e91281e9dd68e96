package prepare

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// An unbalanced problem's map is the balanced one between its plan's own two marginals. So the rows are weighted once,
// and every family and the criterion then work as they are.
//
// Separated clusters are paired into parts, and each part gets one share of both samples. Within a part whose two sides differ
// in shape, as they do when types that touch differ in share, an unbalanced plan gives the weights. They are averaged over
// cells, which keeps what the plan says of shares, and drops most of what it says of moves that it would rather not make.

// unbalance weights the rows, and sets the growth factors. reach is in the user's units, or zero to choose it.
func (p *Problem) unbalance(ctx context.Context, clusters clusterSearch, reach float64, seed uint64) error {
	gates, count := clusters.partsIgnoringShares()
	if reach > 0 { // the user's strength holds for all the mass alike
		gates, count = clusters.onePart(), 1
	}
	rows := [2][][]int{
		cluster.Members(gates[0].Assign(p.Source.Matrix), count),
		cluster.Members(gates[1].Assign(p.Target.Matrix), count),
	}
	factors := [2]*Factors{{Parts: gates[0]}, {Parts: gates[1]}}
	p.Growth = &Factors{Parts: gates[0]}
	rho := reach * reach / (p.Frame.Target.Unit * p.Frame.Target.Unit)
	starts := []potential.Affine{clusters.alignment()}
	if count == 1 { // the alignment then rests on means, which follow the shares
		starts = append(starts, alignRanges(clusters.rows, clusters.alignment().Scale))
	}
	for k := range count {
		part := sample.Pair{Source: p.Source.Subset(rows[0][k]), Target: p.Target.Subset(rows[1][k])}
		w := evenWeights(p.Source.Cols)
		rng := policy.Unbalanced.Rand(seed, k)
		if reach > 0 || shapesDiffer(part, rng) {
			var err error
			if w, err = planWeights(ctx, part, starts, rho, rng); err != nil {
				return err
			}
		}

		// Of all common shares, the harmonic mean of the two sides' rows leaves the most rows' worth of evidence.
		masses := [2]float64{
			floats.Sum(sample.Pick(p.Source.Weights, rows[0][k])),
			floats.Sum(sample.Pick(p.Target.Weights, rows[1][k])),
		}
		share := 1 / (1/(masses[0]*p.Source.EffectiveSize()) + 1/(masses[1]*p.Target.EffectiveSize()))
		for side, f := range factors {
			floats.Scale(share/max(masses[side], leastFactor*leastFactor), w.values[side])
			f.Cells, f.Values = append(f.Cells, w.cells[side]), append(f.Values, w.values[side])
		}
		growth := slices.Clone(w.values[0])
		for c, target := range w.values[1] {
			growth[c] /= max(target, math.SmallestNonzeroFloat64)
		}
		p.Growth.Cells, p.Growth.Values = append(p.Growth.Cells, w.cells[0]), append(p.Growth.Values, growth)
	}

	before := p.Pair
	p.Pair = reweighted(p.Pair, factors)
	if p.Test != nil {
		p.Test = new(reweighted(*p.Test, factors))
	}
	if count > 1 {
		p.label(gates)
	}
	percentMoved := func(from, to sample.Set) float64 { return 100 / 2 * floats.Distance(from.Weights, to.Weights, 1) }
	p.note("Mass need not balance: weights move %.0f%% of the source's mass and %.0f%% of the target's, so that like goes to like. "+
		"Scores and the verdict are for the weighted samples.",
		percentMoved(before.Source, p.Source), percentMoved(before.Target, p.Target))
	return nil
}

func reweighted(pair sample.Pair, factors [2]*Factors) sample.Pair {
	for side, s := range []*sample.Set{&pair.Source, &pair.Target} {
		weights := factors[side].At(s.Matrix)
		for i, w := range s.Weights {
			weights[i] = max(weights[i], math.SmallestNonzeroFloat32) * w
		}
		floats.Scale(1/floats.Sum(weights), weights)
		s.Weights = weights
	}
	return pair
}

// shapesDiffer reports whether two samples differ by more than a shift and a scale along one of their main directions.
func shapesDiffer(part sample.Pair, rng *rand.Rand) bool {
	const (
		fewestRows, mostRows = 20, 4000
		mostAxes             = 3
		// With the mean and the variance matched, chance seldom takes the Anderson–Darling statistic this high.
		level = 1.3
	)
	if min(part.Source.Rows, part.Target.Rows) < fewestRows {
		return false
	}
	part = part.Thin(mostRows, rng)
	from, to := part.Source.Mean(), part.Target.Mean()
	axes, err := linalg.PrincipalAxes(sample.Concat(linalg.Deviations(part.Source, from), linalg.Deviations(part.Target, to)), mostAxes)
	if err != nil {
		return false
	}
	axes = sample.Concat(axes, potential.Vector(floats.SubTo(make([]float64, len(to)), to, from)))
	standardised := func(s sample.Set, axis []float64) marginal.Distribution {
		along := s.At(linalg.Mul(s.Matrix, linalg.Transpose(potential.Vector(axis))))
		mean := along.Mean()
		floats.AddConst(-mean[0], along.Data)
		floats.Scale(1/math.Sqrt(max(along.Variances([]float64{0})[0], leastVariance)), along.Data)
		return marginal.Of(along, 0)
	}
	for k := range axes.Rows {
		if marginal.Discrepancy(standardised(part.Source, axes.Row(k)), standardised(part.Target, axes.Row(k))) > level {
			return true
		}
	}
	return false
}

// cellWeights has, for each side, the centres of the same cells in its own coordinates, and the factor of each one's weight.
type cellWeights struct {
	cells  [2]sample.Matrix
	values [2][]float64
}

func evenWeights(dim int) cellWeights {
	return cellWeights{[2]sample.Matrix{sample.NewMatrix(1, dim), sample.NewMatrix(1, dim)}, [2][]float64{{1}, {1}}}
}

// leastFactor keeps a little weight on rows that have no partner, so that the map is defined there.
const leastFactor = 1e-3

// planWeights solves the unbalanced problem of one part, from the start that ends with the most mass. rho is zero to choose it.
func planWeights(ctx context.Context, part sample.Pair, starts []potential.Affine, rho float64, rng *rand.Rand) (cellWeights, error) {
	const mostRows, rounds, mostCells, rowsPerCell = 3000, 10, 5, 15
	solver := newPlanner(part.Thin(mostRows, rng), rho)
	var move potential.Affine
	var plan sinkhorn.UnbalancedPlan
	for k, start := range starts {
		settled, reached, err := solver.settle(ctx, start, rounds)
		if err != nil {
			return cellWeights{}, err
		}
		if k == 0 || floats.Sum(reached.SourceMass) > floats.Sum(plan.SourceMass) {
			move, plan = settled, reached
		}
	}

	moved := sample.Pair{Source: solver.Source.At(move.Apply(solver.Source.Matrix)), Target: solver.Target}
	count := min(mostCells, 1+min(moved.Source.Rows, moved.Target.Rows)/rowsPerCell)
	centres := cluster.Centres(sample.Concat(moved.Source.Matrix, moved.Target.Matrix), count, rng)
	w := cellWeights{cells: [2]sample.Matrix{move.Inverse().Apply(centres), centres}}
	for side, planned := range [2][]float64{plan.SourceMass, plan.TargetMass} {
		s := moved.Sides()[side]
		total := floats.Sum(planned)
		for _, rows := range cluster.Members(cluster.Nearest(s.Matrix, centres), centres.Rows) {
			factor := 1.0 // for a cell in which this side has no rows
			if rows != nil && total > 0 {
				factor = floats.Sum(sample.Pick(planned, rows)) / total / floats.Sum(sample.Pick(s.Weights, rows))
			}
			w.values[side] = append(w.values[side], max(factor, leastFactor))
		}
	}
	return w, nil
}

// planner solves one unbalanced problem under changing shifts.
type planner struct {
	sample.Pair
	sinkhorn.UnbalancedSettings
}

// newPlanner takes ε, and ρ unless that is given, from the distance between neighbours.
func newPlanner(pair sample.Pair, rho float64) planner {
	const neighbour, probes, tolerance = 20, 200, 1e-3
	const epsShare, rhoOverEps = 0.08, 2 // of the mean squared distance to that neighbour
	const probeSeed, probeStream = 0, 0  // the probes do not depend on the user's seed
	target := pair.Target
	few := target.Thin(probes, rand.New(rand.NewPCG(probeSeed, probeStream)))
	spacing := 0.0
	for i, near := range pairs.Nearest(few.Matrix, target.Matrix, neighbour+1) {
		spacing += few.Weights[i] * near[len(near)-1].Square
	}
	eps := max(epsShare*spacing, leastFactor*totalVariance(target), leastVariance)
	// A blur moves the marginals by about ε/ρ, so under a long reach a small ε would only cost passes.
	const leastEpsOverRho = 0.003
	eps = max(eps, leastEpsOverRho*rho)
	return planner{pair, sinkhorn.UnbalancedSettings{Eps: eps, Rho: cmp.Or(rho, rhoOverEps*eps), Tolerance: tolerance}}
}

// settle solves the problem again and again, each time shifting the source by what the plan moves on average.
// A shift that is common to all rows then costs no mass.
func (p planner) settle(ctx context.Context, move potential.Affine, rounds int) (potential.Affine, sinkhorn.UnbalancedPlan, error) {
	// The solver wants points near the origin.
	centring := potential.Affine{Scale: 1, Shift: floats.ScaleTo(make([]float64, p.Target.Cols), -1, p.Target.Mean())}
	target := p.Target.At(centring.Apply(p.Target.Matrix))
	move.Shift = slices.Clone(move.Shift)
	for round := 1; ; round++ {
		source := p.Source.At(centring.Apply(move.Apply(p.Source.Matrix)))
		plan, err := sinkhorn.FitUnbalanced(ctx, source, target, p.UnbalancedSettings)
		mass := floats.Sum(plan.SourceMass)
		if err != nil || round == rounds || !(mass > 0) {
			return move, plan, err
		}
		floats.AddScaled(move.Shift, 1/mass, sample.Set{Matrix: target.Matrix, Weights: plan.TargetMass}.Mean())
		floats.AddScaled(move.Shift, -1/mass, sample.Set{Matrix: source.Matrix, Weights: plan.SourceMass}.Mean())
	}
}

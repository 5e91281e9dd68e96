// Package exactot solves unregularised optimal transport for the squared distance, in memory linear in the samples' sizes.
// A network simplex runs on a short list of promising arcs, and a scan of all pairs adds any that it needs, until none does.
package exactot

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/sample"
)

// Move is the mass that goes from one source row to one target row.
type Move struct {
	From, To int
	Mass     float64
}

// Plan is an optimal coupling.
type Plan struct {
	Moves []Move
	// Dual certifies the plan. It is the conjugate potential at the targets: every source x sends its mass where x·y − Dual is greatest.
	Dual []float64
}

const (
	// shortList is about the number of arcs that each point starts with.
	shortList = 6
	// arcsPerScan is about the number that a scan of all pairs may add to each source row.
	arcsPerScan = 2
	// costTolerance is the share of the dearest cost within which a reduced cost counts as zero.
	costTolerance = 1e-12
	// massUnits is about the whole number that each sample's mass is scaled to.
	massUnits = 1 << 48
)

// Estimator returns an approximate [Plan.Dual]. The closer it is, the fewer scans a solve takes.
type Estimator func(ctx context.Context, source, target sample.Set) ([]float64, error)

// Solve couples two samples, which should be about centred. estimate may be nil for small ones.
func Solve(ctx context.Context, source, target sample.Set, estimate Estimator) (Plan, error) {
	if source.Cols == 1 {
		return solveLine(source, target), nil
	}
	n, m := source.Rows, target.Rows
	reach := longest(source.Matrix) * longest(target.Matrix)
	start := make([]float64, m)
	if estimate != nil {
		var err error
		start, err = estimate(ctx, source, target)
		if err != nil {
			return Plan{}, err
		}
	}
	// Costs are taken relative to the starting duals, so that the first pivots pick the likeliest arcs.
	bias := floats.ScaleTo(make([]float64, m), -1, start)
	byRow, best := pairs.Top(source.Matrix, target.Matrix, bias, nil, shortList*max(1, m/n))
	rowBias := floats.ScaleTo(make([]float64, n), -1, best)
	byColumn, worst := pairs.Top(target.Matrix, source.Matrix, rowBias, nil, shortList/2*max(1, n/m))
	floats.ScaleTo(bias, -1, worst)
	dearest := 4*reach + floats.Max(bias) - floats.Min(bias) + math.SmallestNonzeroFloat64
	supplies, total := wholeMasses(source.Weights, target.Weights)
	net := newNetwork(supplies, 2*dearest, costTolerance*dearest)
	add := func(i, j int) {
		cost := best[i] - floats.Dot(source.Row(i), target.Row(j)) - bias[j]
		net.arcs = append(net.arcs, arc{from: int32(i), to: int32(n + j), cost: cost})
	}
	for j, rows := range byColumn {
		for _, i := range rows {
			if !slices.Contains(byRow[i], int32(j)) {
				add(int(i), j)
			}
		}
	}
	floor, scores := make([]float64, n), make([]float64, m)
	found := byRow
	for {
		known := len(net.arcs)
		for i, columns := range found {
			for _, j := range columns {
				add(i, int(j))
			}
		}
		net.optimise(ctx)
		if ctx.Err() != nil {
			return Plan{}, ctx.Err()
		}
		if len(net.arcs) == known {
			break
		}
		// Scan all pairs for arcs whose reduced cost is negative.
		floats.AddTo(scores, bias, net.price[n:n+m])
		floats.AddTo(floor, best, net.price[:n])
		floats.AddConst(2*net.tolerance, floor)
		found, _ = pairs.Top(source.Matrix, target.Matrix, scores, floor, arcsPerScan)
	}
	plan := Plan{Dual: floats.ScaleTo(make([]float64, m), -1, scores)}
	floats.AddConst(-floats.Dot(plan.Dual, target.Weights), plan.Dual)
	for v, node := range net.nodes[:n+m] {
		parent := int(node.parent)
		if node.flow > 0 && parent < n+m {
			plan.Moves = append(plan.Moves, Move{From: min(v, parent), To: max(v, parent) - n, Mass: float64(node.flow) / total})
		}
	}
	return plan, nil
}

func longest(m sample.Matrix) float64 {
	square := 0.0
	for i := range m.Rows {
		square = max(square, floats.Dot(m.Row(i), m.Row(i)))
	}
	return math.Sqrt(square)
}

// wholeMasses rounds both samples' weights to whole numbers with the same total, exactly so if they are uniform. Demands are negative.
func wholeMasses(source, target []float64) (supplies []int64, total float64) {
	cells := int64(len(source)) * int64(len(target))
	whole := max(1, massUnits/cells) * cells
	for side, weights := range [][]float64{source, target} {
		first := len(supplies)
		sign := int64(1 - 2*side)
		left := whole
		for _, w := range weights {
			mass := max(1, int64(math.Round(w*float64(whole))))
			supplies = append(supplies, sign*mass)
			left -= mass
		}
		supplies[first+floats.MaxIdx(weights)] += sign * left
	}
	return supplies, float64(whole)
}

// Barycentres returns the mean target of each source row.
func (p Plan) Barycentres(source, target sample.Set) sample.Matrix {
	means := sample.NewMatrix(source.Rows, target.Cols)
	masses := make([]float64, source.Rows)
	for _, move := range p.Moves {
		floats.AddScaled(means.Row(move.From), move.Mass, target.Row(move.To))
		masses[move.From] += move.Mass
	}
	return linalg.ScaleRows(means, func(i int) float64 { return 1 / masses[i] })
}

// Cost returns the mean squared distance that mass travels, W₂².
func (p Plan) Cost(source, target sample.Set) float64 {
	cost := 0.0
	for _, move := range p.Moves {
		distance := floats.Distance(source.Row(move.From), target.Row(move.To), 2)
		cost += move.Mass * distance * distance
	}
	return cost
}

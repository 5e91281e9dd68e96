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

// shortList is about the number of arcs that each point starts with.
const shortList = 6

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
		if start, err = estimate(ctx, source, target); err != nil {
			return Plan{}, err
		}
	}
	// Costs are taken relative to the starting duals, so that the first pivots pick the likeliest arcs.
	bias := floats.ScaleTo(make([]float64, m), -1, start)
	byRow, best := pairs.Top(source.Matrix, target.Matrix, bias, nil, shortList*max(1, m/n))
	byColumn, worst := pairs.Top(target.Matrix, source.Matrix, floats.ScaleTo(make([]float64, n), -1, best), nil, shortList/2*max(1, n/m))
	floats.ScaleTo(bias, -1, worst)
	dearest := 4*reach + floats.Max(bias) - floats.Min(bias) + math.SmallestNonzeroFloat64
	supplies, total := wholeMasses(source.Weights, target.Weights)
	net := newNetwork(supplies, 2*dearest, 1e-12*dearest)
	add := func(i, j int) {
		net.arcs = append(net.arcs, arc{int32(i), int32(n + j), best[i] - floats.Dot(source.Row(i), target.Row(j)) - bias[j]})
	}
	for j, rows := range byColumn {
		for _, i := range rows {
			if !slices.Contains(byRow[i], int32(j)) {
				add(int(i), j)
			}
		}
	}
	plan, floor, scores := Plan{Dual: make([]float64, m)}, make([]float64, n), make([]float64, m)
	for found := byRow; ; {
		known := len(net.arcs)
		for i, columns := range found {
			for _, j := range columns {
				add(i, int(j))
			}
		}
		for block, pivots := 8+int(1.5*math.Sqrt(float64(len(net.arcs)))), 0; ; pivots++ {
			a, reduced := net.entering(block)
			if reduced == 0 || pivots%1024 == 0 && ctx.Err() != nil {
				break
			}
			net.pivot(a, reduced)
		}
		if ctx.Err() != nil {
			return Plan{}, ctx.Err()
		}
		if len(net.arcs) == known {
			break
		}
		floats.AddTo(scores, bias, net.price[n:n+m])
		floats.AddConst(2*net.tolerance, floats.AddTo(floor, best, net.price[:n]))
		found, _ = pairs.Top(source.Matrix, target.Matrix, scores, floor, 2)
	}
	floats.ScaleTo(plan.Dual, -1, scores)
	floats.AddConst(-floats.Dot(plan.Dual, target.Weights), plan.Dual)
	for v, node := range net.nodes[:n+m] {
		if parent := int(node.parent); node.flow > 0 && parent < n+m {
			plan.Moves = append(plan.Moves, Move{min(v, parent), max(v, parent) - n, float64(node.flow) / total})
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
	whole := max(1, (1<<48)/cells) * cells
	for side, weights := range [][]float64{source, target} {
		first, left, sign := len(supplies), whole, int64(1-2*side)
		for _, w := range weights {
			mass := max(1, int64(math.Round(w*float64(whole))))
			supplies, left = append(supplies, sign*mass), left-mass
		}
		supplies[first+floats.MaxIdx(weights)] += sign * left
	}
	return supplies, float64(whole)
}

// Barycentres returns the mean target of each source row.
func (p Plan) Barycentres(source, target sample.Set) sample.Matrix {
	means, masses := sample.NewMatrix(source.Rows, target.Cols), make([]float64, source.Rows)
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

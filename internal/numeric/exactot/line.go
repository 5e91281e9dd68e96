package exactot

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// solveLine couples two samples of one column in sorted order.
func solveLine(source, target sample.Set) Plan {
	sorted := func(s sample.Set) []int {
		order := make([]int, s.Rows)
		floats.Argsort(slices.Clone(s.Data), order)
		return order
	}
	from, to := sorted(source), sorted(target)
	supplies, total := wholeMasses(source.Weights, target.Weights)
	left, wanted := supplies[:source.Rows], supplies[source.Rows:]
	plan := Plan{Dual: make([]float64, target.Rows)}
	for len(from) > 0 && len(to) > 0 {
		i, j := from[0], to[0]
		mass := min(left[i], -wanted[j])
		if mass > 0 {
			plan.Moves = append(plan.Moves, Move{From: i, To: j, Mass: float64(mass) / total})
			left[i] -= mass
			wanted[j] += mass
		}
		if wanted[j] < 0 {
			from = from[1:]
			continue
		}
		to = to[1:]
		if len(to) > 0 { // row i is indifferent between the target it fills and the next
			plan.Dual[to[0]] = plan.Dual[j] + source.Data[i]*(target.Data[to[0]]-target.Data[j])
		}
	}
	return plan
}

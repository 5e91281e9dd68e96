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
		if mass := min(left[i], -wanted[j]); mass > 0 {
			plan.Moves, left[i], wanted[j] = append(plan.Moves, Move{i, j, float64(mass) / total}), left[i]-mass, wanted[j]+mass
		}
		if wanted[j] < 0 {
			from = from[1:]
		} else if to = to[1:]; len(to) > 0 { // row i is indifferent between the target it fills and the next
			plan.Dual[to[0]] = plan.Dual[j] + source.Data[i]*(target.Data[to[0]]-target.Data[j])
		}
	}
	return plan
}

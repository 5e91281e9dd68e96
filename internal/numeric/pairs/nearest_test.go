package pairs_test

import (
	"cmp"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/pairs"
	. "brenier.example/brenier/internal/testkit"
)

func TestTheNearestRowsAreAmongThoseFound(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for seed, rows := range []int{3, 700, 4097, 5003} {
			rng := Rand(seed)
			dim, k := 1+rng.IntN(20), 1+rng.IntN(15)
			a, b := Normal(rng, 29, dim), Normal(rng, rows, dim)
			for i, found := range pairs.Nearest(a, b, k) {
				order, distances := make([]int32, rows), make([]float64, rows)
				for j := range order {
					order[j], distances[j] = int32(j), floats.Distance(a.Row(i), b.Row(j), 2)
				}
				slices.SortFunc(order, func(p, q int32) int { return cmp.Compare(distances[p], distances[q]) })
				missed := slices.ContainsFunc(order[:min(k, rows)], func(j int32) bool { return !slices.Contains(found, j) })
				if missed || len(found) > 2*k {
					t.Fatalf("of %d rows, found %v and not %v", rows, found, order[:min(k, rows)])
				}
			}
		}
	})
}

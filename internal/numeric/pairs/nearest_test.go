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
		for seed, rows := range []int{3, 700, 4097, 5003, 4500, 4500, 4500} {
			rng := Rand(seed)
			dim, k := 1+rng.IntN(20), 1+rng.IntN(15)
			a, b := Normal(rng, 29, dim), Normal(rng, rows, dim)
			switch seed {
			case 4: // too close together for single precision
				a, b = Affine(a, 1e-4, 1), Affine(b, 1e-4, 1)
			case 5: // too large for it
				a, b = Affine(a, 1e60, 0), Affine(b, 1e60, 0)
			case 6: // too small, beside one row
				b.Row(7)[0] = 1e30
			}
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

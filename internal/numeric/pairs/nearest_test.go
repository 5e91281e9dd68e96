package pairs_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/pairs"
	. "brenier.example/brenier/internal/testkit"
)

func TestTheNearestRowsAreThoseThatSortingFinds(t *testing.T) {
	type change func(v float64) float64
	changes := map[string]change{
		"plain":          func(v float64) float64 { return v },
		"tied":           func(v float64) float64 { return math.Round(v / 2) },
		"close together": func(v float64) float64 { return 1 + 1e-9*v },
		"huge":           func(v float64) float64 { return 1e60 * v },
		"tiny":           func(v float64) float64 { return 1e-60 * v },
		"long-tailed":    func(v float64) float64 { return math.Exp(20 * v) },
	}
	EachPath(t, func(t *testing.T) {
		for name, change := range changes {
			for seed, rows := range []int{3, 40, 700, 3003} {
				rng := Rand(seed + len(name))
				dim, k := 1+rng.IntN(20), 1+rng.IntN(100)
				a, b := Mapped(Normal(rng, 29, dim), change), Mapped(Normal(rng, rows, dim), change)
				for i, found := range pairs.Nearest(a, b, k) {
					all := make([]pairs.Neighbour, rows)
					for j := range all {
						all[j] = pairs.Neighbour{Row: j, Square: pairs.SquaredDistance(a.Row(i), b.Row(j))}
					}
					slices.SortStableFunc(all, func(p, q pairs.Neighbour) int { return cmp.Compare(p.Square, q.Square) })
					farthest := found[len(found)-1]
					distance := floats.Distance(a.Row(i), b.Row(farthest.Row), 2)
					if math.Abs(math.Sqrt(farthest.Square)-distance) > 1e-12*distance {
						t.Fatalf("%s: the square of %v is not %v", name, distance, farthest.Square)
					}
					if want := all[:min(k, rows)]; !slices.Equal(found, want) {
						t.Fatalf("%s, of %d rows: found %v, and not %v", name, rows, found, want)
					}
				}
			}
		}
	})
}

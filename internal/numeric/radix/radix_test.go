package radix_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"brenier.example/brenier/internal/numeric/radix"
	. "brenier.example/brenier/internal/testkit"
)

func TestOrderIsAStableSort(t *testing.T) {
	shapes := map[string]func(float64) float64{
		"normal":         func(v float64) float64 { return v },
		"tied":           math.Round,
		"far from zero":  func(v float64) float64 { return 1e9 + 1e-6*v },
		"of every scale": func(v float64) float64 { return math.Sinh(150 * v) },
		"nearly tied":    func(v float64) float64 { return math.Round(v) + 1e-13*math.Sin(1e3*v) },
	}
	for name, shape := range shapes {
		for _, n := range []int{0, 1, 2, 23, 24, 1000} {
			values := Mapped(Normal(Rand(n), n, 1), shape).Data
			want := make([]int32, n)
			for i := range want {
				want[i] = int32(i)
			}
			slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
			if !slices.Equal(radix.Order(nil, values), want) {
				t.Errorf("%d values, %s", n, name)
			}
		}
	}
}

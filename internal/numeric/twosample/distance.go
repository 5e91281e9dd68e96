package twosample

import (
	"math"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Discrepancy is the maximum mean discrepancy of two samples (Gretton et al. 2012).
type Discrepancy struct {
	// Distance is as measured. Samples of this size from one distribution exceed Floor one time in twenty.
	Distance, Floor float64
}

// Distance compares up to 1000 rows a side, with each column in the given unit. The kernel is exp(−|a − b|²/(2d)).
func Distance(a, b sample.Set, units []float64, rng *rand.Rand) Discrepancy {
	// Of 80 labellings, the fourth largest shuffle is exceeded by chance one time in twenty.
	const most, count, floorRank = 1000, 80, 4
	// Farther rows are as unlike all others as can be, and would cost single precision its digits.
	const farthest = 30
	a.Groups, b.Groups = nil, nil
	p := newPool(a, b, min(most, MostRows(a.Cols)), rng)
	weights := p.shuffle(count, 1, rng).Mat

	centre := b.Mean()
	factor := math.Sqrt(math.Log2E / float64(p.Cols))
	points := kernel.NewMat[float32](p.Rows, p.Cols)
	bias := kernel.NewBias[float32](p.Rows)
	for i := range p.Rows {
		point := points.Row(i)
		for k, v := range p.Row(i) {
			point[k] = float32(factor * min(max((v-centre[k])/units[k], -farthest), farthest))
		}
		bias[i] = -kernel.Dot(point, point) / 2
	}
	panels := kernel.NewPanels(points)
	products := kernel.NewMat[float32](p.Rows, count)
	parallel.Ranges(p.Rows, 4*kernel.TileRows, func(lo, hi int) {
		tile := kernel.Borrow[float32](hi-lo, p.Rows)
		defer tile.Release()
		panels.Dots(tile.Mat, points.Slice(lo, hi), bias)
		for i := range tile.Rows {
			kernel.Exp2(tile.Row(i), tile.Row(i), max(-bias[lo+i], kernel.Max(tile.Row(i))))
		}
		kernel.Mul(products.Slice(lo, hi), tile.Mat, weights, nil)
	})
	squares := kernel.NewRow[float32](count)
	for i := range p.Rows {
		kernel.MultiplyAdd(squares, products.Row(i), weights.Row(i), squares)
	}

	shuffles := squares[actual+1 : count]
	slices.Sort(shuffles)
	root := func(square float32) float64 { return math.Sqrt(max(0, float64(square))) }
	return Discrepancy{root(squares[actual]), root(shuffles[len(shuffles)-floorRank])}
}

package prepare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// As the ratio of two columns' spreads grows, the optimal map tends to a triangular one: the wide column first, and then the
// narrow one given it. The difference from that limit falls with the square of the ratio. So a large gap between the spreads
// can be closed to a moderate one, which changes the true map little, and lets the solvers and the criterion see the narrow columns.
const (
	liftBeyond = 20.0 // nothing is lifted unless some column is this many times narrower than the widest
	widestGap  = 5.0  // the ratio left between neighbouring spreads
	widestSpan = 40.0 // and between the widest and the narrowest
	mostAdded  = 0.25 // the share that lifting may add to the total variance; many narrow columns are lifted less
)

// liftScales returns what to divide each column by, given their spreads, or nil if none needs lifting.
func liftScales(spreads []float64) []float64 {
	const rounding = 1e-9
	var order []int // of the columns that vary, from the widest down
	for k, spread := range spreads {
		if spread > 0 {
			order = append(order, k)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(spreads[b], spreads[a]) })
	if order == nil || spreads[order[0]] < liftBeyond*spreads[order[len(order)-1]] {
		return nil
	}
	total := floats.Dot(spreads, spreads)
	for slack := 1.0; ; slack *= 2 {
		scales, added := slices.Repeat([]float64{1}, len(spreads)), 0.0
		for place, depth := range liftedDepths(sample.Pick(spreads, order), slack) {
			k := order[place]
			if lifted := spreads[order[0]] * math.Exp(-depth); lifted > (1+rounding)*spreads[k] {
				scales[k] = spreads[k] / lifted
				added += lifted*lifted - spreads[k]*spreads[k]
			}
		}
		if added == 0 {
			return nil
		}
		if added <= mostAdded*total {
			return scales
		}
	}
}

// liftedDepths returns the logarithm of the widest spread over each of some falling ones, with the limits widened by slack.
func liftedDepths(spreads []float64, slack float64) []float64 {
	depths := make([]float64, len(spreads))
	for k := 1; k < len(spreads); k++ {
		depths[k] = depths[k-1] + math.Log(min(spreads[k-1]/spreads[k], slack*widestGap))
	}
	// If they still span too much, the columns past the first gap's worth are drawn together evenly.
	kept, span := math.Log(slack*widestGap), math.Log(slack*widestSpan)
	if deepest := depths[len(depths)-1]; deepest > span {
		for k, depth := range depths {
			depths[k] = min(depth, kept+(depth-kept)*(span-kept)/(deepest-kept))
		}
	}
	return depths
}

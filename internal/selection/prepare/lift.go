package prepare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// As the ratio of two columns' spreads grows, the optimal map tends to a triangular one: the wide column first, and then the
// narrow one given it. At a ratio of 10 it is close to that limit. So a narrower column can be lifted to about a tenth of the
// widest, which changes the true map little, and lets the solvers and the criterion see the column.
const (
	liftBeyond = 15.0 // nothing is lifted unless some column is this many times narrower than the widest
	liftTo     = 10.0
	liftRange  = 2.0  // lifted columns keep their order, within this ratio
	mostAdded  = 0.25 // the share that lifting may add to the total variance; many narrow columns are lifted less
)

// liftScales returns what to divide each column by, given their spreads, or nil if none needs lifting.
func liftScales(spreads []float64) []float64 {
	widest, total := slices.Max(spreads), floats.Dot(spreads, spreads)
	for ceiling := widest / liftTo; ; ceiling /= 2 {
		var narrow []int
		for k, spread := range spreads {
			if spread > 0 && spread < ceiling {
				narrow = append(narrow, k)
			}
		}
		slices.SortStableFunc(narrow, func(a, b int) int { return cmp.Compare(spreads[b], spreads[a]) })
		if narrow == nil || spreads[narrow[len(narrow)-1]] > ceiling*liftTo/liftBeyond {
			return nil
		}
		first, last := spreads[narrow[0]], spreads[narrow[len(narrow)-1]]
		power := math.Log(liftRange) / math.Log(max(first/last, liftRange))
		scales, added := slices.Repeat([]float64{1}, len(spreads)), 0.0
		for _, k := range narrow {
			lifted := ceiling * math.Pow(spreads[k]/first, power)
			scales[k] = spreads[k] / lifted
			added += lifted*lifted - spreads[k]*spreads[k]
		}
		if added <= mostAdded*total {
			return scales
		}
	}
}

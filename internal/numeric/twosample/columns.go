package twosample

import (
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Column is how the samples differ in one column. Sizes are shares of the rows.
type Column struct {
	P float64
	// Gap is the greatest difference in the shares under any value.
	Gap float64
	// Beyond is the first sample's share outside the second's range.
	Beyond float64
	// Tie is the much repeated value whose shares differ most, and TieShares are those. They are zero if there is none.
	Tie       float64
	TieShares [2]float64
}

// TieGap returns the difference of the tie's shares.
func (c Column) TieGap() float64 { return math.Abs(c.TieShares[0] - c.TieShares[1]) }

// heavyTie is the share of the pooled rows from which a repeated value is tested by itself. Lighter ties come from rounding.
const heavyTie = 0.025

// columnTests has two statistics for each column. Both compare the shares of the two sides under each of some cuts.
type columnTests struct {
	// overall sums over the cuts, as Anderson and Darling do. local takes the worst cut or tie, and so finds a few impossible values.
	overall, local *battery
	sizes          []Column
	// scores has a row for each column, with the normal scores of its ranks.
	scores kernel.Mat[float32]
}

func testColumns(p pool, l labellings) columnTests {
	const tasks, valuesPerTask, mostPerTask = 8, 1 << 13, 64
	t := columnTests{
		overall: newBattery(p.Cols, l.Cols),
		local:   newBattery(p.Cols, l.Cols),
		sizes:   make([]Column, p.Cols),
		scores:  kernel.NewMat[float32](p.Cols, p.Rows),
	}
	normal := normalScores(p.Rows)
	cuts := cutRanks(p.Rows)
	columnsPerTask := min(1+p.Cols/tasks+valuesPerTask/p.Rows, mostPerTask)
	parallel.Ranges(p.Cols, columnsPerTask, func(lo, hi int) {
		r := new(ranking)
		overall, local := kernel.NewMat[float32](hi-lo, l.Cols), kernel.NewMat[float32](hi-lo, l.Cols)
		for k := lo; k < hi; k++ {
			values := p.Column(k)
			r.sort(values)
			r.score(t.scores.Row(k), normal)
			t.sizes[k] = r.sizes(values, p.signed)
			r.test(overall.Row(k-lo), local.Row(k-lo), cuts, l)
		}
		t.overall.add(lo, hi-lo, func(k int) []float32 { return overall.Row(k - lo) })
		t.local.add(lo, hi-lo, func(k int) []float32 { return local.Row(k - lo) })
	})
	return t
}

func (t columnTests) results(n null) []Column {
	for k := range t.sizes {
		t.sizes[k].P = min(n.pOf(t.overall, k), n.pOf(t.local, k))
	}
	return t.sizes
}

// cutRanks are even in the middle, and close up towards each end, down to the few rows that could be significant alone.
func cutRanks(rows int) []int {
	const fewest, growth, middleCuts = 4, 1.6, 12
	var ranks []int
	widestStep := max(fewest, rows/middleCuts)
	for rank := fewest; 2*rank <= rows; rank = min(int(growth*float64(rank)), rank+widestStep) {
		ranks = append(ranks, rank, rows-rank)
	}
	slices.Sort(ranks)
	return ranks
}

func (r *ranking) isHeavyTie(start, end int) bool {
	const fewest = 4
	return end-start >= fewest && float64(end-start) >= heavyTie*float64(len(r.rows))
}

// test fills in a column's two statistics under every labelling. A cut that falls in a tie moves to its end.
func (r *ranking) test(overall, local []float32, cuts []int, l labellings) {
	scratch := kernel.Borrow[float32](3, l.Cols)
	defer scratch.Release()
	under, bin, squares := scratch.Row(0), scratch.Row(1), scratch.Row(2)
	clear(under)
	rows := float32(len(r.rows))
	// weigh takes the sides' difference in a part of the rows, over its standard error.
	weigh := func(differences []float32, part int) (precision float32) {
		precision = rows / float32(part) * rows / (rows - float32(part))
		kernel.Multiply(squares, differences, differences)
		for k, square := range squares {
			if square*precision > local[k] {
				local[k] = square * precision
			}
		}
		return precision
	}

	lastCut, start := 0, 0
	factor := make([]float32, 1)
	for run, end := range r.ends {
		tie := r.isHeavyTie(start, end)
		start = end
		last := end == len(r.rows)
		due := len(cuts) > 0 && cuts[0] <= end
		if !due && !tie && (last || !r.isHeavyTie(end, r.ends[run+1])) {
			continue
		}
		for len(cuts) > 0 && cuts[0] <= end {
			cuts = cuts[1:]
		}
		if last { // the last run is what the others leave
			break
		}
		clear(bin)
		sum(bin, r.rows[lastCut:end], l.Mat)
		if tie {
			weigh(bin, end-lastCut)
		}
		kernel.AddScaled(under, ones, bin)
		factor[0] = weigh(under, end) * float32(end-lastCut) / rows
		kernel.AddScaled(overall, factor, squares)
		lastCut = end
	}
	takeRoots(overall)
	takeRoots(local)
}

func takeRoots(values []float32) {
	for k, v := range values {
		values[k] = float32(math.Sqrt(float64(v)))
	}
}

// sizes measures the real labelling's differences.
func (r *ranking) sizes(values, signed []float64) Column {
	c := Column{Gap: r.gap(signed)}
	start := 0
	reached := false // whether the second sample has had a value yet
	since := 0.0     // the first sample's share after the second's last value, or before any
	for _, end := range r.ends {
		var shares [2]float64
		for _, i := range r.rows[start:end] {
			shares[sideOf(signed[i])] += math.Abs(signed[i])
		}
		if r.isHeavyTie(start, end) && math.Abs(shares[0]-shares[1]) > c.TieGap() {
			c.Tie, c.TieShares = values[r.rows[start]], shares
		}
		since += shares[0]
		if shares[1] > 0 {
			if !reached {
				c.Beyond = since - shares[0]
				reached = true
			}
			since = 0
		}
		start = end
	}
	c.Beyond = min(c.Beyond+since, 1)
	return c
}

// GroupGap returns the greatest gap, in any column, between one of a sample's groups and the rest of it.
func GroupGap(s sample.Set) float64 {
	if s.GroupCount() < 2 {
		return 0
	}
	var contrasts [][]float64
	for _, group := range slices.Compact(slices.Sorted(slices.Values(s.Groups))) {
		signed := slices.Clone(s.Weights)
		for i, own := range s.Groups {
			if own != group {
				signed[i] = -signed[i]
			}
		}
		contrasts = append(contrasts, balanced(signed))
	}
	r := new(ranking)
	gap := 0.0
	for k := range s.Cols {
		r.sort(s.Column(k))
		for _, signed := range contrasts {
			gap = max(gap, r.gap(signed))
		}
	}
	return gap
}

// balanced scales signed weights, in place, so that each side's sum to 1.
func balanced(signed []float64) []float64 {
	var totals [2]float64
	for _, weight := range signed {
		totals[sideOf(weight)] += math.Abs(weight)
	}
	for i, weight := range signed {
		signed[i] /= totals[sideOf(weight)]
	}
	return signed
}

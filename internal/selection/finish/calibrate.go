package finish

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Survey is what one direction's samples say about its outputs, before any map is applied.
type Survey struct {
	// Rules has the walls, the orders and the kinds of the columns, and no curves.
	Rules
	// Tied marks the columns whose inputs have ties that a draw must part.
	Tied []bool
}

// NewSurveys looks at two samples in the user's units, for the map and for its inverse.
func NewSurveys(raw sample.Pair) (forward, backward Survey) {
	dim := raw.Source.Cols
	forward, backward = Blank(dim), Blank(dim)
	forward.Orders, backward.Orders = ordersOf(raw.Source, raw.Target), ordersOf(raw.Target, raw.Source)
	parallel.For(dim, func(k int) {
		source, target := marginal.Of(raw.Source, k), marginal.Of(raw.Target, k)
		forward.Columns[k] = columnOf(source, target)
		forward.Tied[k] = tiesOf(source) != nil
		backward.Columns[k] = columnOf(target, source)
		backward.Tied[k] = tiesOf(target) != nil
		if len(target.Values) == 1 { // nothing says where a point came from
			middle := source.Quantile(0.5)
			backward.Columns[k].Curve = marginal.Curve{X: []float64{0, 1, 2}, Y: []float64{middle, middle, middle}}
			backward.Columns[k].Coarse, backward.Tied[k] = false, false
		}
	})
	forward.Links, backward.Links = linksOf(raw.Target, forward.Columns), linksOf(raw.Source, backward.Columns)
	forward.Equations, backward.Equations = equationsOf(raw.Target), equationsOf(raw.Source)
	forward.spreadWalls()
	backward.spreadWalls()
	return forward, backward
}

// Blank returns a survey whose rules change nothing.
func Blank(dim int) Survey {
	open := Column{Low: math.Inf(-1), High: math.Inf(1), PositiveFrom: math.Inf(1)}
	return Survey{Rules{Columns: slices.Repeat([]Column{open}, dim)}, make([]bool, dim)}
}

func columnOf(inputs, wanted marginal.Distribution) Column {
	atoms := wanted.Atoms()
	c := Column{Whole: wanted.Whole(), Coarse: atoms != nil, PositiveFrom: math.Inf(1)}
	c.Low, c.High = wallsOf(wanted, atoms)
	if math.IsInf(c.Low, -1) && min(inputs.Min(), wanted.Min()) >= 0 {
		const margin = 0.25 // of the range
		c.PositiveFrom = max(0, inputs.Min()-margin*(inputs.Max()-inputs.Min()))
	}
	return c
}

// tiesOf lists the values that hold enough rows for it to matter that a map cannot part them.
func tiesOf(d marginal.Distribution) []int {
	const leastMass, fewestDraws = 0.005, 3
	var ties []int
	for i, draws := range d.Draws {
		if draws >= fewestDraws && d.Mass(i) >= leastMass {
			ties = append(ties, i)
		}
	}
	return ties
}

// Calibrate returns the survey's rules with curves for the columns that miss, and for draws. images are those of inputs under the map.
// doubt, if positive, is the number of standard errors under which a part of a curve is left out.
func (s Survey) Calibrate(inputs sample.Set, images sample.Matrix, wanted sample.Set, misses Misses, doubt float64) *Rules {
	r := s.Rules
	r.Columns = slices.Clone(r.Columns)
	parallel.For(len(r.Columns), func(k int) {
		if misses[k] == 0 && !s.Tied[k] {
			return
		}
		c := &r.Columns[k]
		from, to := marginal.Of(inputs.At(images), k), marginal.Of(wanted, k)
		given := marginal.Of(inputs, k)
		slopes := tailLimits(given, from, to)
		if misses[k] > 0 {
			c.Curve = curveBetween(from, to, misses[k], slopes)
			if doubt > 0 && !c.Coarse && likeSpread(from, to) {
				c.keepEvident(from, to, doubt)
			}
		}
		if s.Tied[k] {
			c.partTies(inputs, images.Column(k), k, given, to, slopes)
		}
	})
	return &r
}

// tailLimits returns the least and greatest slope of a curve beyond the images.
//
// Where a column hardly varies in either sample, as a gene that is nearly always zero does, its few other values say nothing of a
// slope, and the map's own is kept. Stretching next to no range would send a new value far beyond the target.
func tailLimits(inputs, from, to marginal.Distribution) [2]float64 {
	const overMean, fewestDraws, otherUnits = 1.5, 10, 1000
	ratio := (to.Max() - to.Min()) / (from.Max() - from.Min())
	scarce := func(d marginal.Distribution) bool { return floats.Sum(d.Draws)-slices.Max(d.Draws) < fewestDraws }
	switch {
	case len(inputs.Values) == 1 || len(from.Values) == 1:
		return [2]float64{0, 1}
	case (scarce(inputs) || scarce(to)) && ratio < otherUnits && ratio > 1.0/otherUnits:
		return [2]float64{1, 1}
	}
	// The ends of a small sample are mostly chance, so its tails are drawn towards the map's own slope.
	const rowsToTrust = 200
	trust := min(1, min(from.Size, to.Size)/rowsToTrust)
	steepest := overMean * ratio
	if steepest > 1 {
		steepest = math.Pow(steepest, trust)
	}
	return [2]float64{(1 - trust) * min(1, ratio), steepest}
}

// curveBetween smooths more where the miss is slight, since there a curve's own noise is most of what it can change.
func curveBetween(from, to marginal.Distribution, miss float64, slopes [2]float64) marginal.Curve {
	const lightest, heaviest = 0.3, 1.5 // over the fifth root of the number of rows
	smoothing := max(lightest, heaviest/math.Sqrt(max(miss, 1))) * math.Pow(min(from.Size, to.Size), -0.2)
	return marginal.Match(from, to, to.Atoms()).WithSlopesWithin(slopes[0], slopes[1]).Curve(smoothing)
}

// likeSpread reports whether images are near enough to the target for "no change" to be a plausible curve.
func likeSpread(from, to marginal.Distribution) bool {
	const tail, ratio = 0.1, 1.5
	own, wanted := from.Quantile(1-tail)-from.Quantile(tail), to.Quantile(1-tail)-to.Quantile(tail)
	return own < ratio*wanted && wanted < ratio*own && from.Max()-from.Min() < 2*ratio*(to.Max()-to.Min())
}

// keepEvident pulls the curve back to no change wherever its change is within the noise of the two quantiles. A slight miss at a
// sharp edge is easy to see, and is no reason to follow the noise of a long tail. The far tails have too few rows to judge
// by themselves, and are trusted as much as the ranks that lead to them.
func (c *Column) keepEvident(from, to marginal.Distribution, doubt float64) {
	const tail, fewestBeyond = 0.15, 3 // the second in standard errors of a rank
	x, y := c.Curve.X, c.Curve.Y
	ranks, trust := make([]float64, len(x)), make([]float64, len(x))
	for knot := range x {
		under, _ := slices.BinarySearch(from.Values, x[knot])
		ranks[knot] = min(max(from.Below[under], 1/from.Size), 1-1/from.Size)
		step := math.Sqrt(ranks[knot] * (1 - ranks[knot]) * (1/from.Size + 1/to.Size))
		noise := 0.0
		for _, d := range []marginal.Distribution{from, to} { // the greater of two rough estimates is seldom much too small
			noise = max(noise, (d.Quantile(ranks[knot]+2*step)-d.Quantile(ranks[knot]-2*step))/4)
		}
		change := math.Abs(y[knot] - x[knot])
		fitted := knot > 0 && knot < len(x)-1
		if fitted && (x[knot] < c.Low || x[knot] > c.High) {
			trust[knot] = 1
		} else if fitted && change > doubt*noise && min(ranks[knot], 1-ranks[knot]) > fewestBeyond*step {
			trust[knot] = 1 - math.Pow(doubt*noise/change, 4)
		}
	}
	for knot := 1; knot < len(x); knot++ {
		if ranks[knot] > 1-tail || knot == len(x)-1 {
			trust[knot] = max(trust[knot], trust[knot-1])
		}
		if mirror := len(x) - 1 - knot; ranks[mirror] < tail || mirror == 0 {
			trust[mirror] = max(trust[mirror], trust[mirror+1])
		}
	}
	for knot := range y {
		y[knot] = x[knot] + trust[knot]*(y[knot]-x[knot])
	}
	slices.Sort(y)
}

// partTies sets the noise that parts each tie of column k, and the curve that follows it.
// from is the distribution of the inputs in that column.
//
// The one-dimensional plan spreads a tie over a range of the target. The other columns may already spread its images that far.
// If not, noise gives each row a random rank within the tie, and is small enough to leave the ties in their order.
func (c *Column) partTies(inputs sample.Set, images []float64, k int, from, to marginal.Distribution, slopes [2]float64) {
	const (
		noiseShare, leastNoise = 0.4, 0.005 // of the spread that is lacking, and of the whole column's
		resolution             = 4000       // the curve is fitted on at least this many draws
	)
	values := inputs.Column(k)
	ties := tiesOf(from)
	if ties == nil {
		return
	}
	c.Ties = marginal.Curve{X: sample.Pick(from.Values, ties), Y: make([]float64, len(ties))}
	tieOf := func(i int) (int, bool) { return slices.BinarySearch(c.Ties.X, values[i]) }
	means, variances := make([]float64, len(ties)), make([]float64, len(ties))
	for i, w := range inputs.Weights {
		if tie, tied := tieOf(i); tied {
			means[tie] += w / from.Mass(ties[tie]) * images[i]
		}
	}
	for i, w := range inputs.Weights {
		if tie, tied := tieOf(i); tied {
			variances[tie] += w / from.Mass(ties[tie]) * (images[i] - means[tie]) * (images[i] - means[tie])
		}
	}
	_, whole := to.Moments(0, 1)
	for tie, at := range ties {
		_, planned := to.Moments(from.Below[at], from.Below[at+1])
		c.Ties.Y[tie] = max(noiseShare*math.Sqrt(max(planned-variances[tie], 0)), leastNoise*math.Sqrt(whole))
	}

	var draws, weights []float64
	position := 0.0
	for i, w := range inputs.Weights {
		tie, tied := tieOf(i)
		if !tied || c.Ties.Y[tie] == 0 {
			draws, weights = append(draws, images[i]), append(weights, w)
			continue
		}
		copies := math.Ceil(w * resolution)
		for range int(copies) {
			_, position = math.Modf(position + math.Phi) // more even than random numbers
			draws = append(draws, images[i]+(2*position-1)*c.Ties.Y[tie])
			weights = append(weights, w/copies)
		}
	}
	c.DrawCurve = curveBetween(marginal.New(draws, weights, nil), to, gross, slopes)
}

package finish

import (
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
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
		forward.Columns[k], forward.Tied[k] = columnOf(target), tiesOf(source) != nil
		backward.Columns[k], backward.Tied[k] = columnOf(source), tiesOf(target) != nil
	})
	forward.spreadWalls()
	backward.spreadWalls()
	return forward, backward
}

// Blank returns a survey whose rules change nothing.
func Blank(dim int) Survey {
	open := Column{Low: math.Inf(-1), High: math.Inf(1)}
	return Survey{Rules{Columns: slices.Repeat([]Column{open}, dim)}, make([]bool, dim)}
}

func columnOf(wanted marginal.Distribution) Column {
	atoms := wanted.Atoms()
	c := Column{Whole: wanted.Whole(), Coarse: atoms != nil}
	c.Low, c.High = wallsOf(wanted, atoms)
	return c
}

// Coarse marks the columns that have atoms.
func (s Survey) Coarse() []bool {
	marks := make([]bool, len(s.Columns))
	for k, c := range s.Columns {
		marks[k] = c.Coarse
	}
	return marks
}

// NeedsTiesParted reports whether the inputs, which the opposite survey describes, have atoms that other columns could part.
func (s Survey) NeedsTiesParted(opposite Survey) bool {
	return len(s.Columns) > 1 && slices.Contains(opposite.Coarse(), true)
}

// PartTies returns f with a trace of the Gaussian potential. Rows that are tied in one column then have images in the order that
// the other columns suggest, even under a shift or a column-wise map, and a curve can give the target's atoms their shares.
func PartTies(f, gaussian potential.Potential) potential.Potential {
	const trace = 1e-3
	return semidual.Blend(f, gaussian, trace)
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

// Misses marks the columns that need a curve: those with atoms, and those in which held-out images differ from held-out targets.
// On a column that was right, a curve would only add its own noise. crossValidated reports that the rows also trained other folds,
// which cancels part of their noise.
func (s Survey) Misses(images, wanted sample.Set, crossValidated bool) []bool {
	const (
		clear, clearOnOneSplit = 2.5, 5.0 // levels of [marginal.Discrepancy] that chance seldom reaches
		likely, manyColumns    = 0.3, 0.3 // once this share of the columns clearly miss, so do others at this share of the level
		crossing               = 0.005    // the share of images beyond a wall that is more than clipping should mend
	)
	level := clearOnOneSplit
	if crossValidated {
		level = clear
	}
	discrepancies, misses := make([]float64, len(s.Columns)), make([]bool, len(s.Columns))
	parallel.For(len(misses), func(k int) {
		c, d := s.Columns[k], marginal.Of(images, k)
		discrepancies[k] = marginal.Discrepancy(d, marginal.Of(wanted, k))
		crosses := d.Quantile(crossing) < c.Low || d.Quantile(1-crossing) > c.High
		misses[k] = c.Coarse || crosses || discrepancies[k] > level
	})
	if float64(count(misses)) >= manyColumns*float64(len(misses)) {
		for k, discrepancy := range discrepancies {
			misses[k] = misses[k] || discrepancy > likely*level
		}
	}
	return misses
}

func count(marks []bool) int {
	n := 0
	for _, marked := range marks {
		if marked {
			n++
		}
	}
	return n
}

// Calibrate returns the survey's rules with curves for the marked columns, and for draws. images are those of inputs under the map.
func (s Survey) Calibrate(inputs sample.Set, images sample.Matrix, wanted sample.Set, marked []bool) *Rules {
	r := &Rules{Columns: slices.Clone(s.Columns), Orders: s.Orders}
	parallel.For(len(r.Columns), func(k int) {
		if !marked[k] && !s.Tied[k] {
			return
		}
		c, to := &r.Columns[k], marginal.Of(wanted, k)
		if marked[k] {
			c.Curve = curveBetween(marginal.Of(inputs.At(images), k), to)
		}
		if s.Tied[k] {
			c.partTies(inputs, images.Column(k), k, to)
		}
	})
	return r
}

func curveBetween(from, to marginal.Distribution) marginal.Curve {
	const smoothing = 0.3 // times the fifth root of the rows: light, since the aim is the target's own quantiles
	return marginal.Match(from, to, to.Atoms()).Curve(smoothing * math.Pow(min(from.Size, to.Size), -0.2))
}

// partTies sets the noise that parts each tie of column k, and the curve that follows it.
//
// The one-dimensional plan spreads a tie over a range of the target. The other columns may already spread its images that far.
// If not, noise gives each row a random rank within the tie, and is small enough to leave the ties in their order.
func (c *Column) partTies(inputs sample.Set, images []float64, k int, to marginal.Distribution) {
	const (
		noiseShare, leastNoise = 0.4, 0.02 // of the spread that is lacking, and of the plan's
		resolution             = 4000      // the curve is fitted on at least this many draws
	)
	from, values := marginal.Of(inputs, k), inputs.Column(k)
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
	for tie, at := range ties {
		_, planned := to.Moments(from.Below[at], from.Below[at+1])
		c.Ties.Y[tie] = max(noiseShare*math.Sqrt(max(planned-variances[tie], 0)), leastNoise*math.Sqrt(planned))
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
			draws, weights = append(draws, images[i]+(2*position-1)*c.Ties.Y[tie]), append(weights, w/copies)
		}
	}
	c.DrawCurve = curveBetween(marginal.New(draws, weights, nil), to)
}

package icnn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Recipe is a way to start and train a network. No one way suits both kinds of map, and a stack can blend them.
type Recipe int

// The recipes.
const (
	// Sharp suits maps that tear, such as those between clusters.
	// It adds a log-sum-exp pool, learns how tight each bend is, and trains by [soap].
	Sharp Recipe = iota
	// Smooth suits maps that only bend. It starts softer, and trains by plain Adam, whose slowness keeps it smooth.
	Smooth
)

// recipe holds a Recipe's numbers. Rates are multiples of the rate of the free weights.
type recipe struct {
	rate                                                 float64
	outputRate, hiddenRate, squareRate, squareOutputRate float32
	// slope is the first steepness of the softplus units, and quadratic the share of the identity map that the square layer starts with.
	slope, quadratic float64
	sharp            bool
}

var recipes = map[Recipe]recipe{
	Sharp:  {rate: 0.07, outputRate: 0.04, hiddenRate: 0.2, squareRate: 0.1, squareOutputRate: 0.016, slope: 2, quadratic: 0.6, sharp: true},
	Smooth: {rate: 0.02, outputRate: 0.3, hiddenRate: 0.5, squareRate: 0.3, squareOutputRate: 0.3, slope: 0.7, quadratic: 0.6},
}

const (
	biasRate        = 0.35
	temperatureRate = 0.3
	sharpeningRate  = 0.085
	poolHiddenRate  = 0.8
	poolSlope       = 6
	// startShare is the part of the identity map that each kind of layer, other than the square one, starts with.
	startShare = 0.2
)

// shapes is a square layer, then softplus layers, then the pool. All add to the output, and from the second softplus layer on each sees all
// before it.
func (r recipe) shapes(dim, width, depth int) []shape {
	shapes, earlier := []shape{{square, dim, nil, true}, {softplus, width, nil, true}}, []int{0, 1}
	for l := 2; l <= depth; l++ {
		shapes, earlier = append(shapes, shape{softplus, (width + 1) / 2, earlier, true}), append(earlier[:l:l], l)
	}
	if r.sharp {
		shapes = append(shapes, shape{logSumExp, max(2, width/2), earlier, true})
	}
	return shapes
}

// start returns a network whose map is near the identity, which in a balanced chart is the Gaussian map.
// Softplus units bend between two random targets, and the pool's units point at one.
func (r recipe) start(target sample.Set, width, depth int, rng *rand.Rand) *network[float32] {
	d := target.Cols
	n, slopes := newNetwork[float32](d, r.shapes(d, width, depth)), make([]float64, d)
	for _, l := range n.layers {
		for j := range l.width {
			a, b, bias := target.Row(rng.IntN(target.Rows)), target.Row(rng.IntN(target.Rows)), 0.0
			switch l.activation {
			case square:
				clear(slopes)
				slopes[j], l.out.Data[j] = 1, float32(r.quadratic)
			case logSumExp:
				steepness := poolSlope / math.Sqrt(float64(d))
				bias, l.out.Data[0] = -floats.Dot(floats.ScaleTo(slopes, steepness, a), a)/4, float32(startShare/steepness)
			default:
				floats.Scale(r.slope/(floats.Distance(a, b, 2)+1e-9), floats.SubTo(slopes, a, b))
				bias, l.out.Data[j] = -(floats.Dot(slopes, a)+floats.Dot(slopes, b))/2, float32(startShare*float64(d)/float64(l.width)/r.slope)
			}
			for k, slope := range append(slopes[:d:d], bias) {
				l.input.Row(k)[j] = float32(slope)
			}
			for _, h := range l.hidden {
				for i := range h.Rows {
					h.Row(i)[j] = rng.Float32() / float32(h.Rows)
				}
			}
		}
	}
	n.refresh()
	return n
}

// setRates gives each weight its rate. Adam moves every weight alike, so those along narrow axes are slowed to the axis's scale.
func (r recipe) setRates(rates *network[float32], target sample.Set) {
	narrow := filled[float32](target.Cols+1, 1)
	for k, variance := range target.Variances(make([]float64, target.Cols)) {
		narrow[k] = float32(min(1, 2*math.Sqrt(variance)))
	}
	narrow[target.Cols] = biasRate
	for _, l := range rates.layers {
		output, hidden := r.outputRate, r.hiddenRate
		if l.activation == logSumExp {
			hidden = poolHiddenRate
		}
		for k := range l.input.Rows {
			for j := range l.width {
				l.input.Row(k)[j] = narrow[k]
				if l.activation == square {
					l.input.Row(k)[j], output = r.squareRate*min(narrow[k], narrow[j]), r.squareOutputRate
				}
			}
		}
		copy(l.out.Data, filled(len(l.out.Data), output))
		for _, h := range l.hidden {
			copy(h.Data, filled(len(h.Data), hidden))
		}
	}
}

func (r recipe) newLearner(train, stop sample.Pair, s Settings, rng *rand.Rand) *learner {
	net := r.start(train.Target, s.Width, s.Depth, rng)
	m := &learner{
		adam: newAdam(net, 0.9, 0.99), train: newSplit(train), stop: newSplit(stop),
		average: convert[float32](net), rateOf: net.blank(), pass: newPass[float32](net.dim, net.shapes), rng: rng,
	}
	r.setRates(m.rateOf, train.Target)
	m.rates, m.move = m.rateOf.all, m.adam.move
	if r.sharp {
		m.sharpeners, m.move = newSharpeners(net), newSoap(m.adam).move
	}
	return m
}

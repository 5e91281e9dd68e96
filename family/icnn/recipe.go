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

// shapes is a square layer, then softplus layers, then the pool.
// All add to the output, and from the second softplus layer on each sees all before it.
func (r recipe) shapes(dim, width, depth int) []shape {
	shapes := []shape{{square, dim, nil, true}, {softplus, width, nil, true}}
	earlier := []int{0, 1}
	for l := 2; l <= depth; l++ {
		shapes = append(shapes, shape{softplus, (width + 1) / 2, earlier, true})
		earlier = append(earlier[:l:l], l)
	}
	if r.sharp {
		shapes = append(shapes, shape{logSumExp, max(2, width/2), earlier, true})
	}
	return shapes
}

// start returns a network whose map is near the identity, which in a balanced chart is the Gaussian map.
// Softplus units bend between two random targets, and the pool's units point at one.
func (r recipe) start(target sample.Set, width, depth int, rng *rand.Rand) *network[float32] {
	const leastDistance = 1e-9 // the two targets may coincide
	d := target.Cols
	n := newNetwork[float32](d, r.shapes(d, width, depth))
	slopes := make([]float64, d)
	for _, l := range n.layers {
		for j := range l.width {
			a := target.Row(rng.IntN(target.Rows))
			b := target.Row(rng.IntN(target.Rows))
			bias := 0.0
			switch l.activation {
			case square:
				clear(slopes)
				slopes[j] = 1
				l.out.Data[j] = float32(r.quadratic)
			case logSumExp:
				steepness := poolSlope / math.Sqrt(float64(d))
				floats.ScaleTo(slopes, steepness, a)
				bias = -floats.Dot(slopes, a) / 4
				l.out.Data[0] = float32(startShare / steepness)
			default:
				floats.SubTo(slopes, a, b)
				floats.Scale(r.slope/(floats.Distance(a, b, 2)+leastDistance), slopes)
				bias = -(floats.Dot(slopes, a) + floats.Dot(slopes, b)) / 2
				l.out.Data[j] = float32(startShare * float64(d) / float64(l.width) / r.slope)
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
					l.input.Row(k)[j] = r.squareRate * min(narrow[k], narrow[j])
					output = r.squareOutputRate
				}
			}
		}
		copy(l.out.Data, filled(len(l.out.Data), output))
		for _, h := range l.hidden {
			copy(h.Data, filled(len(h.Data), hidden))
		}
	}
}

func (r recipe) newLearner(net *network[float32], train sample.Pair, rng *rand.Rand) *learner {
	const beta1, beta2 = 0.9, 0.99
	m := &learner{
		adam:    newAdam(net, beta1, beta2),
		train:   newSplit(train),
		average: convert[float32](net),
		rateOf:  net.blank(),
		pass:    newPass[float32](net.dim, net.shapes),
		rng:     rng,
	}
	r.setRates(m.rateOf, train.Target)
	m.rates = m.rateOf.all
	m.move = m.adam.move
	if r.sharp {
		m.sharpeners = newSharpeners(net)
		m.move = newSoap(m.adam).move
	}
	return m
}

package icnn

import (
	"context"
	"math/rand/v2"
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// split is one side of a problem for one network: rows to learn from, or rows to stop by.
type split struct {
	source, target *rows
	tracker        *tracker
}

func newSplit(pair sample.Pair) split {
	s := split{source: newRows(pair.Source), target: newRows(pair.Target)}
	s.tracker = newTracker(s.target.points)
	return s
}

// addGradient adds to sum the gradient of J = E f(x) + E f*(y) on a batch of each side. By the envelope theorem
// it is that of E f(x) − E f(z) with the targets' preimages z held still.
func (s split) addGradient(p *pass[float32], net, sum *network[float32], batch int, rng *rand.Rand, plan schedule) {
	side := func(r *rows, from points, sign float32) {
		size := min(batch, len(r.order))
		for left := size; left > 0; {
			tile := r.draw(min(left, tileRows), rng)
			left -= len(tile)
			if r == s.target {
				s.tracker.follow(p, net, tile, plan.effort)
			}
			r.load(p, from, tile, sign/float32(size))
			if r == s.source {
				r.jitter(p, tile, plan.jitter, rng)
			}
			p.forward(net, len(tile))
			p.backward(net)
			p.addWeightGradient(sum)
		}
	}
	side(s.source, s.source.points, 1)
	side(s.target, s.tracker.preimages, -1)
}

// score returns J, less the constant that the curvature floor adds on the source.
func (s split) score(ctx context.Context, p *pass[float32], net *network[float32], limit effort) float64 {
	j := 0.0
	for tile := range slices.Chunk(s.source.sorted, tileRows) {
		s.source.load(p, s.source.points, tile, 1)
		p.forward(net, len(tile))
		for k, i := range tile {
			j += float64(s.source.weights[i]) * float64(p.value[k]) / float64(len(s.source.order))
		}
	}
	for tile := range slices.Chunk(s.target.sorted, tileRows) {
		if ctx.Err() != nil {
			return 0
		}
		s.tracker.follow(p, net, tile, limit)
		for k, i := range tile {
			j -= float64(s.target.weights[i]) * float64(s.tracker.objectives[k]) / float64(len(s.target.order))
		}
	}
	return j
}

// learner is one network in training, with the running average of its weights, which is what is scored and kept.
type learner struct {
	*adam
	// move is the optimiser's: plain Adam's, or that of [soap].
	move        func(kernel.AdamStep)
	train, stop split
	average     *network[float32]
	rateOf      *network[float32] // the optimiser's rates, seen as a network
	sharpeners  []*sharpener
	pass        *pass[float32]
	rng         *rand.Rand
}

var scoringEffort = effort{steps: 40, tolerance: 1e-4}

// averagedShare is about the share of the steps so far that the average reaches back over.
const averagedShare = 0.12

// advance takes some steps, and returns the held-out J of the averaged weights.
func (m *learner) advance(ctx context.Context, steps int, s schedule) float64 {
	blend := make([]float32, 2)
	for range steps {
		if ctx.Err() != nil {
			return 0
		}
		if s.progress(m.steps) == 1 {
			break
		}
		m.train.addGradient(m.pass, m.net, m.gradient, s.batchRows, m.rng, s)
		m.update(s.ratesAt(m.steps))
		blend[0] = float32(1 / (1 + averagedShare*float64(m.steps)))
		blend[1] = -blend[0]
		kernel.AddScaled(m.average.all, blend[1:], m.average.all)
		kernel.AddScaled(m.average.all, blend, m.net.all)
	}
	m.average.refresh()
	return m.stop.score(ctx, m.pass, m.average, scoringEffort)
}

func (m *learner) update(rate, sharpening float64) {
	const leastTemperature = 1e-3 // keeps the rate of a temperature at zero positive
	for _, s := range m.sharpeners {
		s.measure(m.net, m.gradient)
	}
	for l, layer := range m.net.layers {
		if layer.activation == logSumExp {
			// The output weight is the pool's temperature, which is better moved by ratios.
			m.rateOf.layers[l].out.Data[0] = temperatureRate * (layer.out.Data[0] + leastTemperature)
		}
	}
	step := m.next(1)
	correction := step.Step // of Adam's bias
	step.Step = correction * rate
	m.move(step)
	step.Step = correction * sharpening
	for _, s := range m.sharpeners {
		s.move(m.net, step)
	}
	m.net.refresh()
}

package icnn

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// MinMaxSettings control [FitMinMax].
type MinMaxSettings struct {
	// Width is the size of each of the three hidden layers.
	Width int
	// Negativity is the penalty on the conjugate network's negative weights. Zero clips them.
	Negativity float64
	// Moments is the penalty that matches the mean and deviation of the conjugate's images to the source's.
	Moments float64
	// Epochs is the number of passes over the data, and Rate the first learning rate, which halves every second epoch.
	Epochs int
	Rate   float64
	Seed   uint64
}

// conjugateSteps is the number of steps on g for each step on f.
const conjugateSteps = 25

// paperShapes is three softplus layers with skip connections, the first squared, plus a squared linear term.
func paperShapes(dim, width int) []shape {
	return []shape{
		{squaredSoftplus, width, nil, false},
		{softplus, width, []int{0}, false},
		{softplus, width, []int{1}, true},
		{square, dim, nil, true},
	}
}

// randomNetwork draws each weight uniformly within the reciprocal root of its fan-in, and clips those that may not be negative.
func randomNetwork[T kernel.Float](dim int, shapes []shape, rng *rand.Rand) *network[T] {
	n := newNetwork[T](dim, shapes)
	for _, l := range n.layers {
		fill := func(m kernel.Mat[T], fanIn int, least float64) {
			for i := range m.Rows {
				for j := range m.Cols {
					m.Row(i)[j] = T(max(least, 2*rng.Float64()-1) / math.Sqrt(float64(fanIn)))
				}
			}
		}
		fill(l.input, dim, -1)
		// Non-negative weights add up where signed ones would cancel, so they start smaller.
		for _, h := range l.hidden {
			fill(h, h.Rows*h.Rows/16+1, 0)
		}
		if l.activation == square {
			copy(l.out.Data[:l.width], filled[T](l.width, 1))
		} else if l.output {
			fill(l.out, l.width, 0)
		}
	}
	n.refresh()
	return n
}

// game is the two networks of the min-max scheme: the potential f, and g, which stands in for its conjugate.
type game[T kernel.Float] struct {
	f, g         *network[T]
	onF, onG     *pass[T]
	tangent      *tangent[T]
	sourceMean   []float64
	sourceSpread []float64
}

func newGame[T kernel.Float](f, g *network[T], source sample.Set) *game[T] {
	m := &game[T]{
		f:       f,
		g:       g,
		onF:     newPass[T](f.dim, f.shapes),
		onG:     newPass[T](g.dim, g.shapes),
		tangent: newTangent[T](g.dim, g.shapes),
	}
	m.sourceMean = source.Mean()
	m.sourceSpread = source.Variances(m.sourceMean)
	for k, variance := range m.sourceSpread {
		m.sourceSpread[k] = math.Sqrt(variance)
	}
	return m
}

// pullBack evaluates g at the targets loaded in its pass, and loads their images into the pass of f.
func (m *game[T]) pullBack(rows int) {
	m.onG.evaluate(m.g, rows)
	for i := range rows {
		copy(m.onF.point(i), m.onG.gradient.Row(i))
	}
}

// conjugateGradient adds to sum the gradient in g's weights of the loss E f(∇g(y)) − y·∇g(y), plus the moment penalty,
// on the targets loaded in g's pass, and returns that loss.
func (m *game[T]) conjugateGradient(sum *network[T], rows int, moments float64) (loss float64) {
	const leastVariance = 1e-12 // keeps the spread, which is a divisor, above zero
	m.pullBack(rows)
	for i := range rows {
		m.onF.seeds.Data[i] = 1
	}
	m.onF.evaluate(m.f, rows)
	n := float64(rows)
	direction := m.tangent.direction
	for k := range m.f.dim {
		mean, square := 0.0, 0.0
		for i := range rows {
			z := float64(m.onF.point(i)[k])
			mean += z / n
			square += z * z / n
		}
		spread := math.Sqrt(max(square-mean*mean, leastVariance))
		meanMiss, spreadMiss := mean-m.sourceMean[k], spread-m.sourceSpread[k]
		loss += moments * (meanMiss*meanMiss + spreadMiss*spreadMiss)
		for i := range rows {
			z, y := float64(m.onF.point(i)[k]), float64(m.onG.point(i)[k])
			direction.Row(i)[k] = T((float64(m.onF.gradient.Row(i)[k]) - y + 2*moments*(meanMiss+spreadMiss*(z-mean)/spread)) / n)
			loss -= y * z / n
		}
	}
	m.tangent.addWeightGradient(m.onG, m.g, sum)
	for _, v := range m.onF.value[:rows] {
		loss += float64(v) / n
	}
	return loss
}

// addMean adds to sum the gradient in the weights of sign times the mean of f over the rows loaded in its pass.
func (m *game[T]) addMean(sum *network[T], rows int, sign T) {
	for i := range rows {
		m.onF.seeds.Data[i] = sign / T(rows)
	}
	m.onF.forward(m.f, rows)
	m.onF.backward(m.f)
	m.onF.addWeightGradient(sum)
}

// FitMinMax trains the paper's network by the min-max scheme of Makkuva et al. (2020).
// The samples should be about centred and of unit scale.
func FitMinMax(ctx context.Context, source, target sample.Set, s MinMaxSettings) (*Potential, error) {
	const beta1, beta2 = 0.5, 0.99
	d := source.Cols
	rng := rand.New(rand.NewPCG(s.Seed, minMaxStream))
	if d > mostMinMaxDim {
		return nil, errTooWide
	}
	shapes := paperShapes(d, s.Width)
	f := randomNetwork[float32](d, shapes, rng)
	g := randomNetwork[float32](d, shapes, rng)
	m := newGame(f, g, source)
	onF, onG := newAdam(m.f, beta1, beta2), newAdam(m.g, beta1, beta2)
	drawX, drawY := sampler(source, rng), sampler(target, rng)
	batches := max(1, max(source.Rows, target.Rows)/tileRows)
	for step := 0; step < s.Epochs*batches && ctx.Err() == nil; step++ {
		rate := math.Ldexp(s.Rate, -step/batches/2)
		drawY(m.onG)
		for range conjugateSteps {
			loss := m.conjugateGradient(onG.gradient, tileRows, s.Moments)
			if !finite(loss) {
				return nil, ErrDiverged
			}
			onG.step(rate, 2*s.Negativity)
		}
		m.pullBack(tileRows)
		m.addMean(onF.gradient, tileRows, -1)
		drawX(m.onF)
		m.addMean(onF.gradient, tileRows, 1)
		onF.step(rate, 0)
	}
	identity := &potential.Quadratic{A: potential.ScalarForm(1), From: make([]float64, d), To: make([]float64, d)}
	unchanged := newChart(identity, identity.A.Matrix(d), 1)
	return newPotential(unchanged, 0, []*network[float32]{m.f}), ctx.Err()
}

const mostMinMaxDim = 2048

var errTooWide = fmt.Errorf("the paper's network takes up to %d columns; reduce them with PCA", mostMinMaxDim)

// sampler returns a function that loads a pass with a batch drawn by weight.
func sampler(s sample.Set, rng *rand.Rand) func(*pass[float32]) {
	cumulative := floats.CumSum(make([]float64, s.Rows), s.Weights)
	return func(p *pass[float32]) {
		for k := range tileRows {
			i, _ := slices.BinarySearch(cumulative, rng.Float64())
			kernel.Convert(p.point(k), s.Row(min(i, s.Rows-1)))
		}
	}
}

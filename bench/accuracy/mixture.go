package main

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/exactot"
	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// oracleMixture fits a normal mixture to each sample, pairs the components by their means, and moves each point by the Gaussian
// maps of the components that it is likely to be from. The number of components is the one with the least true error.
func (t task) oracleMixture() float64 {
	const mostComponents, mostColumns = 8, 64
	least := math.Inf(1)
	for count := 2; count <= mostComponents && t.source.Cols <= mostColumns; count++ {
		source, target := fitMixture(t.source, count), fitMixture(t.target, count)
		if len(source) != len(target) {
			continue
		}
		images, chances := sample.NewMatrix(t.fresh.Rows, t.fresh.Cols), source.posteriors(t.fresh).chances
		for _, pairing := range pairComponents(source, target) {
			_, moved := Eval(Must(gaussian.Fit(source[pairing.From].Set, target[pairing.To].Set)), t.fresh)
			for i := range images.Rows {
				floats.AddScaled(images.Row(i), chances.Row(i)[pairing.From]*pairing.Mass*float64(len(source)), moved.Row(i))
			}
		}
		least = min(least, problem.UVP(images, t.truth))
	}
	return least
}

func pairComponents(source, target mixture) []exactot.Move {
	means := func(m mixture) sample.Set {
		var rows [][]float64
		for _, c := range m {
			rows = append(rows, c.Mean())
		}
		return sample.Uniform(Must(sample.FromRows(rows)))
	}
	return Must(exactot.Solve(context.Background(), means(source), means(target), nil)).Moves
}

// component has every row, weighted by its chance of being the component's.
type component struct {
	sample.Set
	share float64
}

type mixture []component

// fitMixture runs expectation–maximisation from the best of several k-means starts.
func fitMixture(points sample.Matrix, count int) mixture {
	const starts, stepsToChoose, steps = 8, 2, 25
	rng := rand.New(rand.NewPCG(1, uint64(count)))
	iterate := func(p posteriors, steps int) posteriors {
		for range steps {
			p = mixtureOf(points, p.chances).posteriors(points)
		}
		return p
	}
	best := posteriors{likelihood: math.Inf(-1)}
	for range starts {
		start := posteriors{chances: sample.NewMatrix(points.Rows, count)}
		for i, c := range cluster.Nearest(points, cluster.Centres(points, count, rng)) {
			start.chances.Row(i)[c] = 1
		}
		if p := iterate(start, stepsToChoose); p.likelihood > best.likelihood {
			best = p
		}
	}
	return mixtureOf(points, iterate(best, steps).chances)
}

// mixtureOf leaves out a component with too few rows for a covariance.
func mixtureOf(points, chances sample.Matrix) (m mixture) {
	for c := range chances.Cols {
		weights := chances.Column(c)
		if rows := floats.Sum(weights); rows > 2 {
			floats.Scale(1/rows, weights)
			m = append(m, component{sample.Set{Matrix: points, Weights: weights}, rows / float64(points.Rows)})
		}
	}
	return m
}

// posteriors has each row's chance of each component, and the rows' log-likelihood less a constant.
type posteriors struct {
	chances    sample.Matrix
	likelihood float64
}

func (m mixture) posteriors(points sample.Matrix) posteriors {
	const ridge = 1e-6
	p := posteriors{chances: sample.NewMatrix(points.Rows, len(m))}
	for c, each := range m {
		mean := each.Mean()
		variances, axes, _ := linalg.Eigen(linalg.Covariance(each.Set, mean))
		floats.AddConst(ridge*floats.Max(variances), variances)
		level := math.Log(each.share)
		for _, variance := range variances {
			level -= math.Log(variance) / 2
		}
		whitening := linalg.Transpose(linalg.ScaleRows(axes, func(k int) float64 { return 1 / math.Sqrt(variances[k]) }))
		whitened, centre := linalg.Mul(points, whitening), linalg.Mul(sample.Matrix{Rows: 1, Cols: len(mean), Data: mean}, whitening)
		for i := range points.Rows {
			distance := floats.Distance(whitened.Row(i), centre.Data, 2)
			p.chances.Row(i)[c] = level - distance*distance/2
		}
	}
	for i := range points.Rows {
		logs := p.chances.Row(i)
		total := floats.LogSumExp(logs)
		p.likelihood += total
		for c := range logs {
			logs[c] = math.Exp(logs[c] - total)
		}
	}
	return p
}

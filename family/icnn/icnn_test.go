package icnn

import (
	"errors"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	splitter "brenier.example/brenier/internal/selection/split"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// checkWeightGradient compares a gradient with central differences of loss in every weight of n.
func checkWeightGradient(t *testing.T, n, gradient *network[float64], loss func() float64, tolerance float64) {
	t.Helper()
	const step = 1e-5
	gradient.clearPadding()
	slopes := gradient.matrices()
	for k, m := range n.matrices() {
		for i := range m.Rows {
			differences := make([]float64, m.Cols)
			for j := range differences {
				for _, sign := range []float64{1, -1} {
					m.Row(i)[j] += sign * step
					n.refresh()
					differences[j] += sign * loss() / (2 * step)
					m.Row(i)[j] -= sign * step
				}
			}
			Close(t, "a weight's gradient", slopes[k].Row(i)[:m.Cols], differences, tolerance)
		}
	}
}

func startingNetwork(r Recipe, d, depth int) *network[float64] {
	return convert[float64](recipes[r].start(sample.Uniform(Normal(Rand(1), 30, d)), 5, depth, Rand(2)))
}

func loadPass[T kernel.Float](p *pass[T], x sample.Matrix) {
	for i := range x.Rows {
		kernel.Convert(p.point(i), x.Row(i))
	}
}

func TestGradientsInInputsAndWeights(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		const d = 3
		x, seeds := Normal(Rand(3), 7, d), Normal(Rand(4), 1, 7).Data
		for _, n := range []*network[float64]{
			startingNetwork(Sharp, d, 3), startingNetwork(Smooth, d, 1), randomNetwork[float64](d, paperShapes(d, 5), Rand(5)),
		} {
			axes := sample.Matrix{Rows: d, Cols: d + 1, Data: []float64{0, 1, 0, 0, 0.6, 0, 0.8, 0, 0, 0, 0, 1}}
			f := newPotential(newChart(Scaling(d+1, 1), axes, 1.7), 0.02, []*network[float64]{n, n})
			CheckGradient(t, f, Normal(Rand(6), 70, d+1), 1e-5, 1e-7)
			p, gradient := newPass[float64](d, n.shapes), n.blank()
			loadPass(p, x)
			copy(p.seeds.Data, seeds)
			p.evaluate(n, x.Rows)
			p.addWeightGradient(gradient)
			checkWeightGradient(t, n, gradient, func() float64 {
				p.forward(n, x.Rows)
				return floats.Dot(seeds, p.value[:x.Rows])
			}, 1e-7)
		}
	})
}

func TestGradientsOfTheMinMaxLosses(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		const d, rows = 3, 9
		rng, shapes := Rand(1), paperShapes(d, 6)
		x, y := Normal(rng, rows, d), Normal(rng, rows, d)
		m := newGame(randomNetwork[float64](d, shapes, rng), randomNetwork[float64](d, shapes, rng), sample.Uniform(x))
		loadPass(m.onG, y)
		gradient := m.g.blank()
		m.conjugateGradient(gradient, rows, 0.3)
		checkWeightGradient(t, m.g, gradient, func() float64 { return m.conjugateGradient(m.g.blank(), rows, 0.3) }, 1e-7)

		loss := func(sum *network[float64]) float64 {
			m.pullBack(rows)
			m.addMean(sum, rows, -1)
			behind := floats.Sum(m.onF.value)
			loadPass(m.onF, x)
			m.addMean(sum, rows, 1)
			return (floats.Sum(m.onF.value) - behind) / rows
		}
		gradient = m.f.blank()
		loss(gradient)
		checkWeightGradient(t, m.f, gradient, func() float64 { return loss(m.f.blank()) }, 1e-7)
	})
}

// The training gradient, with its tracked preimages, against differences of J from the certified solver.
func TestGradientOfTheSemiDual(t *testing.T) {
	const d = 2
	rng, n := Rand(1), startingNetwork(Sharp, d, 2)
	source, target := Weighted(rng, Normal(rng, 25, d)), Weighted(rng, Normal(rng, 20, d))
	single := convert[float32](n)
	gradient := single.blank()
	newSplit(
		sample.Pair{Source: source, Target: target},
	).addGradient(newPass[float32](d, n.shapes), single, gradient, 1000, rng, schedule{effort: effort{200, 1e-11}})
	checkWeightGradient(t, n, convert[float64](gradient), func() float64 {
		f := newPotential(newChart(Scaling(d, 1), Scaling(d, 1).A.Matrix(d), 1), curvatureFloor, []*network[float64]{n})
		solver := potential.Solver{Guide: Scaling(d, 1), Floor: potential.ScalarForm(curvatureFloor), Gap: 1e-16}
		values, _ := Eval(f, source.Matrix)
		return floats.Dot(
			source.Weights,
			values,
		) + floats.Dot(
			target.Weights,
			Must(solver.Solve(t.Context(), f, target.Matrix, sample.Matrix{})).Value,
		)
	}, 1e-3)
}

func TestSharpeningGradient(t *testing.T) {
	n, x := convert[float32](startingNetwork(Sharp, 3, 2)), Normal(Rand(1), 8, 3)
	value := func(n *network[float32]) (float64, *network[float32]) {
		p, gradient := newPass[float32](3, n.shapes), n.blank()
		loadPass(p, x)
		p.evaluate(n, x.Rows)
		p.addWeightGradient(gradient)
		gradient.clearPadding()
		total := 0.0
		for _, v := range p.value {
			total += float64(v)
		}
		return total, gradient
	}
	_, gradient := value(n)
	for _, s := range newSharpeners(n) {
		const step = 0.01
		s.measure(n, gradient)
		// With no memory, Adam scales each unit by 1 ∓ step, against the sign of its derivative.
		at := func(step float64) float64 {
			moved := convert[float32](n)
			s.move(moved, kernel.AdamStep{MeanRate: 1, SquareRate: 1, Step: step, Epsilon: 1e-12})
			moved.refresh()
			v, _ := value(moved)
			return v
		}
		want := 0.0
		for j, g := range s.gradient[:n.layers[s.layer].width] {
			if j == 0 || n.layers[s.layer].activation == softplus {
				want += math.Abs(float64(g))
			}
		}
		Close(t, "the change from sharpening", []float64{(at(-step) - at(step)) / (2 * step)}, []float64{want}, 5e-3)
	}
}

func TestTrainedPotentialsAreConvexAndBeatTheGaussian(t *testing.T) {
	for seed, name := range []string{"clustered", "skewed", "radial", "clustered"} {
		rng, d := Rand(seed), []int{5, 2, 8, 17}[seed]
		p := Must(problem.New(name, d, rng))
		source, target, fresh := sample.Uniform(p.Source(1500, rng)), Weighted(rng, p.Target(1200, rng)), p.Source(500, rng)
		g := Must(gaussian.Fit(source, target))
		settings := Settings{Recipe: []Recipe{Sharp, Smooth, Smooth, Sharp}[seed], Depth: 2 + seed%2, Steps: 400}
		f := Must(Fit(t.Context(), sample.Pair{Source: source, Target: target}, g, splitter.Splitter, settings))
		minMax := MinMaxSettings{Width: 8, Negativity: 0.01 * float64(seed%2), Moments: 0.01, Epochs: 2, Rate: 1e-2}
		paper := Must(FitMinMax(t.Context(), source, target, minMax))
		for _, scale := range []float64{0.1, 1, 30} {
			x := Affine(Normal(rng, 128, d), scale, 0)
			if err := errors.Join(potential.CheckConvex(t.Context(), f, x), potential.CheckConvex(t.Context(), paper, x)); err != nil {
				t.Errorf("%s at the scale %v: %v", name, scale, err)
			}
		}
		_, ours := Eval(f, fresh)
		_, fast := Eval(f.Fast(), fresh)
		_, affine := Eval(g, fresh)
		Close(t, "the fast twin", fast.Data, ours.Data, 1e-4)
		if a, b := problem.UVP(ours, p.Map(fresh)), problem.UVP(affine, p.Map(fresh)); a > 0.6*b {
			t.Errorf("%s: the network's error is %.2f, and the Gaussian map's %.2f", name, a, b)
		}
	}
}

func TestMinMaxTrainingLearnsAnAffineMap(t *testing.T) {
	rng := Rand(1)
	source, target, fresh := sample.Uniform(Normal(rng, 1200, 2)), sample.Uniform(Affine(Normal(rng, 1200, 2), 1.5, 0.3)), Normal(rng, 300, 2)
	_, images := Eval(Must(FitMinMax(t.Context(), source, target, MinMaxSettings{Width: 16, Epochs: 12, Rate: 2e-2})), fresh)
	if uvp := problem.UVP(images, Affine(fresh, 1.5, 0.3)); uvp > 3 {
		t.Errorf("the error is %.1f%%", uvp)
	}
}

func TestDivergenceIsAnError(t *testing.T) {
	rng := Rand(1)
	source, target := sample.Uniform(Normal(rng, 200, 3)), sample.Uniform(Normal(rng, 200, 3))
	_, direct := Fit(t.Context(), sample.Pair{Source: source, Target: target}, Scaling(3, 1), splitter.Splitter, Settings{Rate: 1e6})
	_, minMax := FitMinMax(t.Context(), source, target, MinMaxSettings{Width: 8, Epochs: 2, Rate: 1e9})
	if !errors.Is(direct, ErrDiverged) || !errors.Is(minMax, ErrDiverged) {
		t.Errorf("got %v and %v", direct, minMax)
	}
}

func TestADivergedRunIsRepeatedAtALowerRate(t *testing.T) {
	kept := recipes[Smooth]
	defer func() { recipes[Smooth] = kept }()
	rng := Rand(1)
	pair := sample.Pair{Source: sample.Uniform(Normal(rng, 200, 3)), Target: sample.Uniform(Normal(rng, 200, 3))}
	fitAt := func(rate float64) error {
		_, err := Fit(t.Context(), pair, Scaling(3, 1), splitter.Splitter, Settings{Recipe: Smooth, Rate: rate, Steps: 50})
		return err
	}
	reckless := kept
	for fitAt(reckless.rate) == nil {
		reckless.rate *= 2
	}
	recipes[Smooth] = reckless
	if err := fitAt(0); err != nil {
		t.Errorf("from the rate %v: %v", reckless.rate, err)
	}
}

// With many rows, each preimage is stale when its row is drawn.
func TestMoreRowsGiveABetterNetwork(t *testing.T) {
	p := Must(problem.New("clustered", 8, Rand(1)))
	fresh := p.Source(1000, Rand(2))
	var errs []float64
	for _, rows := range []int{3000, 150_000} {
		rng := Rand(rows)
		pair := sample.Pair{Source: sample.Uniform(p.Source(rows, rng)), Target: sample.Uniform(p.Target(rows, rng))}
		f := Must(Fit(t.Context(), pair, Must(gaussian.Fit(pair.Source, pair.Target)), splitter.Splitter, Settings{Steps: 1500}))
		_, images := Eval(f, fresh)
		errs = append(errs, problem.UVP(images, p.Map(fresh)))
	}
	if errs[1] > errs[0]/2 {
		t.Errorf("the errors are %.3f", errs)
	}
}

func TestSpareTimeBuysABetterNetwork(t *testing.T) {
	rng := Rand(4)
	p := Must(problem.New("clustered", 4, rng))
	pair := sample.Pair{Source: sample.Uniform(p.Source(3*manyRows, rng)), Target: sample.Uniform(p.Target(3*manyRows, rng))}
	fresh, g := p.Source(2000, rng), Must(gaussian.Fit(pair.Source, pair.Target))
	var errs []float64
	for _, until := range []time.Time{time.Now(), {}, time.Now().Add(time.Hour)} {
		settings := Settings{Recipe: Smooth, Width: 8, Networks: 1, Until: until}
		_, images := Eval(Must(Fit(t.Context(), pair, g, splitter.Splitter, settings)), fresh)
		errs = append(errs, problem.UVP(images, p.Map(fresh)))
	}
	if !(errs[0] > errs[1] && errs[1] > errs[2]) {
		t.Errorf("with no time, the usual steps and ample time, the errors are %.3f", errs)
	}
}

func TestEveryBatchCoversTheSampleEvenly(t *testing.T) {
	rng := Rand(1)
	r := newRows(sample.Uniform(Normal(rng, 4001, 1)))
	seen := map[int]bool{}
	for len(seen) < 4001 {
		batch, positive := r.draw(4*tileRows, rng), 0
		for _, i := range batch {
			if seen[i] {
				t.Fatalf("row %d came twice in one pass", i)
			}
			seen[i] = true
			if r.points.row(i)[0] > 0 {
				positive++
			}
		}
		// Among rows drawn independently, half of the batches would be off by more.
		if off := math.Abs(float64(positive) - float64(len(batch))/2); off > 5 {
			t.Errorf("%d of %d rows are positive", positive, len(batch))
		}
	}
}

func TestAxesSettleOnTheEigenvectors(t *testing.T) {
	const size = 20
	gradients := linalg.ScaleRows(Normal(Rand(1), size, 6), func(i int) float64 { return float64(1 + i) })
	packed := kernel.Pack[float32](size, 6, gradients.Data)
	a := newAxes(size)
	for range 200 {
		a.observe(packed, packed.Transposed())
		a.refresh()
	}
	found := sample.NewMatrix(size, size)
	a.forward.Unpack(found.Data)
	Close(t, "the axes' products", linalg.Gram(found).Data, Scaling(size, 1).A.Matrix(size).Data, 1e-4)
	_, vectors, _ := linalg.Eigen(linalg.Gram(linalg.Transpose(gradients)))
	for k := range 3 {
		Close(t, "a leading axis", []float64{math.Abs(floats.Dot(found.Row(k), vectors.Row(size-1-k)))}, []float64{1}, 1e-3)
	}
}

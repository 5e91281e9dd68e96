package directions_test

import (
	"math"
	"testing"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/directions"
	"brenier.example/brenier/family/gaussian"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

func fit(t *testing.T, source, target sample.Set) (family.Result, *family.Data) {
	data := &family.Data{Source: source, Target: target, Gaussian: Must(gaussian.Fit(source, target))}
	return Must(directions.Family{}.Fit(t.Context(), data, family.Params{"smoothing": 0.15}, nil)), data
}

func TestObliqueBendsAreFound(t *testing.T) {
	for seed, name := range []string{"directions", "directions", "skewed", "column-wise"} {
		rng := Rand(seed)
		p := Must(problem.New(name, []int{6, 40, 10, 5}[seed], rng))
		result, data := fit(t, sample.Uniform(p.Source(3000, rng)), Weighted(rng, p.Target(4000, rng)))
		fresh := p.Source(2000, rng)
		_, ours := Eval(result.Potential, fresh)
		_, affine := Eval(data.Gaussian, fresh)
		if ratio := problem.Error(ours, p.Map(fresh)) / problem.Error(affine, p.Map(fresh)); ratio > 0.3 {
			t.Errorf("%s: the error is %.2f of the Gaussian map's, and it %s", name, ratio, result.Note)
		}
		if err := potential.CheckConvex(t.Context(), result.Potential, fresh); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The covariances are equal, so the Gaussian map's axes say nothing of where to look.
func TestABendThatKeepsTheVarianceIsFound(t *testing.T) {
	const d = 12
	flatten := func(m sample.Matrix) sample.Matrix {
		out := m.Clone()
		for i := range out.Rows {
			row := out.Row(i)
			along := (row[0] + row[1]) / math.Sqrt2
			change := (math.Tanh(3*along)/0.86 - along) / math.Sqrt2
			row[0], row[1] = row[0]+change, row[1]+change
		}
		return out
	}
	for seed := range 5 {
		rng := Rand(seed)
		result, _ := fit(t, sample.Uniform(Normal(rng, 2000, d)), sample.Uniform(flatten(Normal(rng, 2000, d))))
		fresh := Normal(rng, 1000, d)
		_, images := Eval(result.Potential, fresh)
		if ratio := problem.Error(images, flatten(fresh)) / problem.Error(fresh, flatten(fresh)); ratio > 0.3 {
			t.Errorf("seed %d: %.2f of the change is left, and it %s", seed, ratio, result.Note)
		}
	}
}

func TestNoiseIsNotTakenForDirections(t *testing.T) {
	for seed := range 5 {
		rng := Rand(seed)
		result, _ := fit(t, sample.Uniform(Normal(rng, 1000, 20)), sample.Uniform(Normal(rng, 1000, 20)))
		fresh := Normal(rng, 500, 20)
		_, images := Eval(result.Potential, fresh)
		if uvp := problem.UVP(images, fresh); uvp > 1 {
			t.Errorf("seed %d: the error is %.2f%%, and it %s", seed, uvp, result.Note)
		}
	}
}

func TestConstantAndCopiedColumnsGiveAFiniteMap(t *testing.T) {
	row := func(z []float64) []float64 { return []float64{z[0], 0, z[0], math.Max(z[1], 0)} }
	source := Table(Rand(1), 300, 2, row)
	result, _ := fit(t, sample.Uniform(source), sample.Uniform(Affine(Table(Rand(2), 300, 2, row), 2, 0)))
	_, images := Eval(result.Potential, source)
	if uvp := problem.UVP(images, Affine(source, 2, 0)); !(uvp < 5) {
		t.Errorf("the error is %.2f%%", uvp)
	}
}

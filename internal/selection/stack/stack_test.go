package stack_test

import (
	"math"
	"testing"

	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/stagetest"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
	"brenier.example/brenier/semidual"
)

func stacked(t *testing.T, p *prepare.Problem, folds int, specs ...string) (stack.Result, race.Standings) {
	standings := stagetest.Race(p, folds, stack.Baselines(), specs...)
	return Must(stack.Run(t.Context(), standings, stack.Settings{})), standings
}

func flexibleWeight(r stack.Result) (weight float64) {
	for _, member := range r.Blend {
		if member.Family.Name() == "sinkhorn" {
			weight += member.Weight
		}
	}
	return weight
}

func drawn(name string, rows, dim int) (x, y sample.Matrix) {
	rng := Rand(3)
	p := Must(problem.New(name, dim, rng))
	return p.Source(rows, rng), p.Target(rows, rng)
}

// The clusters' shares are not evened out here, so every flexible map tears them.
func TestTearsAreLeftOut(t *testing.T) {
	const draws = 12
	kept := 0.0
	for seed := range draws {
		rng := Rand(seed)
		p := problem.Mixture{Dim: 2, Clusters: 5, Separation: 9, Change: problem.Shifted}.New(rng)
		result, _ := stacked(t, stagetest.Problem(p.Source(800, rng), p.Target(800, rng)), 0, "sinkhorn:eps=1,0.3,0.1")
		kept += flexibleWeight(result) / draws
	}
	if kept > 0.05 {
		t.Errorf("the flexible maps keep %.2f of the weight", kept)
	}
}

func TestEachAffineMapIsFoundWhenItIsTrue(t *testing.T) {
	stretched := func(m sample.Matrix) sample.Matrix {
		for i := range m.Rows {
			m.Row(i)[0] *= 3
		}
		return m
	}
	for want, change := range map[string]func(sample.Matrix) sample.Matrix{
		"identity":           func(m sample.Matrix) sample.Matrix { return m },
		"shift":              func(m sample.Matrix) sample.Matrix { return Affine(m, 1, 0.5) },
		"gaussian-isotropic": func(m sample.Matrix) sample.Matrix { return Affine(m, 2, 0.5) },
		"gaussian-shrunk":    stretched,
	} {
		const draws = 20
		weight := 0.0
		for seed := range draws {
			rng := Rand(seed)
			result, _ := stacked(t, stagetest.Problem(Normal(rng, 500, 4), change(Normal(rng, 500, 4))), 0)
			weight += result.Params().Number(want) / draws
		}
		if weight < 0.6 {
			t.Errorf("%s has the mean weight %.2f", want, weight)
		}
	}
}

// Between a shift and a map whose slopes all differ clearly lie maps that neither the shrunk one nor the full one fits best.
func TestTheAffineBlendIsNearlyAsGoodAsTheBestAffineMap(t *testing.T) {
	const draws = 10
	for _, d := range []int{3, 16} {
		for _, spread := range []float64{0.1, 0.2, 0.4, 0.8, 2} {
			reshaped := func(m sample.Matrix) sample.Matrix {
				out := m.Clone()
				for i := range out.Data {
					out.Data[i] *= 1 + spread*float64(i%d)/float64(d-1)
				}
				return out
			}
			errors := map[string]float64{}
			for seed := range draws {
				rng := Rand(seed)
				p, fresh := stagetest.Problem(Normal(rng, 1000, d), reshaped(Normal(rng, 1000, d))), Normal(rng, 500, d)
				result, standings := stacked(t, p, 0)
				maps := map[string]potential.Potential{stack.Name: result.OnFold(0)}
				for _, r := range standings.Results {
					maps[r.ID] = r.Fits[0]
				}
				for id, f := range maps {
					_, images := Eval(f, p.Frame.Enter(&p.Frame.Source, fresh))
					errors[id] += problem.Error(images, p.Frame.Enter(&p.Frame.Target, reshaped(fresh)))
				}
			}
			ratio := errors[stack.Name] / min(errors["shift"], errors["gaussian-full"])
			t.Logf("d=%d, slopes up to %v: %.2f", d, 1+spread, ratio)
			if ratio > 1.25 {
				t.Errorf("d=%d, slopes up to %v: the errors are %v", d, 1+spread, errors)
			}
		}
	}
}

func TestAStackOfOneMapDoesNotLeadIt(t *testing.T) {
	result, standings := stacked(t, stagetest.Problem(drawn("logsumexp", 2000, 4)), 0, "sinkhorn:eps=0.003")
	lead := semidual.Difference(standings.Folds.HeldOut, standings.Results[len(standings.Results)-1].Score, result.Score)
	if weight := flexibleWeight(result); weight < 0.8 || math.Abs(lead.Value) > 3*lead.Stderr {
		t.Errorf("with the weight %.2f on one map, the stack leads it by %+v", weight, lead)
	}
}

func TestFoldsThatAreNotKeptAreScoredToo(t *testing.T) {
	p := stagetest.Problem(drawn("clustered", 400, 2))
	few, _ := stacked(t, p, 20, "sinkhorn:eps=0.2")
	many, standings := stacked(t, p, 50, "sinkhorn:eps=0.2")
	if len(standings.Folds.Kept) == 50 || len(many.Score.TargetTerms) != 400 {
		t.Fatalf("%d folds were kept, and %d rows scored", len(standings.Folds.Kept), len(many.Score.TargetTerms))
	}
	Close(t, "J", []float64{many.Score.J}, []float64{few.Score.J}, 0.02)
}

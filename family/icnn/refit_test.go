package icnn

import (
	"testing"

	"brenier.example/brenier/family/gaussian"
	splitter "brenier.example/brenier/internal/selection/split"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

func TestOnlyNetworksThatRanOutOfStepsTrainOn(t *testing.T) {
	rng := Rand(2)
	p := Must(problem.New("clustered", 4, rng))
	fresh := p.Source(2000, rng)
	errorOf := func(f potential.Potential) float64 {
		_, images := Eval(f, fresh)
		return problem.UVP(images, p.Map(fresh))
	}
	fit := func(rows int, s Settings) (*Potential, sample.Pair) {
		pair := sample.Pair{Source: sample.Uniform(p.Source(rows, rng)), Target: sample.Uniform(p.Target(rows, rng))}
		g := Must(gaussian.Fit(pair.Source, pair.Target))
		return Must(Fit(t.Context(), pair, g, splitter.Splitter, s)), pair
	}

	hurried, pair := fit(4000, Settings{Steps: 20})
	restored := Must(Family{}.Restore(Must(hurried.Record()), 4)).(*Potential)
	before, after := errorOf(restored), errorOf(restored.finished(t.Context(), pair, Settings{}))
	if after > 0.7*before {
		t.Errorf("the error went from %.3f to %.3f", before, after)
	}

	overfitted, pair := fit(200, Settings{})
	if overfitted.finished(t.Context(), pair, Settings{}) != overfitted {
		t.Error("networks that had begun to overfit trained on")
	}
}

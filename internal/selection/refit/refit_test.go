package refit_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/refit"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/internal/selection/stagetest"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

func TestARefitSeesEveryRowOrSaysWhyNot(t *testing.T) {
	p := stagetest.Problem(Normal(Rand(1), 100, 2), Normal(Rand(2), 100, 2))
	results := stagetest.Race(p, 1, nil, "gaussian:covariance=full", "sinkhorn:eps=0.5").Results
	blend := stack.Blend{{Result: results[0], Weight: 0.5}, {Result: results[1], Weight: 0.5}}
	all := Must(split.Training(p, p.Pair, split.Settings{}))

	// Both maps take the mean of the sources that they were fitted on to that of the targets.
	whole := Must(refit.Run(t.Context(), blend, all, refit.Settings{}))
	_, images := Eval(whole.Potential, p.Source.Matrix)
	Close(t, "the mean image", sample.Uniform(images).Mean(), p.Target.Mean(), 1e-3)

	late := Must(refit.Run(t.Context(), blend, all, refit.Settings{Budget: policy.Budget{Start: time.Now(), Length: 1}}))
	if whole.Shortfalls != nil || len(late.Shortfalls) != 1 || !strings.HasPrefix(late.Shortfalls[0], "sinkhorn-eps0.5 is as fitted") {
		t.Errorf("the shortfalls are %q, and with no time %q", whole.Shortfalls, late.Shortfalls)
	}
}

// elastic notes how long each of its fits is given.
type elastic struct {
	gaussian.Shift
	given *[]time.Duration
}

func (elastic) Traits() family.Traits { return family.Traits{Elastic: true} }

func (e elastic) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	if !data.Until.IsZero() {
		*e.given = append(*e.given, time.Until(data.Until))
	}
	return e.Shift.Fit(ctx, data, params, nil)
}

func TestElasticMembersShareWhatIsLeftOfABudget(t *testing.T) {
	p := stagetest.Problem(Normal(Rand(1), 100, 2), Normal(Rand(2), 100, 2))
	result, all := stagetest.Race(p, 1, nil, "gaussian:covariance=full").Results[0], Must(split.Training(p, p.Pair, split.Settings{}))
	var given []time.Duration
	result.Family = elastic{given: &given}
	blend := stack.Blend{{Result: result, Weight: 0.3}, {Result: result, Weight: 0.6}, {Result: result, Weight: 0.1}}

	Must(refit.Run(t.Context(), blend, all, refit.Settings{Budget: policy.Budget{Start: time.Now(), Length: 100 * time.Hour}}))
	var hours []float64
	for _, span := range given {
		hours = append(hours, span.Hours())
	}
	// The first takes none of its third, so the second has it all. The light member gets no spare time.
	Close(t, "the hours given", hours, []float64{100 * policy.ElasticEnd / 3, 100 * policy.ElasticEnd}, 0.01)
}

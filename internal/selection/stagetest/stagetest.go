// Package stagetest runs the early stages of a selection, for the tests of the later ones.
package stagetest

import (
	"context"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/split"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

// Problem prepares two samples as they are.
func Problem(source, target sample.Matrix) *prepare.Problem {
	return Must(prepare.Run(context.Background(), []sample.Input{{Points: source}, {Points: target}}, prepare.Settings{}))
}

// Candidates enters specs of the quick families after those given.
func Candidates(folds *split.Folds, given []race.Candidate, texts ...string) []race.Candidate {
	var specs []race.Spec
	for _, text := range texts {
		specs = append(specs, Must(race.ParseSpec(text, []family.Family{gaussian.Family{}, sinkhorn.Family{}})))
	}
	return append(given, Must(race.Enter(specs, folds.Kept[0].Train))...)
}

// Race cuts a problem into folds, and races the given candidates and those of the specs.
func Race(p *prepare.Problem, folds int, given []race.Candidate, specs ...string) race.Standings {
	cut := Must(split.Run(p, split.Settings{Folds: folds}))
	return Must(race.Run(context.Background(), cut, Candidates(cut, given, specs...), race.Settings{}))
}

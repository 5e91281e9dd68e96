package brenier

import (
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// What a fit takes. Package sample has the details.
type (
	// Matrix holds points as rows.
	Matrix = sample.Matrix
	// Sample is one side of a transport problem. Only Points is required.
	Sample = sample.Input
)

// Limits on input.
const (
	MaxDim       = sample.MaxDim
	MaxMagnitude = sample.MaxMagnitude
)

// What a fit reports. Package leaderboard has the details.
type (
	// Description is what a model says about itself.
	Description = leaderboard.Description
	// Leaderboard is a ranking, and what it was measured on.
	Leaderboard = leaderboard.Leaderboard
	// Candidate is one line of a leaderboard.
	Candidate = leaderboard.Candidate
	// Labelling says how a model chooses among its labels' maps.
	Labelling = leaderboard.Labelling
	// Label is one label's line of a leaderboard.
	Label = leaderboard.Label
	// Status says whether a candidate could win.
	Status = leaderboard.Status
	// SampleSummary describes one input.
	SampleSummary = leaderboard.SampleSummary
	// Wall limits one column of the outputs.
	Wall = leaderboard.Wall
	// Verdict says whether the map worked, and what it found.
	Verdict = leaderboard.Verdict
	// Miss is a difference that the map leaves.
	Miss = leaderboard.Miss
	// Change is how one column differs between the samples.
	Change = leaderboard.Change
	// SamplingError is how far the map would move if the samples were drawn again.
	SamplingError = leaderboard.SamplingError
	// Estimate is a value with its standard error.
	Estimate = leaderboard.Estimate
	// Curvature states bounds on every candidate's curvature.
	Curvature = leaderboard.Curvature
	// Bound is the paper's finite-sample guarantee.
	Bound = leaderboard.Bound
	// NoWinnerError reports that every candidate failed or stopped short.
	NoWinnerError = leaderboard.NoWinnerError
)

// The statuses. Only a candidate that is OK can win.
const (
	OK          = leaderboard.OK
	Unconverged = leaderboard.Unconverged
	Failed      = leaderboard.Failed
	Skipped     = leaderboard.Skipped
)

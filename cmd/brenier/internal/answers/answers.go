// Package answers puts a verdict in plain words, for the terminal and the report alike.
package answers

import (
	"fmt"
	"math"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/numeric/twosample"
	"brenier.example/brenier/sample"
)

// Tone says whether an answer is good news.
type Tone string

// The tones.
const (
	Plain Tone = "plain"
	Good  Tone = "good"
	Bad   Tone = "bad"
)

// Answer is the reply to one of the questions that users ask first.
type Answer struct {
	Question, Reply string
	Tone            Tone
	// Details are sentences. Table, unless nil, has a row of titles first.
	Details []string
	Table   [][]string
}

// To answers for a leaderboard that has a verdict. The table of changes lists at most the given number of columns.
func To(board *brenier.Leaderboard, mostColumns int) []Answer {
	v := board.Verdict
	if v.EffectP == nil {
		return []Answer{fromDistanceAlone(v)}
	}
	return []Answer{didItWork(board), anythingToMove(board), whatChanged(v, mostColumns), howSure(v)}
}

// fromDistanceAlone is for a model of format 1.
func fromDistanceAlone(v *brenier.Verdict) Answer {
	const format = "This model's verdict has one coarse test, of %.3g against a noise floor of %.3g. Fit again to test each column."
	a := Answer{Question: workQuestion, Reply: "It cannot be told.", Tone: Plain}
	if v.Distance > v.NoiseFloor {
		a.Reply = "No. The moved source still differs from the target."
		a.Tone = Bad
	}
	a.Details = []string{fmt.Sprintf(format, v.Distance, v.NoiseFloor)}
	return a
}

func anythingToMove(board *brenier.Leaderboard) Answer {
	const fewGroups = 6
	v := board.Verdict
	a := Answer{Question: "Was there anything to move?", Tone: Plain}
	evidence := pValue(*v.EffectP)
	if v.Groups > 0 {
		evidence += fmt.Sprintf(", with each of %d groups as one observation", v.Groups)
	}
	switch {
	case *v.EffectP < twosample.Level:
		a.Reply = fmt.Sprintf("Yes. The samples differ (%s).", evidence)
	case v.Groups > 0 && v.Groups < fewGroups:
		a.Reply = fmt.Sprintf("There are too few groups to tell (%s).", evidence)
	case v.Groups == 0 && v.Matches == nil:
		a.Reply = fmt.Sprintf("There are too few rows to tell (%s).", evidence)
	default:
		a.Reply = fmt.Sprintf("Perhaps not. Chance could explain how the samples differ (%s).", evidence)
	}
	switch {
	case v.Removed == nil:
	case *v.Removed < 0:
		a.Reply += " The map adds to the difference."
		a.Tone = Bad
	case v.Matches != nil && *v.Matches && len(v.Misses) == 0:
		a.Reply += fmt.Sprintf(" The map removes %s of the difference, and the rest could be chance.", Percent(*v.Removed))
	default:
		a.Reply += fmt.Sprintf(" The map removes %s of the difference.", Percent(*v.Removed))
	}
	return a
}

func whatChanged(v *brenier.Verdict, most int) Answer {
	a := Answer{Question: "What changed?", Tone: Plain}
	a.Reply = "The target less the source, with 95% intervals. Size is in the column's standard deviations."
	if len(v.Changes) > most {
		a.Reply = fmt.Sprintf("The %d most changed of %d columns. %s", most, len(v.Changes), a.Reply)
	}
	a.Table = [][]string{{"column", "size", "mean", "deviation"}}
	if v.SamplingError != nil {
		a.Table[0] = append(a.Table[0], "sampling error")
	}
	for _, change := range v.Changes[:min(most, len(v.Changes))] {
		row := []string{change.Column, fmt.Sprintf("%.2f", change.Size), interval(change.Mean), interval(change.Deviation)}
		if change.SamplingError != nil {
			row = append(row, fmt.Sprintf("%.2g", *change.SamplingError))
		}
		a.Table = append(a.Table, row)
	}
	return a
}

func howSure(v *brenier.Verdict) Answer {
	a := Answer{Question: "How sure is it?", Tone: Plain}
	e := v.SamplingError
	if e == nil {
		a.Reply = "Not measured. --replicates 5 gives the map's sampling error."
		return a
	}
	const format = "Sampling error puts a moved row about %.3g from where unlimited rows would. That is %s of the target's variance (%s)."
	a.Reply = fmt.Sprintf(format, math.Sqrt(e.MeanSquare), Percent(e.Share), Count(e.Replicates, "replicate"))
	a.Details = []string{"This leaves out bias. A map that is too smooth or too simple is wrong in the same way in every replicate."}
	return a
}

// OnScores says how the winner was chosen, and what the criterion adds.
func OnScores(board *brenier.Leaderboard) []string {
	winner, v := board.Candidates[0], board.Verdict
	var lines []string
	compare := func(baseline string, gain *brenier.Estimate) {
		const rounding = 1e-9
		if gain == nil || math.Abs(gain.Value)+gain.Stderr <= rounding*math.Abs(*winner.Score) { // the winner is that map
			return
		}
		standing := "not measurably better than"
		switch {
		case gain.Value > sample.Z95*gain.Stderr:
			standing = "clearly better than"
		case gain.Value < -sample.Z95*gain.Stderr:
			standing = "clearly worse than"
		}
		lines = append(lines, fmt.Sprintf("It is %s %s (gain %.3g, standard error %.2g).", standing, baseline, gain.Value, gain.Stderr))
	}
	compare("a shift", v.GainOverShift)
	compare("a shift and scale", &v.GainOverIsotropic)
	compare("the Gaussian map", &v.GainOverGaussian)
	const distance = "The squared Wasserstein distance is estimated, from below, at %.4g (standard error %.2g)."
	lines = append(lines, fmt.Sprintf(distance, max(v.W2Squared.Value, 0), v.W2Squared.Stderr)) // noise can take it under zero
	if b := v.Bound; b != nil {
		const bound = "Under the curvatures given, the error bound is %.3g × the best candidate's error + %.3g, with probability %.0f%%."
		lines = append(lines, fmt.Sprintf(bound, b.Factor, b.Additive, 100*b.Confidence))
	}
	return lines
}

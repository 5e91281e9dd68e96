// Package prepare is the first stage of a selection. It checks and cleans users' samples, and moves them to working coordinates.
package prepare

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// Settings control [Run]. The zero value works.
type Settings struct {
	KeepOutliers, Standardize bool
	Components                int
	// Adapt allows the steps that suit the problem to real data at the price of changing it slightly.
	// They come with stacking: a candidate that is named alone is fitted to the samples as they are.
	Adapt bool
	Seed  uint64
}

// Problem is a transport problem in working coordinates.
type Problem struct {
	Frame *Frame
	// Columns names the coordinates, or is nil.
	Columns []string
	// Pair is all the rows to fit on.
	sample.Pair
	// Test is the user's held-out samples, or nil.
	Test *sample.Pair

	Summaries []leaderboard.SampleSummary
	Notes     []string
}

// Run prepares a source, a target and, if there are four inputs, a test source and a test target. They must have passed [Check].
func Run(inputs []sample.Input, s Settings) (*Problem, error) {
	clouds := Clean(inputs, s.KeepOutliers)
	p := &Problem{Columns: columnsOf(inputs), Summaries: Summarise(inputs, clouds)}
	hasTest := len(inputs) > 2
	for side := range 2 {
		if err := checkSize(clouds[side].Set, inputs[side].Name, hasTest); err != nil {
			return nil, err
		}
	}
	if hasTest {
		if err := p.dropSeenRows(clouds, s.Adapt); err != nil {
			return nil, err
		}
	} else {
		p.noteSerialDependence(clouds)
	}

	var err error
	p.Frame, err = NewFrame(clouds[0].Set, clouds[1].Set, s.Standardize, s.Components)
	if err != nil {
		return nil, err
	}
	if min(p.Frame.Source.Unit, p.Frame.Target.Unit) < 1/sample.MaxMagnitude {
		return nil, fmt.Errorf("the points differ by less than %v; rescale them", 1/sample.MaxMagnitude)
	}
	p.Pair = p.Frame.EnterPair(sample.Pair{Source: clouds[0].Set, Target: clouds[1].Set})
	if hasTest {
		p.Test = new(p.Frame.EnterPair(sample.Pair{Source: clouds[2].Set, Target: clouds[3].Set}))
	}
	if s.Adapt {
		err = p.balanceClusters(s.Seed)
	}
	return p, err
}

// Check validates the inputs, and puts their columns in one order: that of columns, unless it is nil.
// dim is their number, or zero for any.
func Check(inputs []sample.Input, dim int, columns []string) ([]sample.Input, error) {
	roles := []string{"the source", "the target", "the test source", "the test target"}
	checked := make([]sample.Input, len(inputs))
	for k, input := range inputs {
		var err error
		if checked[k], err = input.Checked(roles[k], dim, columns); err != nil {
			return nil, err
		}
		dim = checked[k].Points.Cols
		if columns == nil {
			columns = checked[k].Columns
		}
	}
	return checked, nil
}

func columnsOf(inputs []sample.Input) []string {
	for _, input := range inputs {
		if input.Columns != nil {
			return input.Columns
		}
	}
	return nil
}

// Clean merges the equal rows of each input, drops those without weight, and numbers the groups alike in all.
func Clean(inputs []sample.Input, keepOutliers bool) []Cloud {
	groups, clouds := numberGroups(inputs), make([]Cloud, len(inputs))
	parallel.For(len(inputs), func(k int) { clouds[k] = clean(inputs[k].Points, inputs[k].Weights, groups[k], keepOutliers) })
	return clouds
}

func numberGroups(inputs []sample.Input) [][]int32 {
	numbers, groups := map[string]int32{}, make([][]int32, len(inputs))
	for k, input := range inputs {
		for _, name := range input.Groups {
			if _, seen := numbers[name]; !seen {
				numbers[name] = int32(len(numbers))
			}
			groups[k] = append(groups[k], numbers[name])
		}
	}
	return groups
}

// Summarise describes the inputs, given what cleaning made of them.
func Summarise(inputs []sample.Input, clouds []Cloud) []leaderboard.SampleSummary {
	summaries := make([]leaderboard.SampleSummary, len(inputs))
	for k, input := range inputs {
		summaries[k] = leaderboard.SampleSummary{Name: input.Name, Rows: input.Points.Rows, Distinct: clouds[k].Rows}
		for _, i := range clouds[k].Outliers {
			summaries[k].Outliers = append(summaries[k].Outliers, i+1)
		}
	}
	return summaries
}

func checkSize(s sample.Set, name string, hasTest bool) error {
	varies := false
	for i := 1; i < s.Rows && !varies; i++ {
		varies = !slices.Equal(s.Row(i), s.Row(0))
	}
	if !varies {
		return fmt.Errorf("%s has only one distinct point; a transport map needs samples that vary", name)
	}
	if floats.Sum(s.Draws) < policy.FewestDraws && !hasTest {
		return fmt.Errorf("%s has %d distinct rows, too few to hold any out; give at least %d, or test samples", name, s.Rows, policy.FewestDraws)
	}
	return nil
}

func (p *Problem) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// ColumnName returns the name of column k for a message.
func ColumnName(columns []string, k int) string {
	name := ""
	if columns != nil {
		name = columns[k]
	}
	return cmp.Or(name, fmt.Sprint("column ", k+1))
}

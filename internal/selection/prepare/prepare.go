// Package prepare is the first stage of a selection. It checks and cleans users' samples, and moves them to working coordinates.
package prepare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Settings control [Run]. The zero value works.
type Settings struct {
	KeepOutliers, Standardize bool
	Components                int
	// Adapt allows the steps that suit the problem to real data at the price of changing it slightly.
	// They come with stacking: a candidate that is named alone is fitted to the samples as they are.
	Adapt bool
	// KeepCost forbids those of the steps that touch the cost: lifting columns of tiny scale, and reducing wide data.
	KeepCost bool
	// Split holds rows out for the choice of components. Only Adapt needs it.
	Split family.Splitter
	// Unbalanced weights the rows so that no mass need cross between groups of them. Reach, if positive, is its strength.
	Unbalanced bool
	Reach      float64
	// Pooled marks the problem of all labels together, whose clusters need no advice.
	Pooled bool
	// Like, unless nil, is a frame whose scales and basis are to be kept.
	Like *Frame
	// Missing are no-data codes. Their rows are left out.
	Missing []float64
	Seed    uint64
}

// Problem is a transport problem in working coordinates.
type Problem struct {
	Frame *Frame
	// Columns names the coordinates, or is nil.
	Columns []string
	// Pair is all the rows to fit on.
	sample.Pair
	// Gates, unless nil, gave the rows their labels; see [family.Data].
	Gates []potential.Gate
	// Growth, if the problem is unbalanced, says how much target mass each unit of source mass stands for.
	Growth *Factors
	// Test is the user's held-out samples, or nil.
	Test *sample.Pair
	// Raw and RawTest are the same rows in the user's units.
	Raw, RawTest sample.Pair

	Summaries []leaderboard.SampleSummary
	Notes     []string
}

// Run prepares a source, a target and, if there are four inputs, a test source and a test target. They must have passed [Check].
func Run(ctx context.Context, inputs []sample.Input, s Settings) (*Problem, error) {
	inputs, notes, err := WithoutCodes(inputs, s.Missing)
	if err != nil {
		return nil, err
	}
	clouds := Clean(inputs, s.KeepOutliers)
	p := &Problem{Columns: columnsOf(inputs), Summaries: Summarise(inputs, clouds), Notes: notes}
	for k := 0; k < len(clouds) && !s.KeepOutliers; k++ {
		if err := checkCodes(clouds[k].Set, inputs[k].Name, p.Columns); err != nil {
			return nil, err
		}
	}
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
		p.noteSerialDependence(inputs, clouds)
	}

	p.Raw = numbered(clouds[0], clouds[1])
	p.Frame, err = newFrame(ctx, p.Raw, s)
	if err != nil {
		return nil, err
	}
	if p.Frame.Lifted {
		p.note("Columns of tiny scale were enlarged for the fit, so that each comes out right in its own units.")
	}
	if p.Frame.Reduced {
		p.note("Held-out rows chose to fit on %d components of the %d columns. Every map scales the rest of each row by %.3g.",
			p.Frame.Dim(), p.Raw.Source.Cols, p.Frame.Target.Rest/p.Frame.Source.Rest)
	}
	p.Pair = p.Frame.EnterPair(p.Raw)
	if hasTest {
		p.RawTest = numbered(clouds[2], clouds[3])
		p.Test = new(p.Frame.EnterPair(p.RawTest))
	}
	if !s.Adapt && !s.Unbalanced {
		return p, nil
	}
	clusters := p.findClusters([2][]bool{clouds[0].Rare, clouds[1].Rare}, s.Seed)
	if s.Unbalanced {
		return p, p.unbalance(ctx, clusters, s.Reach, s.Seed)
	}
	balanced, err := p.balanceClusters(ctx, clusters)
	if !balanced && !s.Pooled {
		p.noteCrossing(clusters)
	}
	return p, err
}

// numbered returns two clouds as a pair whose points know their places.
func numbered(source, target Cloud) sample.Pair {
	for _, c := range []*Cloud{&source, &target} {
		c.Origins = make([]int32, c.Rows)
		for i := range c.Origins {
			c.Origins[i] = int32(i)
		}
	}
	return sample.Pair{Source: source.Set, Target: target.Set}
}

// InUsersUnits returns some of the rows to fit on exactly as the user gave them, with their present weights.
func (p *Problem) InUsersUnits(rows sample.Pair) sample.Pair { return lookUp(rows, p.Raw) }

// HeldOutInUsersUnits does the same for held-out rows, which are from the test samples if there are any.
func (p *Problem) HeldOutInUsersUnits(rows sample.Pair) sample.Pair {
	if p.Test != nil {
		return lookUp(rows, p.RawTest)
	}
	return lookUp(rows, p.Raw)
}

func lookUp(rows, raw sample.Pair) sample.Pair {
	original := func(s sample.Set, all sample.Matrix) sample.Set {
		places := make([]int, s.Rows)
		for k, origin := range s.Origins {
			places[k] = int(origin)
		}
		return s.At(all.Take(places))
	}
	return sample.Pair{Source: original(rows.Source, raw.Source.Matrix), Target: original(rows.Target, raw.Target.Matrix)}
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
// The inputs come in pairs of a source and a target, whose gross outliers are found together.
func Clean(inputs []sample.Input, keepOutliers bool) []Cloud {
	groups := numberGroups(inputs)
	clouds := make([]Cloud, len(inputs))
	parallel.For(len(inputs), func(k int) { clouds[k] = clean(inputs[k].Points, inputs[k].Weights, groups[k]) })
	for first := 0; first+1 < len(clouds) && !keepOutliers; first += 2 {
		outliers, rare := screen(clouds[first].Set, clouds[first+1].Set)
		for side := range 2 {
			clouds[first+side].Rare = rare[side]
			clouds[first+side] = clouds[first+side].withoutOutliers(outliers[side])
		}
	}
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

// ScarceError reports samples that are not enough to select a map from. Short is the reason in a few words.
type ScarceError struct{ Short, Long string }

func (e *ScarceError) Error() string { return e.Long }

// TooFewRows is the usual short reason.
const TooFewRows = "too few rows or groups for a map of its own"

func checkSize(s sample.Set, name string, hasTest bool) error {
	varies := false
	for i := 1; i < s.Rows && !varies; i++ {
		varies = !slices.Equal(s.Row(i), s.Row(0))
	}
	if !varies {
		return &ScarceError{"its rows do not vary", name + " has only one distinct point; a transport map needs samples that vary"}
	}
	if floats.Sum(s.Draws) < policy.FewestDraws && !hasTest {
		const format = "%s has %d distinct rows, too few to hold any out; give at least %d, or test samples"
		return &ScarceError{TooFewRows, fmt.Sprintf(format, name, s.Rows, policy.FewestDraws)}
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

package brenier

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/match"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/sample"
)

// MatchOptions control [Model.Match]. The zero value works.
type MatchOptions struct {
	// Count is the number of partners for each row, from 1 to 1000. Zero means 10.
	Count int
	// To is as in [ApplyOptions]. Without it, a model with labels reads the source's Labels.
	// If the target has Labels too, only its rows of this label are matched.
	To string
	// SourceTypes and TargetTypes have a type for each row, such as its cell type, or are nil. An empty one is unknown.
	SourceTypes, TargetTypes []string
}

// What a match reports.
type (
	// Partner is a row of the other sample, counted from 0, and its chance.
	Partner = match.Partner
	// Vote is the likeliest type among a row's partners, and its chance.
	Vote = match.Vote
	// TypeTable has the share of each source type's mass that goes to each target type.
	TypeTable = match.Table
)

// Matches pair the rows of two samples.
type Matches struct {
	// Partners has each source row's likeliest target rows, from the likeliest down. A row without weight has none.
	Partners [][]Partner
	// SourceVotes carries the target's types to each source row, if the target has types.
	SourceVotes []Vote
	// TargetVotes carries the source's types to each target row, if only the source has types.
	TargetVotes []Vote
	// Table is nil unless both have types.
	Table *TypeTable
}

// Match moves the source, and finds each row's likeliest partners among the target rows near its image. Memory is linear in the rows.
func (m *Model) Match(ctx context.Context, source, target Sample, options MatchOptions) (*Matches, error) {
	const usualCount, mostCount, mostTypes = 10, 1000, 2000
	count := cmp.Or(options.Count, usualCount)
	if count < 1 || count > mostCount {
		return nil, fmt.Errorf("the number of partners must be from 1 to %d, not %d", mostCount, count)
	}
	inputs, err := prepare.Check([]Sample{source, target}, m.Dim(), m.Columns)
	if err != nil {
		return nil, err
	}
	if inputs, _, err = prepare.WithoutCodes(inputs, m.Missing); err != nil {
		return nil, err
	}
	types := [2][]string{sample.Labels(options.SourceTypes), sample.Labels(options.TargetTypes)}
	for k, own := range types {
		if own != nil && (len(own) != inputs[k].Points.Rows || match.CountTypes(own) > mostTypes) {
			const format = "%s needs one type for each of its %d rows, and at most %d different ones"
			return nil, fmt.Errorf(format, inputs[k].Name, inputs[k].Points.Rows, mostTypes)
		}
	}
	if source, target, err = m.sideBySide(ctx, inputs[0], inputs[1], options.To); err != nil {
		return nil, err
	}

	matches := new(Matches)
	if matches.Partners, err = match.Nearest(ctx, source, target, count); err != nil {
		return nil, err
	}
	switch {
	case types[1] != nil:
		matches.SourceVotes = match.Carry(matches.Partners, types[1])
		if types[0] != nil {
			matches.Table = new(match.NewTable(matches.Partners, source, types[0], types[1]))
		}
	case types[0] != nil:
		back, err := match.Nearest(ctx, target, source, count)
		if err != nil {
			return nil, err
		}
		matches.TargetVotes = match.Carry(back, types[0])
	}
	return matches, nil
}

// sideBySide returns the moved source and the target rows to match, in coordinates where distance is the model's cost.
func (m *Model) sideBySide(ctx context.Context, source, target Sample, to string) (moved, wanted Sample, err error) {
	present := source.WeightedRows()
	taken := source.Rows(present)
	options := ApplyOptions{To: to}
	if to == "" && m.Label != nil {
		options.Labels = taken.Labels
	}
	images, err := m.Transport(ctx, taken.Points, options)
	if err != nil {
		return moved, wanted, fmt.Errorf("%s: %w", source.Name, err)
	}
	source.Points = source.Points.Clone()
	source.Points.Put(present, images.Points)

	if to != "" && target.Labels != nil {
		weights := make([]float64, target.Points.Rows)
		for j, label := range sample.Labels(target.Labels) {
			if label == sample.Label(to) {
				weights[j] = target.WeightAt(j)
			}
		}
		if slices.Max(weights) == 0 {
			return moved, wanted, fmt.Errorf("%s has no row with the label %q", target.Name, to)
		}
		target.Weights = weights
	}
	if m.Standardized() {
		target.Points = target.Points.Clone()
		for _, points := range []Matrix{source.Points, target.Points} {
			for i := range points.Rows {
				floats.Div(points.Row(i), m.mapping.Frame.Scales)
			}
		}
	}
	return source, target, nil
}

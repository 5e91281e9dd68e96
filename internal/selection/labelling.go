package selection

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// mostLabels limits the labels of one fit. More are likely a column of identifiers.
const mostLabels = 2000

// labelling is a request whose samples have labels, cut into one request for all labels together and one for each.
type labelling struct {
	Request
	leaderboard.Labelling
	labels []label
}

// label is the rows of one label in each input, and their share of its mass. An input without labels has none.
type label struct {
	name   string
	rows   [][]int
	shares []float64
}

func (r Request) hasLabels() bool { return r.Inputs[0].Labels != nil || r.Inputs[1].Labels != nil }

func newLabelling(r Request) (*labelling, error) {
	l := &labelling{Request: r}
	l.Labelling = leaderboard.Labelling{Column: r.Label, InSource: r.Inputs[0].Labels != nil, InTarget: r.Inputs[1].Labels != nil}
	if r.Custom != nil {
		return nil, errors.New("a custom potential is one map, and cannot compete for each label; fit the labels apart")
	}
	var err error
	if l.Inputs, _, err = prepare.WithoutCodes(r.Inputs, r.Prepare.Missing); err != nil {
		return nil, err
	}
	l.Inputs = slices.Clone(l.Inputs)
	byName := map[string]*label{}
	for k := range l.Inputs {
		if err := l.collect(k, byName); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), sample.CompareLabels) {
		l.labels = append(l.labels, *byName[name])
	}
	if !slices.ContainsFunc(l.labels, l.onBothSides) {
		return nil, fmt.Errorf("%s and %s have no label in common; spell them alike, or give labels to one sample only",
			l.Inputs[0].Name, l.Inputs[1].Name)
	}
	tested := func(each label) bool { return l.onBothSides(each) && min(l.count(each, 2), l.count(each, 3)) > 0 }
	if len(l.Inputs) > 2 && !slices.ContainsFunc(l.labels, tested) {
		return nil, errors.New("the test samples have no label in common with each other and with the samples to fit on")
	}
	return l, nil
}

// collect adds the rows of input k to their labels.
func (l *labelling) collect(k int, byName map[string]*label) error {
	input := &l.Inputs[k]
	if !l.labelled(k) {
		return nil
	}
	if input.Labels == nil {
		return fmt.Errorf("%s needs labels, as %s has", input.Name, l.Inputs[k%2].Name)
	}
	input.Labels = sample.Labels(input.Labels)
	total := 0.0
	for i := range input.Labels {
		total += input.WeightAt(i)
	}
	for i, name := range input.Labels {
		switch {
		case name == "" && input.WeightAt(i) == 0, k >= 2 && byName[name] == nil && name != "":
			continue // a dropped row, or a test row of a label that is not fitted
		case name == "":
			return fmt.Errorf("%s: row %d has no label; fill it in, or leave such rows out with --drop-missing", input.Name, i+1)
		case byName[name] == nil && len(byName) == mostLabels:
			const format = "%s has over %d different labels, the limit; choose a column that names kinds of rows"
			return fmt.Errorf(format, input.Name, mostLabels)
		case byName[name] == nil:
			byName[name] = &label{name, make([][]int, len(l.Inputs)), make([]float64, len(l.Inputs))}
		}
		if input.WeightAt(i) > 0 {
			each := byName[name]
			each.rows[k] = append(each.rows[k], i)
			each.shares[k] += input.WeightAt(i) / total
		}
	}
	return nil
}

// labelled reports whether input k is to have labels.
func (l *labelling) labelled(k int) bool { return []bool{l.InSource, l.InTarget}[k%2] }

// count returns the number of a label's rows in input k.
func (l *labelling) count(each label, k int) int {
	if !l.labelled(k) {
		return l.Inputs[k].Points.Rows
	}
	return len(each.rows[k])
}

// shareOf returns a label's share of the source, or of the target if only that has labels.
func (l *labelling) shareOf(each label) float64 {
	if l.InSource {
		return each.shares[0]
	}
	return each.shares[1]
}

func (l *labelling) onBothSides(each label) bool { return l.count(each, 0) > 0 && l.count(each, 1) > 0 }

// pooledRequest is for all labels together. Where both samples have labels, each gets one share of both, so that no mass need
// cross between them, and one that a side lacks is left out.
func (l *labelling) pooledRequest() Request {
	r := l.Request
	r.Inputs = slices.Clone(l.Inputs)
	r.Prepare.Pooled = true
	r.Budget = l.Budget.Share(policy.PooledEnd)
	for k := range r.Inputs {
		r.Inputs[k].Labels = nil
		if l.InSource && l.InTarget {
			r.Inputs[k].Weights = l.equalShares(k)
		}
	}
	small := func(each label) bool { return l.onBothSides(each) && l.isSmall(each) }
	if r.Split.Folds == 0 && len(r.Inputs) == 2 && slices.ContainsFunc(l.labels, small) {
		r.Split.Folds = policy.DefaultFolds // the labels' folds are these
	}
	return r
}

func (l *labelling) isSmall(each label) bool {
	return min(l.count(each, 0), l.count(each, 1)) < policy.SmallLabel
}

// equalShares returns the weights of input k under which each label has the harmonic mean of its rows on the two sides.
func (l *labelling) equalShares(k int) []float64 {
	weights := make([]float64, l.Inputs[k].Points.Rows)
	first := k - k%2
	for _, each := range l.labels {
		if !l.onBothSides(each) {
			continue
		}
		rowsOn := func(input int) float64 { return each.shares[input] * float64(l.Inputs[input].Points.Rows) }
		share := 1 / (1/rowsOn(first) + 1/rowsOn(first+1))
		for _, i := range each.rows[k] {
			weights[i] = l.Inputs[k].WeightAt(i) * share / each.shares[k]
		}
	}
	return weights
}

// ownInputs returns a label's rows. It leaves out test samples that lack the label.
func (l *labelling) ownInputs(each label) []sample.Input {
	var inputs []sample.Input
	for k, input := range l.Inputs {
		if k >= 2 && min(l.count(each, 2), l.count(each, 3)) == 0 {
			break
		}
		if l.labelled(k) {
			input = input.Rows(each.rows[k])
			input.Labels = nil
		}
		inputs = append(inputs, input)
	}
	return inputs
}

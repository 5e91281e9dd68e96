package transport

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Pooled is the pooled map's potential inside a label's. A file holds it once, however many labels borrow it.
type Pooled struct{ potential.Potential }

// Fast implements [potential.Hastened].
func (p Pooled) Fast() potential.Potential { return potential.Fast(p.Potential) }

// Record implements [potential.Recordable].
func (Pooled) Record() (potential.Record, error) {
	return potential.Record{Kind: leaderboard.Pooled}, nil
}

const labelledKind = "labelled"

// recordLabelled returns the pooled map's record and then each label's.
func (m Model) recordLabelled(pooled potential.Record) (potential.Record, error) {
	root := potential.Record{Kind: labelledKind, Parts: []potential.Record{pooled}}
	for _, own := range m.ByLabel {
		part, err := Pooled{}.Record()
		if own != nil {
			part, err = own.Record()
		}
		if err != nil {
			return root, err
		}
		root.Parts = append(root.Parts, part)
	}
	return root, nil
}

// restoreLabelled needs the model's description.
func (m *Model) restoreLabelled(root potential.Record, families []family.Family) (err error) {
	if m.Label == nil || m.Leaderboard == nil || len(root.Parts) != 1+len(m.Leaderboard.Labels) {
		return errors.New("its labels do not match its maps")
	}
	if m.Map, err = (restorer{families: families}).restore(root.Parts[0]); err != nil {
		return err
	}
	m.ByLabel = make([]*Map, len(m.Leaderboard.Labels))
	for k, part := range root.Parts[1:] {
		if part.Kind == leaderboard.Pooled {
			continue
		}
		if m.ByLabel[k], err = (restorer{families, m.Map}).restore(part); err != nil {
			return err
		}
		if m.ByLabel[k].Dim() != m.Dim() {
			return errors.New("its maps differ in their columns")
		}
		m.ByLabel[k].Onto = m.ByLabel[k].Calibrated
	}
	return nil
}

// noLabel stands for the label of a row that has none, and so comes out as a gap.
const noLabel = -1

// route returns the number of each row's label, or nil for a model without labels.
func (m Model) route(rows int, o Options) ([]int, error) {
	switch {
	case m.Label == nil && (o.Labels != nil || o.To != ""):
		return nil, errors.New("this model has one map for all rows, and no labels to choose by")
	case m.Label == nil:
		return nil, nil
	case o.To != "" && o.Labels != nil:
		return nil, errors.New("give either each row's label or one label for all")
	case o.To != "":
		k, err := m.findLabel(o.To)
		return slices.Repeat([]int{k}, rows), err
	case o.Labels == nil && m.BringsLabels(o.Inverse):
		return nil, errors.New("this model has a map for each label; give each row's label, or one for all with --to")
	case o.Labels == nil:
		return nil, fmt.Errorf("this model has a map for each label; choose one with --to, from %s", m.listLabels())
	case len(o.Labels) != rows:
		return nil, fmt.Errorf("there are %d labels for %d rows", len(o.Labels), rows)
	}
	route, known := make([]int, rows), map[string]int{}
	for i, text := range o.Labels {
		k, seen := known[text]
		if !seen {
			var err error
			switch {
			case sample.Label(text) != "":
				k, err = m.findLabel(text)
			case o.KeepMissing:
				k = noLabel
			default:
				err = errors.New("it has no label; keep such rows as gaps with --keep-missing")
			}
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", i+1, err)
			}
			known[text] = k
		}
		route[i] = k
	}
	return route, nil
}

// BringsLabels reports whether the points that go in, in the given direction, come from a sample that had labels.
func (m Model) BringsLabels(inverse bool) bool {
	return m.Label != nil && (inverse && m.Label.InTarget || !inverse && m.Label.InSource)
}

// findLabel returns a label's number.
func (m Model) findLabel(text string) (int, error) {
	name := sample.Label(text)
	k := slices.IndexFunc(m.Leaderboard.Labels, func(l leaderboard.Label) bool { return l.Name == name })
	if k < 0 {
		return 0, fmt.Errorf("the model has no label %q; its labels are %s", text, m.listLabels())
	}
	return k, nil
}

func (m Model) listLabels() string {
	const most = 20
	var names []string
	for _, l := range m.Leaderboard.Labels {
		names = append(names, fmt.Sprintf("%q", l.Name))
	}
	if len(names) > most {
		names = append(names[:most], "…")
	}
	return strings.Join(names, ", ")
}

// mapOf returns the map of label k.
func (m Model) mapOf(k int) *Map {
	if k == noLabel || m.ByLabel[k] == nil {
		return m.Map
	}
	return m.ByLabel[k]
}

// eachLabel yields each label that has rows, with those rows.
func (m Model) eachLabel(route []int) iter.Seq2[int, []int] {
	rowsOf := make([][]int, 1+len(m.ByLabel))
	for i, k := range route {
		rowsOf[k-noLabel] = append(rowsOf[k-noLabel], i)
	}
	return func(yield func(int, []int) bool) {
		for at, rows := range rowsOf {
			if rows != nil && !yield(at+noLabel, rows) {
				return
			}
		}
	}
}

// moveByLabel is [Map.Move] with each row's own map. route may be nil.
func (m Model) moveByLabel(ctx context.Context, points sample.Matrix, route []int, inverse bool, draw *finish.Draw) (Moved, error) {
	if len(route) == 0 {
		return m.Move(ctx, points, inverse, draw)
	}
	if err := m.check(points); err != nil {
		return Moved{}, err
	}
	out := Moved{Points: sample.NewMatrix(points.Rows, points.Cols)}
	for k, rows := range m.eachLabel(route) {
		moved, err := m.mapOf(k).Move(ctx, points.Take(rows), inverse, draw.OfRows(rows))
		if err != nil {
			return Moved{}, err
		}
		out.Points.Put(rows, moved.Points)
		out.Extrapolated = append(out.Extrapolated, sample.Pick(rows, moved.Extrapolated)...)
		out.Regularised = append(out.Regularised, sample.Pick(rows, moved.Regularised)...)
	}
	slices.Sort(out.Extrapolated)
	slices.Sort(out.Regularised)
	return out, nil
}

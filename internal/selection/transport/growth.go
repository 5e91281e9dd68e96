package transport

import (
	"errors"
	"math"
	"slices"

	"brenier.example/brenier/sample"
)

// GrowthFactors returns how much target mass each source row stands for, where a balanced map has 1. A gap has NaN.
func (m Model) GrowthFactors(points sample.Matrix, o Options) ([]float64, error) {
	switch {
	case o.Inverse:
		return nil, errors.New("growth factors belong to source rows, and not to the inverse")
	case m.Growth == nil && (m.Label == nil || !m.Label.InSource || !m.Label.InTarget):
		return nil, errors.New("this model balances mass, so every row's growth is 1; fit with --unbalanced, or with labels in both samples")
	case points.Rows == 0:
		return nil, nil
	}
	points, route, gaps, err := m.admit(points, o)
	if err == nil {
		err = m.check(points)
	}
	if err != nil {
		return nil, err
	}
	growth := m.growthAt(points)
	for k, rows := range m.eachLabel(route) {
		for at, factor := range m.mapOf(k).growthAt(points.Take(rows)) {
			if k != noLabel {
				growth[rows[at]] = factor * m.Leaderboard.Labels[k].Growth
			}
		}
	}
	for _, i := range gaps {
		growth[i] = math.NaN()
	}
	return growth, nil
}

func (m *Map) growthAt(points sample.Matrix) []float64 {
	if m.Growth == nil {
		return slices.Repeat([]float64{1}, points.Rows)
	}
	return m.Growth.At(m.Frame.Enter(&m.Frame.Source, points))
}

package brenier

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/potential"
)

// Model is a fitted transport map. Its methods may be called from several goroutines at once.
type Model struct {
	Description

	mapping    *transport.Map
	byLabel    []*transport.Map
	candidates map[string]transport.Model
}

func newModel(m transport.Model) *Model {
	return &Model{Description: m.Description, mapping: m.Map, byLabel: m.ByLabel}
}

func (m *Model) whole() transport.Model {
	return transport.Model{Map: m.mapping, Description: m.Description, ByLabel: m.byLabel}
}

// Dim returns the number of columns that the map takes and gives.
func (m *Model) Dim() int { return m.mapping.Dim() }

// Standardized reports whether the map was fitted with [Options.Standardize].
func (m *Model) Standardized() bool { return m.mapping.Frame.Standardized() }

// Components returns the number of principal components that the map was fitted on, or zero for all columns.
func (m *Model) Components() int { return m.mapping.Frame.Basis.Rows }

// Align checks a sample, and puts its columns in the model's order if both have names.
func (m *Model) Align(s Sample) (Sample, error) { return s.Checked("the sample", m.Dim(), m.Columns) }

// Candidate returns a scored candidate of the leaderboard, exactly as it was fitted on the first fold's training rows.
// Only the model that [Fit] returns has them: they are not saved with it.
func (m *Model) Candidate(id string) (candidate *Model, found bool) {
	fitted, found := m.candidates[id]
	if !found {
		return nil, false
	}
	return newModel(fitted), true
}

// WithPotential returns a copy of the model whose map is the gradient of f, which is in the data's coordinates, as in [Custom].
// With it a program can store the rest of a model whose winner is code.
func (m *Model) WithPotential(f potential.Potential) *Model {
	mapping := *m.mapping
	mapping.Potential = mapping.Frame.Adopt(f)
	mapping.Onto = false
	return &Model{Description: m.Description, mapping: &mapping}
}

// Transported is a set of points after a map.
type Transported struct {
	Points Matrix
	// Extrapolated lists the rows, counted from 0, that lie far outside the sample that the map was fitted on.
	Extrapolated []int
	// Regularised lists the rows that the map does not reach, for which [Model.Invert] inverted the regularised map.
	Regularised []int
}

// ApplyOptions control [Model.Transport]. The zero value is [Model.Apply].
type ApplyOptions struct {
	// Inverse transports target points back to the source.
	Inverse bool
	// Sample gives a draw from the transport plan in place of each row's one image. Rows that are tied are then parted, so that
	// whole numbers and atoms come out in the target's shares. It needs a model in which the stack competed, as it does by default.
	Sample bool
	// Seed fixes the draws. FirstRow is the number of rows before these, when one input is moved in batches.
	Seed     uint64
	FirstRow int
	// KeepMissing gives a row of NaN for a row that has a NaN, an infinity or one of the model's no-data codes.
	KeepMissing bool
	// A model with a map for each label needs one of these: Labels has each row's label, and To is one label for all rows.
	Labels []string
	To     string
}

// Transport moves points as the options say. A row's result does not depend on the other rows.
func (m *Model) Transport(ctx context.Context, points Matrix, options ApplyOptions) (Transported, error) {
	moved, err := m.whole().Transport(ctx, points, transport.Options(options))
	return Transported(moved), err
}

// Growth returns, for each source point, the target mass that a unit of source mass there stands for. It needs a model that was
// fitted with [Options.Unbalanced], or with labels in both samples. Of the options, only the labels and KeepMissing count.
func (m *Model) Growth(points Matrix, options ApplyOptions) ([]float64, error) {
	return m.whole().GrowthFactors(points, transport.Options(options))
}

// Errors returns the sampling error of each value of each source point's image, as a standard error. It leaves out bias, and
// needs a model that was fitted with [Options.Replicates]. Of the options, only the labels and KeepMissing count.
func (m *Model) Errors(ctx context.Context, points Matrix, options ApplyOptions) (Matrix, error) {
	return m.whole().Errors(ctx, points, transport.Options(options))
}

// NeedsLabels reports whether points bring their own labels in the given direction. If not, a model with labels needs [ApplyOptions.To].
func (m *Model) NeedsLabels(inverse bool) bool { return m.whole().BringsLabels(inverse) }

// Apply transports source points.
func (m *Model) Apply(ctx context.Context, points Matrix) (Transported, error) {
	return m.Transport(ctx, points, ApplyOptions{})
}

// Invert transports target points back to the source.
func (m *Model) Invert(ctx context.Context, points Matrix) (Transported, error) {
	return m.Transport(ctx, points, ApplyOptions{Inverse: true})
}

// Interpolate returns the points a fraction t of the way along the straight lines from points to their images.
// For t = 1 it returns images itself.
func Interpolate(points, images Matrix, t float64) Matrix {
	if t == 1 {
		return images
	}
	out := images.Clone()
	for i, v := range points.Data {
		out.Data[i] = (1-t)*v + t*out.Data[i]
	}
	return out
}

// Displacement returns how far each point moves to reach its image, column by column.
func Displacement(points, images Matrix) Matrix {
	out := images.Clone()
	floats.Sub(out.Data, points.Data)
	return out
}

package transport

import (
	"errors"
	"fmt"
	"io"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/file/modelfile"
	"brenier.example/brenier/internal/selection/stack"
	"brenier.example/brenier/leaderboard"
)

// Model is a map, and what it says about itself.
type Model struct {
	*Map
	leaderboard.Description
	// ByLabel has the map of each label on the leaderboard, or nil for the pooled one, which is Map.
	ByLabel []*Map
}

// Write writes the model file.
func (m Model) Write(w io.Writer) error {
	root, err := m.Record()
	if err == nil && m.Label != nil {
		root, err = m.recordLabelled(root)
	}
	if err != nil {
		return err
	}
	return modelfile.Write(w, root, m.Description)
}

// Decode reads a model file's bytes.
func Decode(data []byte, families []family.Family) (m Model, err error) {
	root, err := modelfile.Read(data, &m.Description)
	if err != nil {
		return m, err
	}
	if root.Kind == labelledKind || m.Label != nil {
		err = m.restoreLabelled(root, families)
	} else {
		m.Map, err = restorer{families: families}.restore(root)
	}
	if _, unknown := errors.AsType[*unknownKindError](err); unknown {
		return m, err
	}
	if err != nil {
		return m, fmt.Errorf("%w: %w", modelfile.ErrNotModel, err)
	}
	if m.Columns != nil && len(m.Columns) != m.Dim() {
		return m, modelfile.ErrNotModel
	}
	m.Onto = m.Family == stack.Name || m.Calibrated
	return m, nil
}

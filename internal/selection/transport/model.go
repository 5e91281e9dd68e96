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
}

// Write writes the model file.
func (m Model) Write(w io.Writer) error {
	root, err := m.Record()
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
	m.Map, err = Restore(root, families)
	if _, unknown := errors.AsType[*UnknownKindError](err); unknown {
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

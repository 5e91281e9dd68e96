package brenier

import (
	"bufio"
	"bytes"
	"fmt"

	"brenier.example/brenier/internal/file/atomicfile"
	"brenier.example/brenier/internal/file/modelfile"
	"brenier.example/brenier/internal/selection/transport"
)

// Save writes the model as one safetensors file, atomically. Sinkhorn and SSNB maps contain training points.
// A [Custom] potential can be saved only if it is [potential.Recordable].
func (m *Model) Save(path string) error {
	return atomicfile.WriteBuffered(path, func(w *bufio.Writer) error { return m.whole().Write(w) })
}

// Load reads a model written by [Model.Save].
func Load(path string) (*Model, error) {
	data, err := modelfile.Load(path)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if err := m.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// MarshalBinary returns what [Model.Save] would write.
func (m *Model) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := m.whole().Write(&data)
	return data.Bytes(), err
}

// UnmarshalBinary undoes [Model.MarshalBinary].
func (m *Model) UnmarshalBinary(data []byte) error {
	decoded, err := transport.Decode(data, families())
	if err == nil {
		*m = *newModel(decoded)
	}
	return err
}

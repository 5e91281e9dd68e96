package brenier

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/atomicfile"
	"brenier.example/brenier/internal/modelfile"
	"brenier.example/brenier/internal/prepare"
	"brenier.example/brenier/potential"
)

// maxModelBytes limits the files that [Load] reads.
const maxModelBytes = 8 << 30

// Save writes the model as one safetensors file, atomically. Sinkhorn and SSNB maps contain training points.
// A [Custom] potential can be saved only if it is [potential.Recordable].
func (m *Model) Save(path string) error {
	return atomicfile.WriteBuffered(path, m.write)
}

// MarshalBinary returns what [Model.Save] would write.
func (m *Model) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	w := bufio.NewWriter(&data)
	err := cmp.Or(m.write(w), w.Flush())
	return data.Bytes(), err
}

// UnmarshalBinary undoes [Model.MarshalBinary].
func (m *Model) UnmarshalBinary(data []byte) error {
	decoded, err := decode(data)
	if err == nil {
		*m = *decoded
	}
	return err
}

func (m *Model) write(w *bufio.Writer) error {
	root := potential.Record{Kind: "model", Arrays: map[string]Matrix{}, Parts: []potential.Record{recordSide(m.frame.Source), recordSide(m.frame.Target)}}
	if m.frame.Scales != nil {
		root.Arrays["scales"] = potential.Vector(m.frame.Scales)
	}
	if m.frame.Basis.Rows > 0 {
		root.Arrays["basis"] = m.frame.Basis
	}
	for _, f := range []potential.Potential{m.gaussian, m.f} {
		record, err := potential.ToRecord(f)
		if err != nil {
			return err
		}
		root.Parts = append(root.Parts, record)
	}
	return modelfile.Write(w, root, m.Description)
}

func recordSide(s prepare.Side) potential.Record {
	return potential.Record{
		Kind: "side", Numbers: map[string]float64{"unit": s.Unit, "rest": s.Rest},
		Arrays: map[string]Matrix{"centre": potential.Vector(s.Centre), "low": potential.Vector(s.Low), "high": potential.Vector(s.High)},
	}
}

// Load reads a model written by [Model.Save].
func Load(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A safetensors header is a JSON object after an 8-byte length. Looking for it spares reading a large file of another kind.
	r := bufio.NewReader(file)
	if head, _ := r.Peek(9); len(head) < 9 || head[8] != '{' || head[7] != 0 {
		return nil, fmt.Errorf("%s: %w; make one with `brenier fit`", path, modelfile.ErrNotModel)
	}
	if info, err := file.Stat(); err == nil && info.Size() > maxModelBytes {
		return nil, fmt.Errorf("%s is over the limit of %d GiB for a model", path, maxModelBytes>>30)
	}
	data, err := io.ReadAll(io.LimitReader(r, maxModelBytes))
	if err != nil {
		return nil, err
	}
	m, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func decode(data []byte) (*Model, error) {
	m := &Model{frame: &prepare.Frame{}}
	root, err := modelfile.Read(data, &m.Description)
	if err != nil {
		return nil, err
	}
	if len(root.Parts) != 4 {
		return nil, modelfile.ErrNotModel
	}
	dim := root.Parts[0].Arrays["centre"].Cols
	r := potential.Reader{Record: root}
	r.Require(m.Columns == nil || len(m.Columns) == dim, "columns")
	if _, ok := root.Arrays["scales"]; ok {
		m.frame.Scales = r.Array("scales", 1, dim).Data
		r.Require(floats.Min(m.frame.Scales) > 0, "scales")
	}
	if _, ok := root.Arrays["basis"]; ok {
		m.frame.Basis = r.Array("basis", potential.AnyLength, dim)
	}
	for k, side := range []*prepare.Side{&m.frame.Source, &m.frame.Target} {
		r.Record = root.Parts[k]
		side.Centre, side.Low, side.High = r.Array("centre", 1, dim).Data, r.Array("low", 1, dim).Data, r.Array("high", 1, dim).Data
		if side.Unit = r.Positive("unit"); m.frame.Basis.Rows > 0 {
			side.Rest = r.Positive("rest")
		}
	}
	if err = r.Err; err == nil {
		m.gaussian, err = potential.RestoreQuadratic(root.Parts[2], m.frame.Dim())
	}
	if err == nil {
		m.f, err = restore(root.Parts[3], m.frame.Dim())
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", modelfile.ErrNotModel, err)
	}
	return m, nil
}

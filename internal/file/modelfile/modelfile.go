// Package modelfile stores a tree of records, and a JSON description, in one safetensors file.
package modelfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Version is the format that this release writes.
const Version = 2

// The keys of the safetensors metadata.
const (
	versionKey     = "brenier.version"
	treeKey        = "brenier.tree"
	descriptionKey = "brenier.description"
	checksumKey    = "brenier.crc32"
)

// ErrNotModel reports a file that is not a whole model.
var ErrNotModel = errors.New("not a Brenier model, or a damaged one")

// node is a record without its arrays, which are the tensors named by its path.
type node struct {
	Kind    string             `json:"kind"`
	Numbers map[string]float64 `json:"numbers,omitempty"`
	Arrays  []string           `json:"arrays,omitempty"`
	Parts   []node             `json:"parts,omitempty"`
}

// Write encodes root and description.
func Write(w io.Writer, root potential.Record, description any) error {
	tensors := map[string]safetensors.TensorView{}
	tree, err := flatten(root, "", tensors)
	if err != nil {
		return err
	}
	metadata := map[string]string{versionKey: strconv.Itoa(Version)}
	for key, value := range map[string]any{treeKey: tree, descriptionKey: description} {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		metadata[key] = string(text)
	}
	metadata[checksumKey] = checksum(metadata, tensors)
	return safetensors.SerializeToWriter(tensors, metadata, w)
}

func flatten(r potential.Record, path string, tensors map[string]safetensors.TensorView) (node, error) {
	n := node{Kind: r.Kind, Numbers: r.Numbers, Arrays: slices.Sorted(maps.Keys(r.Arrays))}
	for name, m := range r.Arrays {
		data := make([]byte, 0, 8*len(m.Data))
		for _, v := range m.Data {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
		}
		tensor, err := safetensors.NewTensorView(safetensors.F64, []uint64{uint64(m.Rows), uint64(m.Cols)}, data)
		if err != nil {
			return n, err
		}
		tensors[path+name] = tensor
	}
	for k, part := range r.Parts {
		child, err := flatten(part, partPath(path, k), tensors)
		if err != nil {
			return n, err
		}
		n.Parts = append(n.Parts, child)
	}
	return n, nil
}

func partPath(path string, k int) string { return path + strconv.Itoa(k) + "." }

func checksum(metadata map[string]string, tensors map[string]safetensors.TensorView) string {
	sum := crc32.ChecksumIEEE([]byte(metadata[treeKey] + metadata[descriptionKey]))
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		sum = crc32.Update(sum, crc32.IEEETable, tensors[name].Data())
	}
	return fmt.Sprintf("%08x", sum)
}

// Read decodes a file into a record and description, which is a pointer.
func Read(data []byte, description any) (root potential.Record, err error) {
	defer func() {
		if recover() != nil { // the safetensors library indexes by offsets that it has not always checked
			err = ErrNotModel
		}
	}()
	_, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return root, ErrNotModel
	}
	metadata := header.Metadata()
	version, err := strconv.Atoi(metadata[versionKey])
	switch {
	case err != nil || version < 1:
		return root, ErrNotModel
	case version > Version:
		return root, fmt.Errorf("the model has format version %d, and this release reads up to %d; upgrade Brenier", version, Version)
	}
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return root, ErrNotModel
	}
	tensors := map[string]safetensors.TensorView{}
	for _, t := range file.Tensors() {
		tensors[t.Name] = t.TensorView
	}
	if checksum(metadata, tensors) != metadata[checksumKey] {
		return root, ErrNotModel
	}
	var tree node
	if json.Unmarshal([]byte(metadata[treeKey]), &tree) != nil || json.Unmarshal([]byte(metadata[descriptionKey]), description) != nil {
		return root, ErrNotModel
	}
	return inflate(tree, "", tensors)
}

func inflate(n node, path string, tensors map[string]safetensors.TensorView) (potential.Record, error) {
	r := potential.Record{Kind: n.Kind, Numbers: n.Numbers, Arrays: map[string]sample.Matrix{}}
	for _, name := range n.Arrays {
		t := tensors[path+name]
		delete(tensors, path+name) // so that a short file cannot claim one tensor many times
		if t.DType() != safetensors.F64 || len(t.Shape()) != 2 || len(t.Data()) == 0 {
			return r, ErrNotModel
		}
		m := sample.NewMatrix(int(t.Shape()[0]), int(t.Shape()[1]))
		data := t.Data()
		for i := range m.Data {
			m.Data[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
		r.Arrays[name] = m
	}
	for k, child := range n.Parts {
		part, err := inflate(child, partPath(path, k), tensors)
		if err != nil {
			return r, err
		}
		r.Parts = append(r.Parts, part)
	}
	return r, nil
}

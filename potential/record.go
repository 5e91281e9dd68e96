package potential

import (
	"errors"
	"fmt"

	"brenier.example/brenier/sample"
)

// Record is a potential as plain data, for saving.
type Record struct {
	// Kind names the code that restores it: one of this package's potentials, or a family.
	Kind    string
	Numbers map[string]float64
	Arrays  map[string]sample.Matrix
	Parts   []Record
}

// Recordable is a potential that can be saved.
type Recordable interface {
	Potential
	// Record returns the potential as data, sharing its storage.
	Record() (Record, error)
}

// ErrNotRecordable reports a potential that exists only as code.
var ErrNotRecordable = errors.New("a custom potential is code, and cannot be saved in a model file")

// ToRecord returns f as data, or [ErrNotRecordable].
func ToRecord(f Potential) (Record, error) {
	if r, ok := f.(Recordable); ok {
		return r.Record()
	}
	return Record{}, ErrNotRecordable
}

// Vector presents values as a one-row array.
func Vector(values []float64) sample.Matrix {
	return sample.Matrix{Rows: 1, Cols: len(values), Data: values}
}

// Reader takes checked fields from a record that may be damaged. After the first fault its results are unusable, and Err says why.
type Reader struct {
	Record
	Err error
}

// AnyLength stands for a number of rows that only has to be positive.
const AnyLength = -1

// Require records a fault unless ok.
func (r *Reader) Require(ok bool, field string) {
	if !ok && r.Err == nil {
		r.Err = fmt.Errorf("the %s potential has a missing or invalid %q", r.Kind, field)
	}
}

// Array returns a finite array of the given shape.
func (r *Reader) Array(name string, rows, cols int) sample.Matrix {
	m := r.Arrays[name]
	r.Require(m.Rows > 0 && (rows == AnyLength || m.Rows == rows) && m.Cols == cols, name)
	for _, v := range m.Data {
		r.Require(finite(v), name)
	}
	return m
}

// Positive returns a finite number above zero.
func (r *Reader) Positive(name string) float64 {
	v := r.Numbers[name]
	r.Require(v > 0 && finite(v), name)
	return v
}

package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"brenier.example/brenier/sample"
)

// sparseSource makes a sparse matrix dense a batch at a time.
type sparseSource struct {
	rows, cols, read int
	// entries are in the order of their rows. Those of one cell add up.
	entries []entry
}

type entry struct {
	row, column int32
	value       float64
}

// newSparseSource takes each value's row and column. stored is the number of bytes that the file spends on them.
func newSparseSource(shape []int, rows, columns, values []float64, stored int64) (source, error) {
	const cellsPerByte = 8 // of the limit on inflation
	switch {
	case len(shape) != 2 || min(shape[0], shape[1]-1) < 0 || len(rows) != len(values) || len(columns) != len(values):
		return nil, errDamaged
	case shape[1] > maxColumns:
		return nil, errTooWide
	case shape[0] > maxValues:
		return nil, errTooLarge
	case inflatesTooFar(cellsPerByte*stored, int64(shape[0])*int64(shape[1])):
		return nil, errInflates
	}
	s := &sparseSource{rows: shape[0], cols: shape[1], entries: make([]entry, len(values))}
	for at, v := range values {
		if !(rows[at] >= 0 && rows[at] < float64(s.rows) && columns[at] >= 0 && columns[at] < float64(s.cols)) {
			return nil, errDamaged
		}
		s.entries[at] = entry{int32(rows[at]), int32(columns[at]), v}
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return int(a.row - b.row) })
	return s, nil
}

// expand turns the start of each row or column of a compressed matrix into each value's row or column. It returns nil for damage.
func expand(starts []float64, count int) []float64 {
	if len(starts) == 0 || starts[0] != 0 || !slices.IsSorted(starts) || !(starts[len(starts)-1] <= float64(count)) {
		return nil
	}
	places := make([]float64, 0, count)
	for place, end := range starts[1:] {
		for len(places) < int(end) {
			places = append(places, float64(place))
		}
	}
	return places
}

func (s *sparseSource) columns() []Column { return numericColumns(s.cols) }

func (s *sparseSource) rowCount() int { return s.rows }

func (s *sparseSource) next(rows int) (Batch, error) {
	values := sample.NewMatrix(min(rows, s.rows-s.read), s.cols)
	for ; len(s.entries) > 0 && int(s.entries[0].row) < s.read+values.Rows; s.entries = s.entries[1:] {
		e := s.entries[0]
		values.Row(int(e.row) - s.read)[e.column] += e.value
	}
	s.read += values.Rows
	return Batch{Values: values}, nil
}

// isSparse recognises what scipy.sparse.save_npz writes.
func (a npzArchive) isSparse() bool {
	return a.files["format"] != nil && a.files["shape"] != nil && a.files["data"] != nil
}

func (a npzArchive) openSparse() (source, error) {
	member, err := a.openMember("format")
	if err != nil {
		return nil, err
	}
	const longestHeader = 1024
	described, err := io.ReadAll(io.LimitReader(member, longestHeader))
	_, text, _ := bytes.Cut(described, []byte("\n"))
	format := string(bytes.ReplaceAll(text, []byte{0}, nil)) // it may be in four bytes a letter

	vector := func(name string) (values []float64) {
		if err == nil {
			values, err = a.vector(name)
		}
		return values
	}
	if format != "csr" && format != "csc" && format != "coo" {
		return nil, errors.Join(err, fmt.Errorf("sparse matrices of the format %.8q are not read; save it again after .tocsr()", format))
	}
	var shape []int
	for _, length := range vector("shape") {
		shape = append(shape, int(length))
	}
	var rows, columns []float64
	values := vector("data")
	switch {
	case format == "csr":
		rows = expand(vector("indptr"), len(values))
		columns = vector("indices")
	case format == "csc":
		columns = expand(vector("indptr"), len(values))
		rows = vector("indices")
	case a.files["coords"] != nil:
		both := vector("coords")
		rows, columns = both[:len(both)/2], both[len(both)/2:]
	default:
		rows, columns = vector("row"), vector("col")
	}
	if err != nil {
		return nil, err
	}
	return newSparseSource(shape, rows, columns, values, a.size)
}

// vector returns all the numbers of an array, row after row.
func (a npzArchive) vector(name string) ([]float64, error) {
	member, err := a.openMember(name)
	if err != nil {
		return nil, err
	}
	array, fortran, _, err := readNpyHeader(member)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(member)
	if err != nil || fortran || len(data)%array.size != 0 {
		return nil, errDamaged
	}
	values := make([]float64, len(data)/array.size)
	array.decode(values, 1, data)
	return values, nil
}

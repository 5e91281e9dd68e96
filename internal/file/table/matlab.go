package table

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// Codes of the MAT-file format, level 5: types of data element, and classes of array.
const (
	miInt8       = 1
	miUint8      = 2
	miInt16      = 3
	miUint16     = 4
	miInt32      = 5
	miUint32     = 6
	miSingle     = 7
	miDouble     = 9
	miInt64      = 12
	miUint64     = 13
	miMatrix     = 14
	miCompressed = 15

	// The numeric classes run from mxSparse to mxUint64.
	mxSparse = 5
	mxDouble = 6
	mxUint64 = 15

	matClassMask   = 0xff
	matComplexFlag = 0x800
	matLogicalFlag = 0x200
	matHeaderBytes = 128
	matTagBytes    = 8 // an element's type and size
)

var matElements = map[uint32]element{
	miInt8:   {kind: 'i', size: 1},
	miUint8:  {kind: 'u', size: 1},
	miInt16:  {kind: 'i', size: 2},
	miUint16: {kind: 'u', size: 2},
	miInt32:  {kind: 'i', size: 4},
	miUint32: {kind: 'u', size: 4},
	miSingle: {kind: 'f', size: 4},
	miDouble: {kind: 'f', size: 8},
	miInt64:  {kind: 'i', size: 8},
	miUint64: {kind: 'u', size: 8},
}

// matVariable reads the parts of one array in order. After the first fault every part is empty, and err says why.
type matVariable struct {
	r     io.Reader
	order binary.ByteOrder
	room  int64 // the bytes that the file spends on the variable
	err   error

	name  string
	flags int
	shape []int
}

func openMat(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	var tag [matTagBytes]byte
	if _, err := whole.ReadAt(tag[:2], matHeaderBytes-2); err != nil {
		return nil, err
	}
	order := binary.ByteOrder(binary.LittleEndian)
	if tag[0] == 'M' {
		order = binary.BigEndian
	}
	var names []string
	var chosen *matVariable
	for at := int64(matHeaderBytes); at < whole.Size(); {
		if n, _ := whole.ReadAt(tag[:], at); n < len(tag) {
			return nil, errDamaged
		}
		kind, size := order.Uint32(tag[:]), int64(order.Uint32(tag[4:]))
		if size == 0 || at+matTagBytes+size > whole.Size() {
			return nil, errDamaged
		}
		v := &matVariable{r: io.NewSectionReader(whole, at+matTagBytes, size), order: order, room: size}
		v.readHeader(kind)
		if v.err != nil {
			return nil, v.err
		}
		if v.name != "" {
			names = append(names, v.name)
			if v.name == in.member || chosen == nil {
				chosen = v
			}
		}
		at += matTagBytes + size
	}
	if _, err := chooseMember(names, in.member); err != nil {
		return nil, err
	}
	return chosen.source(in.options.Dim)
}

// readHeader leaves the name empty unless the variable is a numeric array.
func (v *matVariable) readHeader(kind uint32) {
	const mostDimensions, longestName = 64, 1024
	if kind == miCompressed {
		v.r, v.err = zlib.NewReader(bufio.NewReader(v.r))
		if v.err == nil {
			_, v.err = io.CopyN(io.Discard, v.r, matTagBytes)
		}
	} else if kind != miMatrix {
		return
	}
	flags := v.numbers(2)
	if len(flags) == 0 {
		return
	}
	v.flags = int(flags[0])
	class := v.flags & matClassMask
	if class < mxSparse || class > mxUint64 {
		return
	}
	for _, length := range v.numbers(mostDimensions) {
		v.shape = append(v.shape, int(length))
	}
	_, name := v.part(longestName)
	v.name = string(name)
}

// part reads a data element of at most limit numbers.
func (v *matVariable) part(limit int) (element, []byte) {
	tag := make([]byte, matTagBytes)
	if v.err == nil {
		_, v.err = io.ReadFull(v.r, tag)
	}
	kind, size := v.order.Uint32(tag), int64(v.order.Uint32(tag[4:]))
	small := kind>>16 != 0 // up to four bytes are packed into the tag
	if small {
		kind, size = kind&0xffff, int64(min(kind>>16, 4))
	}
	e, known := matElements[kind]
	e.order = v.order
	switch {
	case v.err != nil:
	case !known || size%int64(e.size) != 0 || size/int64(e.size) > int64(limit):
		v.err = errDamaged
	case inflatesTooFar(v.room, size):
		v.err = errInflates
	case small:
		return e, tag[4 : 4+size]
	default:
		var data bytes.Buffer // it grows only as far as the data really go
		_, v.err = io.CopyN(&data, v.r, size)
		if v.err == nil {
			_, _ = io.CopyN(io.Discard, v.r, -size&7) // the last part's padding may be absent
			return e, data.Bytes()
		}
	}
	return matElements[miInt8], nil
}

func (v *matVariable) numbers(limit int) []float64 {
	e, data := v.part(limit)
	values := make([]float64, len(data)/e.size)
	e.decode(values, 1, data)
	return values
}

func (v *matVariable) source(dim int) (source, error) {
	if v.flags&matComplexFlag != 0 {
		return nil, fmt.Errorf("%s is complex; save its real and imaginary parts as columns", v.name)
	}
	if v.flags&matClassMask == mxSparse {
		return v.sparse()
	}
	shape := v.shape
	if len(shape) == 2 && shape[0] == 1 { // MATLAB has no vectors, and SciPy saves them as rows
		shape = shape[1:]
	}
	a, err := newArraySource(element{'f', 8, binary.LittleEndian}, shape, dim)
	if err != nil {
		return nil, err
	}
	count := a.rows * a.cols
	if count > maxValues {
		return nil, errTooLarge
	}
	var data []byte
	a.element, data = v.part(count)
	if v.err == nil {
		_, v.err = io.CopyN(io.Discard, v.r, 16)          // reaching the end verifies the checksum
		if v.err == io.EOF && len(data) == count*a.size { //nolint:errorlint // CopyN returns EOF bare
			v.err = nil
		} else if v.err == nil {
			v.err = errDamaged
		}
	}
	a.byColumn = bytes.NewReader(data)
	return a, v.err
}

// sparse reads a compressed-column matrix.
func (v *matVariable) sparse() (source, error) {
	rows, starts := v.numbers(maxValues), v.numbers(maxColumns+1)
	columns := expand(starts, len(rows))
	values := slices.Repeat([]float64{1}, len(columns))
	if v.flags&matLogicalFlag == 0 { // MATLAB mislabels the type of truth values, which are all true here anyway
		values = v.numbers(maxValues)
	}
	if v.err != nil {
		return nil, v.err
	}
	if columns == nil || len(values) < len(columns) {
		return nil, errDamaged
	}
	return newSparseSource(v.shape, rows[:len(columns)], columns, values[:len(columns)], v.room)
}

// matSink holds the rows until the end, because MATLAB stores columns.
type matSink struct {
	w      io.Writer
	points sample.Matrix
}

func (s *matSink) write(_ *Batch, _ []int, points sample.Matrix) error {
	s.points.Rows += points.Rows
	s.points.Data = append(s.points.Data, points.Data...)
	if len(s.points.Data) > maxValues/2-16 {
		return errors.New("a MATLAB v5 array must be under 2 GiB; write .npy or .parquet")
	}
	return nil
}

func (s *matSink) finish() error {
	size := uint32(8 * len(s.points.Data))
	out := fmt.Appendf(nil, "%-116s\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01IM", "MATLAB 5.0 MAT-file, written by Brenier")
	appendWords := func(words ...uint32) {
		for _, word := range words {
			out = binary.LittleEndian.AppendUint32(out, word)
		}
	}
	const bytesBeforeValues = 56 // the flags, the shape and the name, and the values' tag
	appendWords(miMatrix, bytesBeforeValues+size)
	appendWords(miUint32, 8, mxDouble, 0)                                 // the flags
	appendWords(miInt32, 8, uint32(s.points.Rows), uint32(s.points.Cols)) // the shape
	appendWords(miInt8, uint32(len(arrayName)))
	out = append(out, (arrayName + "\x00\x00")...) // padded to eight bytes
	appendWords(miDouble, size)
	_, err := s.w.Write(appendFloats(out, linalg.Transpose(s.points).Data))
	return err
}

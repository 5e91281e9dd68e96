package table

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"brenier.example/brenier/sample"
)

// element is a binary number type.
type element struct {
	kind  byte // 'f', 'i', 'u' or 'b', as in NumPy
	size  int
	order binary.ByteOrder
}

func (e element) valid() bool {
	switch e.kind {
	case 'f':
		return slices.Contains([]int{2, 4, 8}, e.size)
	case 'i', 'u':
		return slices.Contains([]int{1, 2, 4, 8}, e.size)
	}
	return e.kind == 'b' && e.size == 1
}

// decode writes the numbers in data to dst[0], dst[step], and so on.
func (e element) decode(dst []float64, step int, data []byte) {
	if e.order == binary.BigEndian {
		for at := 0; at < len(data); at += e.size {
			slices.Reverse(data[at : at+e.size])
		}
	}
	if e.kind == 'f' && e.size == 8 {
		for at := 0; len(data) >= 8; at += step {
			dst[at] = math.Float64frombits(binary.LittleEndian.Uint64(data))
			data = data[8:]
		}
		return
	}
	for i := range len(data) / e.size {
		cell := data[i*e.size:]
		switch {
		case e.kind == 'f' && e.size == 4:
			dst[i*step] = float64(math.Float32frombits(binary.LittleEndian.Uint32(cell)))
		case e.kind == 'f':
			dst[i*step] = halfFloat(binary.LittleEndian.Uint16(cell))
		default:
			var word [8]byte
			copy(word[8-e.size:], cell[:e.size])
			// The number fills the top of a word, so that shifting it down extends its sign.
			bits := binary.LittleEndian.Uint64(word[:])
			shift := 64 - 8*e.size
			if e.kind == 'i' {
				dst[i*step] = float64(int64(bits) >> shift)
			} else {
				dst[i*step] = float64(bits >> shift)
			}
		}
	}
}

// halfFloat decodes IEEE 754's binary16: a sign, five bits of exponent and ten of fraction.
func halfFloat(bits uint16) float64 {
	const fractionBits, bias, topExponent = 10, 15, 0x1f
	const leadingOne = 1 << fractionBits
	exponent := int(bits >> fractionBits & topExponent)
	fraction := float64(bits & (leadingOne - 1))
	size := math.Ldexp(leadingOne+fraction, exponent-bias-fractionBits)
	switch {
	case exponent == 0: // subnormal
		size = math.Ldexp(fraction, 1-bias-fractionBits)
	case exponent == topExponent && fraction == 0:
		size = math.Inf(1)
	case exponent == topExponent:
		size = math.NaN()
	}
	sign := 0.5 - float64(bits>>15)
	return math.Copysign(size, sign)
}

// arraySource reads a binary matrix: row after row from a stream, or column after column from anywhere.
type arraySource struct {
	element
	rows, cols, read int
	byRow            io.Reader
	byColumn         io.ReaderAt
	buffer           []byte
}

// newArraySource checks a shape. A vector is a column of points, unless it has the length of the one point expected.
func newArraySource(e element, shape []int, dim int) (*arraySource, error) {
	if len(shape) == 0 || len(shape) > 2 {
		return nil, fmt.Errorf("the array has the shape %v; reshape it to two dimensions, with one point in each row", shape)
	}
	a := &arraySource{element: e, rows: shape[0], cols: 1}
	if len(shape) == 2 {
		a.cols = shape[1]
	} else if dim == shape[0] {
		a.rows, a.cols = 1, dim
	}
	switch {
	case a.rows < 0 || a.cols < 1:
		return nil, fmt.Errorf("the array has the shape %v, with no columns", shape)
	case a.cols > maxColumns:
		return nil, errTooWide
	case a.rows > math.MaxInt/8/a.cols:
		return nil, errTooLarge
	}
	return a, nil
}

func (a *arraySource) bytes() int64 { return int64(a.rows * a.cols * a.size) }

func (a *arraySource) columns() []Column { return numericColumns(a.cols) }

func (a *arraySource) rowCount() int { return a.rows }

func (a *arraySource) next(rows int) (Batch, error) {
	values := sample.NewMatrix(min(rows, a.rows-a.read), a.cols)
	a.buffer = slices.Grow(a.buffer[:0], len(values.Data)*a.size)[:len(values.Data)*a.size]
	if a.byRow != nil {
		if _, err := io.ReadFull(a.byRow, a.buffer); err != nil {
			return Batch{}, err
		}
		a.decode(values.Data, 1, a.buffer)
		if values.Rows == 0 { // reading to the end makes a decompressor verify its checksum
			if _, err := io.CopyN(io.Discard, a.byRow, 1); err != nil && err != io.EOF { //nolint:errorlint // CopyN returns EOF bare
				return Batch{}, err
			}
		}
	}
	for k := 0; a.byRow == nil && k < a.cols && values.Rows > 0; k++ {
		column := a.buffer[:values.Rows*a.size]
		if n, err := a.byColumn.ReadAt(column, int64((k*a.rows+a.read)*a.size)); n < len(column) {
			return Batch{}, err
		}
		a.decode(values.Data[k:], a.cols, column)
	}
	a.read += values.Rows
	return Batch{Values: values}, nil
}

func appendFloats(dst []byte, values []float64) []byte {
	dst = slices.Grow(dst, 8*len(values))
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
	return dst
}

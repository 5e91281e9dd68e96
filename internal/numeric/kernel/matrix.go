package kernel

import "unsafe"

const lineBytes = 64

// Padded rounds a row length up to a whole number of vector lines.
func Padded[T Float](n int) int {
	var number T // sizeOf would keep the callers from being inlined
	spare := lineBytes/int(unsafe.Sizeof(number)) - 1
	return (n + spare) &^ spare
}

// NewRow returns n zeros and their padding, aligned so that no vector load spans two cache lines.
func NewRow[T Float](n int) []T {
	n = Padded[T](n)
	data := make([]T, n+Padded[T](1))
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%lineBytes) / sizeOf[T]()
	return data[skip : skip+n : skip+n]
}

// Mat is a row-major matrix. Its rows must be padded unless it is the left factor of a product.
type Mat[T Float] struct {
	Rows, Cols, Stride int
	Data               []T
}

// Stride returns the distance between the rows of a new matrix.
func Stride[T Float](cols int) int {
	stride := Padded[T](cols)
	if stride*sizeOf[T]()%1024 == 0 {
		stride += Padded[T](1) // rows a power of two apart would compete for the same cache sets
	}
	return stride
}

// NewMat returns a padded matrix of zeros.
func NewMat[T Float](rows, cols int) Mat[T] {
	stride := Stride[T](cols)
	return Mat[T]{rows, cols, stride, NewRow[T](rows * stride)}
}

// View presents densely stored rows as the left factor of a product, without copying.
func View[T Float](rows, cols int, data []T) Mat[T] { return Mat[T]{rows, cols, cols, data} }

// Pack returns a padded copy of densely stored rows.
func Pack[T Float](rows, cols int, data []float64) Mat[T] {
	m := NewMat[T](rows, cols)
	for i := range rows {
		Convert(m.Row(i), data[i*cols:(i+1)*cols])
	}
	return m
}

// Unpack writes m into dst as densely stored rows.
func (m Mat[T]) Unpack(dst []float64) {
	if same, is := any(m.Data).([]float64); is && m.Stride == m.Cols {
		copy(dst, same[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		Convert(dst[i*m.Cols:], m.Row(i)[:m.Cols])
	}
}

// Convert copies src to the start of dst, changing precision. It needs no padding.
func Convert[To, From Float](dst []To, src []From) {
	dst = dst[:len(src)]
	const worthACall = 16
	if unsafe.Sizeof(To(0)) == unsafe.Sizeof(From(0)) && len(src) >= worthACall {
		copy(dst, unsafe.Slice((*To)(unsafe.Pointer(&src[0])), len(src)))
		return
	}
	for j, v := range src {
		dst[j] = To(v)
	}
}

// Row returns row i with its padding.
func (m *Mat[T]) Row(i int) []T {
	spare := lineBytes/int(unsafe.Sizeof(m.Data[0])) - 1 // as in Padded, but cheap enough to be inlined
	return m.Data[i*m.Stride:][:(m.Cols+spare)&^spare]
}

// All returns every row, padding included, as one slice for elementwise work.
func (m Mat[T]) All() []T { return m.Data[:m.Rows*m.Stride] }

// Slice returns rows lo to hi, sharing storage.
func (m Mat[T]) Slice(lo, hi int) Mat[T] {
	return Mat[T]{hi - lo, m.Cols, m.Stride, m.Data[lo*m.Stride:]}
}

// Columns returns columns lo to hi, sharing storage. lo must be a padded length.
func (m Mat[T]) Columns(lo, hi int) Mat[T] { return Mat[T]{m.Rows, hi - lo, m.Stride, m.Data[lo:]} }

// Transposed returns a padded copy of mᵀ.
func (m Mat[T]) Transposed() Mat[T] {
	t := NewMat[T](m.Cols, m.Rows)
	Transpose(t, m)
	return t
}

// Transpose sets dst to srcᵀ.
func Transpose[T Float](dst, src Mat[T]) {
	i := 0
	for ; i+4 <= src.Rows; i += 4 {
		r0 := src.Data[i*src.Stride:][:src.Cols]
		r1 := src.Data[(i+1)*src.Stride:][:len(r0)]
		r2 := src.Data[(i+2)*src.Stride:][:len(r0)]
		r3 := src.Data[(i+3)*src.Stride:][:len(r0)]
		for j, v := range r0 {
			out := (*[4]T)(dst.Data[j*dst.Stride+i:])
			out[0], out[1], out[2], out[3] = v, r1[j], r2[j], r3[j]
		}
	}
	for ; i < src.Rows; i++ {
		for j, v := range src.Data[i*src.Stride:][:src.Cols] {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

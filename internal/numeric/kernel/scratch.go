package kernel

import (
	"math/bits"
	"sync"
)

// pools holds spare buffers by precision and by the base-two logarithm of their length.
var pools [2][64]sync.Pool

// Scratch is a borrowed matrix with arbitrary contents.
type Scratch[T Float] struct {
	Mat[T]
	pool *sync.Pool
}

// Borrow returns a padded matrix that must be released after use.
func Borrow[T Float](rows, cols int) *Scratch[T] {
	stride := Stride[T](cols)
	class := bits.Len(uint(rows * stride))
	pool := &pools[sizeOf[T]()/8][class]
	s, ok := pool.Get().(*Scratch[T])
	if !ok {
		s = &Scratch[T]{Mat[T]{Data: NewRow[T](1 << class)}, pool}
	}
	s.Rows, s.Cols, s.Stride = rows, cols, stride
	return s
}

// Release gives the matrix back.
func (s *Scratch[T]) Release() { s.pool.Put(s) }

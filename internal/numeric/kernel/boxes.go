package kernel

// Boxes bounds the logits a·y + bias over each of many boxes of points y at once.
// In a box, bias + pull·(y − centre) is at most a height, so the logits are at most height + a·centre + |a − pull|·half.
type Boxes[T Float] struct{ table Mat[T] }

// NewBoxes returns boxes that have yet to be set.
func NewBoxes[T Float](count, dim int) Boxes[T] {
	b := Boxes[T]{NewMat[T](2+4*dim, count)}
	for at := count; at < Padded[T](count); at++ {
		b.Set(at, Absent, Absent)
	}
	return b
}

// Dim returns the number of axes.
func (b Boxes[T]) Dim() int { return b.table.Rows / 4 }

// Set gives a box its height, and the bias of one of its points.
func (b Boxes[T]) Set(box int, height, bias float64) {
	b.table.Data[box] = T(height)
	b.table.Data[b.table.Stride+box] = T(bias)
}

// SetAxis describes a box along one axis. point is the coordinate of the point whose bias was given.
func (b Boxes[T]) SetAxis(box, axis int, centre, half, pull, point float64) {
	for k, v := range [4]float64{centre, half, pull, point} {
		b.table.Data[(2+4*axis+k)*b.table.Stride+box] = T(v)
	}
}

// Bound writes each box's bound to ceilings, and returns the largest logit of the boxes' single points.
func (b Boxes[T]) Bound(ceilings, a []T) T {
	return active[T]().bound(ceilings[:Padded[T](b.table.Cols)], a[:b.Dim()], b.table.Data, b.table.Stride)
}

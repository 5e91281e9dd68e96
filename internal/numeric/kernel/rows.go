package kernel

import "math/bits"

// Absent is a bias for padding and masked entries: it never is a row's maximum, and its power of two is negligible.
const Absent = -1e30

// NewBias returns n zeros, padded with [Absent].
func NewBias[T Float](n int) []T {
	bias := NewRow[T](n)
	for j := n; j < len(bias); j++ {
		bias[j] = Absent
	}
	return bias
}

// Max returns the largest entry of a row that is not empty.
func Max[T Float](row []T) T { return active[T]().max(row) }

// Dot returns the dot product of two rows.
func Dot[T Float](a, b []T) T { return active[T]().dot(a, b[:len(a)]) }

// AddDots adds to each sum the dot product of one of the first rows of b with the start of a, and returns the length of those rows.
func AddDots[T Float](sums, a []T, b Mat[T]) int {
	a = a[:len(b.Row(len(sums)-1))]
	active[T]().dots(sums, a, b.Data, b.Stride)
	return len(a)
}

// Exp2 sets dst = 2^(src − shift) and returns its sum. shift must be at least the largest entry.
// Results below 2⁻⁸⁰ (float32) or 2⁻⁸⁰⁰ (float64) are raised to that. dst may be src.
func Exp2[T Float](dst, src []T, shift T) T { return active[T]().exp2(dst[:len(src)], src, shift) }

// Mask is a set of columns, one bit each.
type Mask []uint64

// NewMask returns a mask for rows of up to n entries.
func NewMask(n int) Mask { return make(Mask, (n+63)/64) }

// Above sets mask to the columns whose entry exceeds threshold, and returns their number.
func Above[T Float](mask Mask, row []T, threshold T) int {
	clear(mask)
	active[T]().above(mask[:(len(row)+63)/64], row, threshold)
	return mask.Count()
}

// Count returns the number of columns.
func (m Mask) Count() int {
	count := 0
	for _, word := range m {
		count += bits.OnesCount64(word)
	}
	return count
}

// Add joins the columns of other to the mask.
func (m Mask) Add(other Mask) {
	for w, word := range other {
		m[w] |= word
	}
}

// AppendTo appends the mask's columns in increasing order.
func (m Mask) AppendTo(columns []int32) []int32 {
	for w, word := range m {
		for ; word != 0; word &= word - 1 {
			columns = append(columns, int32(w*64+bits.TrailingZeros64(word)))
		}
	}
	return columns
}

// MultiplyAdd sets dst = a∘b + c, entry by entry. dst may be any of the others.
func MultiplyAdd[T Float](dst, a, b, c []T) {
	active[T]().multiplyAdd(dst, a[:len(dst)], b[:len(dst)], c[:len(dst)])
}

// Multiply sets dst = a∘b, entry by entry. dst may be either of the others.
func Multiply[T Float](dst, a, b []T) {
	zero := zeros[T]()
	for lo := 0; lo < len(dst); lo += len(zero) {
		MultiplyAdd(dst[lo:min(lo+len(zero), len(dst))], a[lo:], b[lo:], zero)
	}
}

// Softplus sets value = log(1 + exp(input)) and slope to its derivative. Either may be input.
func Softplus[T Float](value, slope, input []T) {
	active[T]().softplus(value[:len(input)], slope[:len(input)], input)
}

// AdamStep holds the coefficients of one update by [Adam].
type AdamStep struct {
	MeanRate, SquareRate float64 // 1−β₁ and 1−β₂
	Step                 float64 // the learning rate, bias correction included
	Epsilon              float64 // added to the root of the mean square
	Penalty              float64 // if positive, weights may fall below their bounds, at this cost for half the squared shortfall
}

// Adam updates the moving averages mean and square from gradient (Kingma and Ba 2015),
// moves each weight at its own multiple of the step, and raises it to lowest.
func Adam[T Float](weights, gradient, mean, square, lowest, rates []T, s AdamStep) {
	n := len(weights)
	var leeway T
	if s.Penalty > 0 {
		leeway = -Absent
	}
	active[T]().adam(weights, gradient[:n], mean[:n], square[:n], lowest[:n], rates[:n],
		T(s.MeanRate), T(s.SquareRate), T(s.Step), T(s.Epsilon), T(s.Penalty), leeway)
}

package kernel

import "math"

func portable[T Float]() routines[T] {
	return routines[T]{
		productPortable[T],
		exchangePortable[T],
		combinePortable[T],
		maxPortable[T],
		dotPortable[T],
		dotsPortable[T],
		boundPortable[T],
		abovePortable[T],
		exp2Portable[T],
		multiplyAddPortable[T],
		adamPortable[T],
		softplusPortable[T],
	}
}

// productPortable sets c[i,j] = start[i,j] + Σₖ a[i·aStride + k·aStep]·b[k,j], for at least one row and depth ≥ 1.
func productPortable[T Float](c, a, b, start []T, rows, cols, depth, cStride, aStride, aStep, bStride, startStride int) {
	for i := range rows {
		for j := 0; j < cols; j += 8 {
			s := (*[8]T)(start[i*startStride+j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range depth {
				f, line := a[i*aStride+k*aStep], (*[8]T)(b[k*bStride+j:])
				s0, s1, s2, s3 = s0+f*line[0], s1+f*line[1], s2+f*line[2], s3+f*line[3]
				s4, s5, s6, s7 = s4+f*line[4], s5+f*line[5], s6+f*line[6], s7+f*line[7]
			}
			out := (*[8]T)(c[i*cStride+j:])
			out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = s0, s1, s2, s3, s4, s5, s6, s7
		}
	}
}

// exchangePortable first adds the old rows of c to masses, and their squares to squares unless that is empty,
// each times its factor. It then sets row i of c to 2^(a·b + bias − shift) and adds its sum to line i of totals.
// factors holds TileRows shifts, then as many factors for the masses, then for the squares; those of absent rows must be zero.
func exchangePortable[T Float](
	c, a, b, bias, masses, squares, factors, totals []T,
	rows, cols, depth, cStride, aStride, aStep, bStride int,
) {
	for i := range rows {
		row := c[i*cStride:][:cols]
		for j, v := range row {
			masses[j] += factors[TileRows+i] * v
		}
		for j := 0; len(squares) > 0 && j < cols; j++ {
			squares[j] += factors[2*TileRows+i] * (row[j]*row[j] + 1e-30) // a bare square could be subnormal, and slow
		}
		productPortable(row, a[i*aStride:], b, bias, 1, cols, depth, 0, 0, aStep, bStride, 0)
		totals[i*Padded[T](1)] += exp2Portable(row, row, factors[i])
	}
}

// combinePortable adds factors[k] times row rows[k] of b to sum, for at least one row.
func combinePortable[T Float](sum, factors []T, rows []int32, b []T, bStride int) {
	for k, row := range rows {
		f := factors[k]
		for j, v := range b[int(row)*bStride:][:len(sum)] {
			sum[j] += f * v
		}
	}
}

func maxPortable[T Float](row []T) T {
	best := row[0]
	for _, v := range row {
		if v > best {
			best = v
		}
	}
	return best
}

func dotPortable[T Float](a, b []T) T {
	var sum T
	for j, v := range a {
		sum += v * b[j]
	}
	return sum
}

// dotsPortable adds to each of at least one sum the dot product of a with a row of b.
func dotsPortable[T Float](sums, a, b []T, bStride int) {
	for k := range sums {
		sums[k] += dotPortable(a, b[k*bStride:])
	}
}

// boundPortable is [Boxes.Bound]. The table's rows are the heights, the biases, and then each axis's centres, halves, pulls and points.
func boundPortable[T Float](ceilings, a, table []T, stride int) T {
	floor := T(Absent)
	for j := range ceilings {
		ceiling, logit := table[j], table[stride+j]
		for k, v := range a {
			axis := table[(2+4*k)*stride+j:]
			ceiling += v*axis[0] + T(math.Abs(float64(v-axis[2*stride])))*axis[stride]
			logit += v * axis[3*stride]
		}
		ceilings[j] = ceiling
		if logit > floor {
			floor = logit
		}
	}
	return floor
}

// abovePortable sets bit j of a mask of zeros where row[j] > threshold.
func abovePortable[T Float](mask []uint64, row []T, threshold T) {
	for j, v := range row {
		if v > threshold {
			mask[j/64] |= 1 << (j % 64)
		}
	}
}

// exponentFloor keeps powers of two, and their products with weights, clear of the slow subnormal range.
func exponentFloor[T Float]() float64 {
	if IsSingle[T]() {
		return -80
	}
	return -800
}

func exp2Portable[T Float](dst, src []T, shift T) T {
	sum := 0.0
	floor := exponentFloor[T]()
	for j, v := range src {
		power := powerOfTwo(max(float64(v-shift), floor))
		dst[j] = T(power)
		sum += power
	}
	return T(sum)
}

const (
	tableBits  = 8
	tableSteps = 1 << tableBits
)

var fractionalPowers = func() (table [tableSteps]float64) {
	for i := range table {
		table[i] = math.Exp2(float64(i) / tableSteps)
	}
	return table
}()

// powerOfTwo is math.Exp2 for −1000 < x ≤ 0, several times faster because it has no special cases.
func powerOfTwo(x float64) float64 {
	steps := int64(x*tableSteps - 0.5)
	r := (x - float64(steps)/tableSteps) * math.Ln2
	const exponentBias, mantissaBits = 1023, 52
	whole := math.Float64frombits(uint64(steps>>tableBits+exponentBias) << mantissaBits)
	return whole * fractionalPowers[steps&(tableSteps-1)] * (1 + r*(1+r*(1.0/2+r*(1.0/6+r*(1.0/24)))))
}

func multiplyAddPortable[T Float](dst, a, b, c []T) {
	for j := range dst {
		dst[j] = a[j]*b[j] + c[j]
	}
}

func adamPortable[T Float](weights, gradient, mean, square, lowest, rates []T, meanRate, squareRate, step, epsilon, penalty, leeway T) {
	for j, g := range gradient[:len(weights)] {
		g += 1e-18 // a gradient that stays at zero would let the averages decay into subnormals
		g -= penalty * max(lowest[j]-weights[j], 0)
		mean[j] += meanRate * (g - mean[j])
		square[j] += squareRate * (g*g - square[j])
		weights[j] = max(weights[j]-step*rates[j]*mean[j]/(T(math.Sqrt(float64(square[j])))+epsilon), lowest[j]-leeway)
	}
}

func softplusPortable[T Float](value, slope, input []T) {
	for j, v := range input {
		z := float64(v)
		e := powerOfTwo(max(-math.Abs(z)*math.Log2E, exponentFloor[T]()))
		value[j] = T(max(z, 0) + math.Log1p(e))
		if z > 0 {
			slope[j] = T(1 / (1 + e))
		} else {
			slope[j] = T(e / (1 + e))
		}
	}
}

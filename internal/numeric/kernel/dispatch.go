package kernel

import "unsafe"

// Float is a precision that the kernels support.
type Float interface{ float32 | float64 }

// routines is one implementation of every operation. The portable twins document the arguments.
type routines[T Float] struct {
	product     func(c, a, b, start []T, rows, cols, depth, cStride, aStride, aStep, bStride, startStride int)
	exchange    func(c, a, b, bias, masses, squares, factors, totals []T, rows, cols, depth, cStride, aStride, aStep, bStride int)
	combine     func(sum, factors []T, rows []int32, b []T, bStride int)
	max         func(row []T) T
	dot         func(a, b []T) T
	dots        func(sums, a, b []T, bStride int)
	bound       func(ceilings, a, table []T, stride int) T
	above       func(mask []uint64, row []T, threshold T)
	exp2        func(dst, src []T, shift T) T
	multiplyAdd func(dst, a, b, c []T)
	adam        func(weights, gradient, mean, square, lowest, rates []T, meanRate, squareRate, step, epsilon, penalty, leeway T)
	softplus    func(value, slope, input []T)
}

type path struct {
	name   string
	single routines[float32]
	double routines[float64]
}

var (
	paths   = append(vectorPaths(), path{"portable", portable[float32](), portable[float64]()})
	current = &paths[0]
)

func active[T Float]() *routines[T] {
	if IsSingle[T]() {
		return (*routines[T])(unsafe.Pointer(&current.single))
	}
	return (*routines[T])(unsafe.Pointer(&current.double))
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// IsSingle reports whether T is float32.
func IsSingle[T Float]() bool { return sizeOf[T]() == 4 }

// Path names the instruction set in use: "avx512", "avx2", "neon" or "portable".
func Path() string { return current.name }

// EachPath calls run once with each instruction set of this processor in force.
// It is for tests and benchmarks: nothing else may use the package meanwhile.
func EachPath(run func(name string)) {
	defer func(saved *path) { current = saved }(current)
	for i := range paths {
		current = &paths[i]
		run(current.name)
	}
}

package main

// The values that routines are described in.
type (
	// integer is a general register, of which there are as many as are wanted. Zero is none.
	integer int
	// vector is a vector register. A machine may renumber one whose whole value it replaces.
	vector struct{ number int }
	// place is the memory at base + index + offset bytes.
	place struct {
		base, index integer
		offset      int
	}
	// literal is a constant in memory: the same bits in every lane, of which there are two for each uint64 in single precision.
	literal uint64
	// operand is a *vector, a place or a literal.
	operand any
	label   string
	// slot is a word on the stack.
	slot int
)

// part is one word of a parameter.
type part int

const (
	whole part = iota
	sliceBase
	sliceLength
)

// operation combines two vectors lane by lane.
type operation int

const (
	add operation = iota
	subtract
	multiply
	divide
	// maximum gives its second operand where the first is NaN.
	maximum
	bitwiseOr
	// addBits adds the lanes as integers.
	addBits
)

// machine is an instruction set at one precision. The first argument is the one that is written.
type machine interface {
	// vectorBytes is the size of a register, and vectorCount the number that routines may use.
	vectorBytes() int
	vectorCount() int

	start(name, signature string)
	// finish returns the first lane of result, unless that is nil.
	finish(result *vector)

	integerMachine
	vectorMachine
}

type integerMachine interface {
	loadParameter(dst integer, name string, which part)
	storeParameter(name string, which part, src integer)
	setInteger(dst integer, n int)
	copyInteger(dst, src integer)
	addInteger(dst, src integer)
	addConstant(dst integer, n int)
	multiplyInteger(dst, src integer)
	shiftInteger(dst integer, bits int)
	// loadInt32 extends the sign.
	loadInt32(dst integer, from place)
	// clearUnlessOver sets dst to zero unless count exceeds n.
	clearUnlessOver(dst, count integer, n int)
	spill(src integer) slot
	unspill(dst integer, from slot)

	mark(here label)
	jump(to label)
	jumpIfUnder(a integer, n int, to label)
	// countDown takes one from counter, and jumps unless that leaves zero.
	countDown(counter integer, to label)
}

type vectorMachine interface {
	load(dst *vector, src operand)
	store(to place, src *vector)
	zero(dst *vector)
	broadcast(dst *vector, number place)
	broadcastParameter(dst *vector, name string)

	apply(op operation, dst, a *vector, b operand)
	squareRoot(dst, a *vector)
	shiftLanes(dst *vector, bits int)
	// addProduct adds a·b to sum.
	addProduct(sum, a *vector, b operand)
	// horner sets v to v·x + c.
	horner(v, x *vector, c operand)
	// loadFactor prepares one number in memory for addScaled, which adds a times it to sum.
	loadFactor(factor *vector, number place)
	addScaled(sum, a, factor *vector)
	// replaceWherePositive sets dst to value in the lanes where test is over zero. It may do so where test is zero too.
	replaceWherePositive(dst, value, test, zero *vector)

	// reduce folds the lanes of v into its first. v and scratch must be among the first sixteen registers.
	reduce(op operation, v, scratch *vector)
	// addFirstLane adds the first lane of v to one number in memory. It may overwrite v.
	addFirstLane(to place, v *vector)
	// storeMask writes a bit for each number of a line in memory, which is set where it exceeds the threshold.
	storeMask(to, line place, threshold *vector, scratch [2]*vector)
}

// scaler is a machine with instructions for powers of two.
type scaler interface {
	round(dst, a *vector)
	// scale multiplies v by two to the power of exponent.
	scale(v, exponent *vector)
}

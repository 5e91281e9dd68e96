package main

import (
	"fmt"
	"math"
	"math/bits"
	"strings"
)

// lineBytes is the unit of all row lengths: one AVX-512 vector, two AVX2 vectors, or four NEON vectors.
const lineBytes = 64

// target writes routines for one instruction set at one precision.
type target struct {
	machine
	set     string
	element int // the size of one number

	declarations, table strings.Builder
	// These count what the present routine has taken.
	vectorsTaken, integers, labels int
}

func (t *target) single() bool   { return t.element == 4 }
func (t *target) number() string { return fmt.Sprint("float", 8*t.element) }
func (t *target) suffix() string { return fmt.Sprint(t.set, "F", 8*t.element) }

// lineVectors is the number of vectors in a line.
func (t *target) lineVectors() int { return lineBytes / t.vectorBytes() }

// roomy reports that there are about 32 registers, and not 16.
func (t *target) roomy() bool { return t.vectorCount() > 16 }

func pick[V any](first bool, a, b V) V {
	if first {
		return a
	}
	return b
}

// begin opens a routine. T in the signature stands for the target's number type.
func (t *target) begin(name, signature string) {
	signature = strings.ReplaceAll(signature, "T", t.number())
	fmt.Fprintf(&t.declarations, "//go:noescape\nfunc %s%s%s\n\n", name, t.suffix(), strings.TrimPrefix(signature, "func"))
	fmt.Fprintf(&t.table, "%s: %[1]s%s,\n", name, t.suffix())
	t.vectorsTaken, t.integers, t.labels = 0, 0, 0
	t.start(name+t.suffix(), signature)
}

func (t *target) label(name string) label {
	t.labels++
	return label(fmt.Sprint(name, t.labels))
}

func (t *target) freeVectors() int { return t.vectorCount() - t.vectorsTaken }

func (t *target) vector() *vector {
	if t.freeVectors() == 0 {
		panic("out of vector registers")
	}
	t.vectorsTaken++
	return &vector{t.vectorsTaken - 1}
}

func (t *target) vectors(n int) []*vector {
	out := make([]*vector, n)
	for i := range out {
		out[i] = t.vector()
	}
	return out
}

// constant holds v in every lane: in a register while any is left, and in memory after that.
func (t *target) constant(v float64) operand {
	lanes := literal(math.Float64bits(v))
	if t.single() {
		lanes = literal(math.Float32bits(float32(v))) * (1<<32 + 1)
	}
	if t.freeVectors() == 0 {
		return lanes
	}
	held := t.vector()
	t.load(held, lanes)
	return held
}

// held is a constant that must be in a register.
func (t *target) held(v float64) *vector { return t.constant(v).(*vector) }

// scalar broadcasts a number parameter.
func (t *target) scalar(name string) *vector {
	v := t.vector()
	t.broadcastParameter(v, name)
	return v
}

func (t *target) integer() integer {
	t.integers++
	return integer(t.integers)
}

func (t *target) parameter(name string, which part) integer {
	n := t.integer()
	t.loadParameter(n, name, which)
	return n
}

func (t *target) base(slice string) integer { return t.parameter(slice, sliceBase) }

func (t *target) copyOf(src integer) integer {
	n := t.integer()
	t.copyInteger(n, src)
	return n
}

// inBytes returns a parameter that counts numbers, or a slice's length, as a number of bytes.
func (t *target) inBytes(name string, which part) integer {
	n := t.parameter(name, which)
	t.shiftInteger(n, bits.TrailingZeros(uint(t.element)))
	return n
}

// at is the place of vector v, counted from base + index.
func (t *target) at(base, index integer, v int) place { return place{base, index, v * t.vectorBytes()} }

// repeat emits a loop that runs count times, which must be at least once. It consumes count.
func (t *target) repeat(count integer, body func()) {
	again := t.label("repeat")
	t.mark(again)
	body()
	t.countDown(count, again)
}

// sweep covers a row of the given byte length with the widest steps that fit, counted in vectors. It consumes length.
func (t *target) sweep(length integer, widths []int, body func(offset integer, width int)) {
	offset := t.integer()
	t.setInteger(offset, 0)
	for _, width := range widths {
		again, done, step := t.label("sweep"), t.label("swept"), width*t.vectorBytes()
		t.mark(again)
		t.jumpIfUnder(length, step, done)
		body(offset, width)
		t.addConstant(offset, step)
		t.addConstant(length, -step)
		t.jump(again)
		t.mark(done)
		if lineBytes%step == 0 { // nothing is left
			return
		}
	}
}

// fold leaves in the first lane of the first part the result of op over all their lanes.
func (t *target) fold(op operation, parts []*vector, scratch *vector) *vector {
	for _, part := range parts[1:] {
		t.apply(op, parts[0], parts[0], part)
	}
	t.reduce(op, parts[0], scratch)
	return parts[0]
}

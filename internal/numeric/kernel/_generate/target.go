package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lineBytes is the unit of all row lengths: one AVX-512 vector, or two AVX2 vectors.
const lineBytes = 64

type instruction func(...operand.Op)

// target is one instruction set at one precision.
type target struct {
	bytes, element int // sizes of a vector and of one number

	move, broadcast, add, sub, mul, div, sqrt, max, or, xor instruction
	fmaInto, fmaScale, compare, shiftLeft, addInt           instruction

	nextRegister, labels int
}

func newTarget(bytes, element int) *target {
	t := plainTarget(bytes, element)
	if !t.avx512() {
		return t
	}
	// Go aligns data to 32 bytes at most, so a whole-vector constant may straddle two cache lines. A broadcast cannot.
	orBroadcast := func(plain, broadcast instruction) instruction {
		return func(ops ...operand.Op) {
			m, inMemory := ops[0].(operand.Mem)
			pick(inMemory && m.Symbol.Static, broadcast, plain)(ops...)
		}
	}
	t.move = orBroadcast(t.move, t.broadcast)
	t.max = orBroadcast(t.max, pick(t.single(), build.VMAXPS_BCST, build.VMAXPD_BCST))
	t.fmaScale = orBroadcast(t.fmaScale, pick(t.single(), build.VFMADD213PS_BCST, build.VFMADD213PD_BCST))
	return t
}

func plainTarget(bytes, element int) *target {
	if element == 4 {
		return &target{
			bytes: bytes, element: element,
			move: build.VMOVUPS, broadcast: build.VBROADCASTSS, add: build.VADDPS, sub: build.VSUBPS,
			mul: build.VMULPS, div: build.VDIVPS, sqrt: build.VSQRTPS, max: build.VMAXPS,
			or: build.VORPS, xor: build.VXORPS, fmaInto: build.VFMADD231PS, fmaScale: build.VFMADD213PS,
			compare: build.VCMPPS, shiftLeft: build.VPSLLD, addInt: build.VPADDD,
		}
	}
	return &target{
		bytes: bytes, element: element,
		move: build.VMOVUPD, broadcast: build.VBROADCASTSD, add: build.VADDPD, sub: build.VSUBPD,
		mul: build.VMULPD, div: build.VDIVPD, sqrt: build.VSQRTPD, max: build.VMAXPD,
		or: build.VORPD, xor: build.VXORPD, fmaInto: build.VFMADD231PD, fmaScale: build.VFMADD213PD,
		compare: build.VCMPPD, shiftLeft: build.VPSLLQ, addInt: build.VPADDQ,
	}
}

func (t *target) avx512() bool { return t.bytes == 64 }
func (t *target) single() bool { return t.element == 4 }

func pick[V any](first bool, a, b V) V {
	if first {
		return a
	}
	return b
}

// begin opens a routine. T in the signature stands for the target's number type.
func (t *target) begin(name, signature string) {
	name = fmt.Sprintf("%s%sF%d", name, pick(t.avx512(), "AVX512", "AVX2"), 8*t.element)
	build.TEXT(name, attr.NOSPLIT, strings.ReplaceAll(signature, "T", fmt.Sprintf("float%d", 8*t.element)))
	t.nextRegister, t.labels = 0, 0
}

func (t *target) end() {
	build.VZEROUPPER()
	build.RET()
}

func (t *target) label(name string) operand.LabelRef {
	t.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, t.labels))
}

func place(l operand.LabelRef) { build.Label(string(l)) }

func (t *target) freeRegisters() int { return pick(t.avx512(), 32, 16) - t.nextRegister }

// vector reserves a physical register: AVX2 code must stay within the first sixteen.
func (t *target) vector() reg.VecPhysical {
	if t.freeRegisters() == 0 {
		panic("out of vector registers")
	}
	t.nextRegister++
	return reg.Vector.Lookup(reg.Index(t.nextRegister-1), pick(t.avx512(), reg.S512, reg.S256)).(reg.VecPhysical)
}

func (t *target) vectors(n int) []reg.VecPhysical {
	out := make([]reg.VecPhysical, n)
	for i := range out {
		out[i] = t.vector()
	}
	return out
}

var constants = map[uint64]operand.Mem{}

// constant holds v in every lane: in a register while any is left, and in memory after that.
func (t *target) constant(v float64) operand.Op {
	bits := math.Float64bits(v)
	if t.single() {
		bits = uint64(math.Float32bits(float32(v))) * (1<<32 + 1)
	}
	mem, known := constants[bits]
	if !known {
		mem = operand.NewDataAddr(operand.NewStaticSymbol(fmt.Sprintf("lanes%016x", bits)), 0)
		constants[bits] = mem
		build.GLOBL(mem.Symbol.Name, attr.RODATA|attr.NOPTR)
		for offset := 0; offset < 32; offset += 8 {
			build.DATA(offset, operand.U64(bits))
		}
	}
	if t.freeRegisters() == 0 {
		return mem
	}
	r := t.vector()
	t.move(mem, r)
	return r
}

func address(parameter gotypes.Component) operand.Mem {
	b, err := parameter.Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

func base(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// scalar broadcasts a number parameter.
func (t *target) scalar(name string) reg.VecPhysical {
	r := t.vector()
	t.broadcast(address(build.Param(name)), r)
	return r
}

// inBytes converts a count of numbers, in place.
func (t *target) inBytes(r reg.Register) reg.Register {
	build.SHLQ(operand.U8(pick(t.single(), 2, 3)), r)
	return r
}

func (t *target) paramBytes(name string) reg.Register {
	return t.inBytes(build.Load(build.Param(name), build.GP64()))
}

func (t *target) lengthBytes(name string) reg.Register {
	return t.inBytes(build.Load(build.Param(name).Len(), build.GP64()))
}

func at(base, offset reg.Register, displacement int) operand.Mem {
	return operand.Mem{Base: base, Index: offset, Scale: 1, Disp: displacement}
}

// sweep covers a row of the given byte length with the widest steps that fit, counted in vectors.
// It consumes the length register.
func (t *target) sweep(length reg.Register, widths []int, body func(offset reg.Register, width int)) {
	offset := build.GP64()
	build.XORQ(offset, offset)
	for _, width := range widths {
		again, done := t.label("sweep"), t.label("swept")
		step := operand.U32(width * t.bytes)
		place(again)
		build.CMPQ(length, step)
		build.JL(done)
		body(offset, width)
		build.ADDQ(step, offset)
		build.SUBQ(step, length)
		build.JMP(again)
		place(done)
	}
}

// reduce folds the lanes of all parts with op into the first lane of the result. The parts must be among the first sixteen registers.
func (t *target) reduce(op instruction, parts []reg.VecPhysical, scratch reg.VecPhysical) reg.Register {
	v := parts[0]
	for _, part := range parts[1:] {
		op(part, v, v)
	}
	if t.avx512() {
		build.VEXTRACTF64X4(operand.U8(1), v, scratch.AsY())
		op(scratch.AsY(), v.AsY(), v.AsY())
	}
	build.VEXTRACTF128(operand.U8(1), v.AsY(), scratch.AsX())
	op(scratch.AsX(), v.AsX(), v.AsX())
	build.VUNPCKHPD(v.AsX(), v.AsX(), scratch.AsX())
	op(scratch.AsX(), v.AsX(), v.AsX())
	if t.single() {
		build.VMOVSHDUP(v.AsX(), scratch.AsX())
		op(scratch.AsX(), v.AsX(), v.AsX())
	}
	return v.AsX()
}

func (t *target) returnReduced(op instruction, parts []reg.VecPhysical, scratch reg.VecPhysical) {
	result := t.reduce(op, parts, scratch)
	build.VZEROUPPER()
	build.Store(result, build.ReturnIndex(0))
	build.RET()
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	avo "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 or AVX-512, through avo. Its instructions take their destination last.
type x86 struct {
	bytes, element int
	integers       map[integer]reg.GPVirtual
}

// avx512 adds the instructions that only it has.
type avx512 struct{ *x86 }

func newX86(bytes, element int) machine {
	m := &x86{bytes: bytes, element: element}
	if m.wide() {
		return avx512{m}
	}
	return m
}

type instruction func(...avo.Op)

func (m *x86) wide() bool       { return m.bytes == 64 }
func (m *x86) single() bool     { return m.element == 4 }
func (m *x86) vectorBytes() int { return m.bytes }
func (m *x86) vectorCount() int { return pick(m.wide(), 32, 16) }

func (m *x86) start(name, signature string) {
	build.TEXT(name, attr.NOSPLIT, signature)
	m.integers = map[integer]reg.GPVirtual{}
}

func (m *x86) finish(result *vector) {
	build.VZEROUPPER()
	if result != nil {
		build.Store(m.register(result).AsX(), build.ReturnIndex(0))
	}
	build.RET()
}

func (m *x86) general(n integer) reg.GPVirtual {
	if m.integers[n] == nil {
		m.integers[n] = build.GP64()
	}
	return m.integers[n]
}

func (m *x86) register(v *vector) reg.VecPhysical {
	return reg.Vector.Lookup(reg.Index(v.number), pick(m.wide(), reg.S512, reg.S256)).(reg.VecPhysical)
}

func (m *x86) memory(p place) avo.Mem {
	if p.index == 0 {
		return avo.Mem{Base: m.general(p.base), Disp: p.offset}
	}
	return avo.Mem{Base: m.general(p.base), Index: m.general(p.index), Scale: 1, Disp: p.offset}
}

var literals = map[literal]avo.Mem{}

func (m *x86) operand(o operand) avo.Op {
	switch o := o.(type) {
	case *vector:
		return m.register(o)
	case place:
		return m.memory(o)
	}
	const literalBytes = 32
	lanes := o.(literal)
	if _, known := literals[lanes]; !known {
		literals[lanes] = build.GLOBL(fmt.Sprintf("lanes%016x", lanes), attr.RODATA|attr.NOPTR)
		for offset := 0; offset < literalBytes; offset += 8 {
			build.DATA(offset, avo.U64(lanes))
		}
	}
	return literals[lanes]
}

// isBroadcast reports that an operand is one number. Go aligns data to 32 bytes at most, so a whole AVX-512 literal could
// straddle two cache lines.
func (m *x86) isBroadcast(o operand) bool {
	_, isLiteral := o.(literal)
	return isLiteral && m.wide()
}

func address(parameter gotypes.Component) avo.Mem {
	resolved, err := parameter.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func component(name string, which part) gotypes.Component {
	switch which {
	case sliceBase:
		return build.Param(name).Base()
	case sliceLength:
		return build.Param(name).Len()
	}
	return build.Param(name)
}

func (m *x86) loadParameter(dst integer, name string, which part) {
	build.Load(component(name, which), m.general(dst))
}

func (m *x86) storeParameter(name string, which part, src integer) {
	build.Store(m.general(src), component(name, which))
}

func (m *x86) setInteger(dst integer, n int)      { build.MOVQ(avo.I32(n), m.general(dst)) }
func (m *x86) copyInteger(dst, src integer)       { build.MOVQ(m.general(src), m.general(dst)) }
func (m *x86) addInteger(dst, src integer)        { build.ADDQ(m.general(src), m.general(dst)) }
func (m *x86) addConstant(dst integer, n int)     { build.ADDQ(avo.I32(n), m.general(dst)) }
func (m *x86) multiplyInteger(dst, src integer)   { build.IMULQ(m.general(src), m.general(dst)) }
func (m *x86) shiftInteger(dst integer, bits int) { build.SHLQ(avo.U8(bits), m.general(dst)) }
func (m *x86) loadInt32(dst integer, from place)  { build.MOVLQSX(m.memory(from), m.general(dst)) }

func (m *x86) clearUnlessOver(dst, count integer, n int) {
	zero := build.GP64()
	build.XORQ(zero, zero)
	build.CMPQ(m.general(count), avo.I32(n))
	build.CMOVQLE(zero, m.general(dst))
}

func (m *x86) spill(src integer) slot {
	word := build.AllocLocal(8)
	build.MOVQ(m.general(src), word)
	return slot(word.Disp)
}

func (m *x86) unspill(dst integer, from slot) {
	build.MOVQ(avo.NewStackAddr(int(from)), m.general(dst))
}

func (m *x86) mark(here label) { build.Label(string(here)) }
func (m *x86) jump(to label)   { build.JMP(avo.LabelRef(to)) }

func (m *x86) jumpIfUnder(a integer, n int, to label) {
	build.CMPQ(m.general(a), avo.I32(n))
	build.JL(avo.LabelRef(to))
}

func (m *x86) countDown(counter integer, to label) {
	build.DECQ(m.general(counter))
	build.JNZ(avo.LabelRef(to))
}

func (m *x86) move() instruction   { return pick(m.single(), build.VMOVUPS, build.VMOVUPD) }
func (m *x86) spread() instruction { return pick(m.single(), build.VBROADCASTSS, build.VBROADCASTSD) }

func (m *x86) load(dst *vector, src operand) {
	pick(m.isBroadcast(src), m.spread(), m.move())(m.operand(src), m.register(dst))
}

func (m *x86) store(to place, src *vector)         { m.move()(m.register(src), m.memory(to)) }
func (m *x86) zero(dst *vector)                    { build.VXORPS(m.register(dst), m.register(dst), m.register(dst)) }
func (m *x86) broadcast(dst *vector, number place) { m.spread()(m.memory(number), m.register(dst)) }

func (m *x86) broadcastParameter(dst *vector, name string) {
	m.spread()(address(build.Param(name)), m.register(dst))
}

func (m *x86) instruction(op operation) instruction {
	pair := map[operation][2]instruction{
		add:       {build.VADDPS, build.VADDPD},
		subtract:  {build.VSUBPS, build.VSUBPD},
		multiply:  {build.VMULPS, build.VMULPD},
		divide:    {build.VDIVPS, build.VDIVPD},
		maximum:   {build.VMAXPS, build.VMAXPD},
		bitwiseOr: {build.VORPS, build.VORPD},
		addBits:   {build.VPADDD, build.VPADDQ},
	}[op]
	return pick(m.single(), pair[0], pair[1])
}

func (m *x86) apply(op operation, dst, a *vector, b operand) {
	emit := m.instruction(op)
	if m.isBroadcast(b) {
		emit = map[operation]instruction{maximum: pick(m.single(), build.VMAXPS_BCST, build.VMAXPD_BCST)}[op]
	}
	emit(m.operand(b), m.register(a), m.register(dst))
}

func (m *x86) squareRoot(dst, a *vector) {
	pick(m.single(), build.VSQRTPS, build.VSQRTPD)(m.register(a), m.register(dst))
}

func (m *x86) shiftLanes(dst *vector, bits int) {
	pick(m.single(), build.VPSLLD, build.VPSLLQ)(avo.U8(bits), m.register(dst), m.register(dst))
}

func (m *x86) addProduct(sum, a *vector, b operand) {
	pick(m.single(), build.VFMADD231PS, build.VFMADD231PD)(m.operand(b), m.register(a), m.register(sum))
}

func (m *x86) horner(v, x *vector, c operand) {
	emit := pick[instruction](m.single(), build.VFMADD213PS, build.VFMADD213PD)
	if m.isBroadcast(c) {
		emit = pick(m.single(), build.VFMADD213PS_BCST, build.VFMADD213PD_BCST)
	}
	emit(m.operand(c), m.register(x), m.register(v))
}

func (m *x86) loadFactor(factor *vector, number place) { m.broadcast(factor, number) }
func (m *x86) addScaled(sum, a, factor *vector)        { m.addProduct(sum, factor, a) }

// greater compares into a vector or, for AVX-512, into a mask register.
func (m *x86) greater(dst avo.Op, a, b *vector) {
	const quietGreaterThan = 0x1e
	pick(m.single(), build.VCMPPS, build.VCMPPD)(avo.U8(quietGreaterThan), m.register(b), m.register(a), dst)
}

func (m *x86) replaceWherePositive(dst, value, test, zero *vector) {
	if m.wide() {
		m.greater(reg.K1, test, zero)
		m.move()(m.register(value), reg.K1, m.register(dst))
		return
	}
	pick(m.single(), build.VBLENDVPS, build.VBLENDVPD)(m.register(test), m.register(dst), m.register(value), m.register(dst))
}

func (m *x86) reduce(op operation, of, spare *vector) {
	v, scratch, emit := m.register(of), m.register(spare), m.instruction(op)
	if m.wide() {
		build.VEXTRACTF64X4(avo.U8(1), v, scratch.AsY())
		emit(scratch.AsY(), v.AsY(), v.AsY())
	}
	build.VEXTRACTF128(avo.U8(1), v.AsY(), scratch.AsX())
	emit(scratch.AsX(), v.AsX(), v.AsX())
	build.VUNPCKHPD(v.AsX(), v.AsX(), scratch.AsX())
	emit(scratch.AsX(), v.AsX(), v.AsX())
	if m.single() {
		build.VMOVSHDUP(v.AsX(), scratch.AsX())
		emit(scratch.AsX(), v.AsX(), v.AsX())
	}
}

func (m *x86) addFirstLane(to place, v *vector) {
	lane := m.register(v).AsX()
	pick(m.single(), build.VADDSS, build.VADDSD)(m.memory(to), lane, lane)
	pick(m.single(), build.VMOVSS, build.VMOVSD)(lane, m.memory(to))
}

func (m *x86) storeMask(to, line place, threshold *vector, scratch [2]*vector) {
	x, mask := scratch[0], build.GP32()
	for v := range lineBytes / m.bytes {
		bits := pick(v == 0, mask, build.GP32())
		m.load(x, place{line.base, line.index, line.offset + v*m.bytes})
		if m.wide() {
			m.greater(reg.K1, x, threshold)
			build.KMOVW(reg.K1, bits)
			continue
		}
		m.greater(m.register(x), x, threshold)
		pick(m.single(), build.VMOVMSKPS, build.VMOVMSKPD)(m.register(x), bits)
		if v > 0 {
			build.SHLL(avo.U8(m.bytes/m.element), bits)
			build.ORL(bits, mask)
		}
	}
	if m.single() {
		build.MOVW(mask.As16(), m.memory(to))
	} else {
		build.MOVB(mask.As8(), m.memory(to))
	}
}

func (m avx512) round(dst, a *vector) {
	const nearestQuietly = 8
	pick(m.single(), build.VRNDSCALEPS, build.VRNDSCALEPD)(avo.U8(nearestQuietly), m.register(a), m.register(dst))
}

func (m avx512) scale(v, exponent *vector) {
	pick(m.single(), build.VSCALEFPS, build.VSCALEFPD)(m.register(exponent), m.register(v), m.register(v))
}

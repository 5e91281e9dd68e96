package main

import (
	"fmt"
	"strings"
)

// arm is NEON. Its instructions take their destination last.
type arm struct {
	file    *armFile
	element int
	routine
}

// routine is the state of the one being written.
type routine struct {
	name       string
	parameters map[string]int
	frameBytes int
	slots      int
	lines      []string
	// spare holds an operand from memory for the length of one instruction.
	spare *vector
	// sums has the integers that hold base + index, until either may have changed. They count down from the table's.
	sums        map[[2]integer]integer
	ownIntegers integer
}

const (
	armVectors = 32
	// table points at the literals.
	table integer = -1
)

func newArm(file *armFile, element int) machine { return &arm{file: file, element: element} }

func (m *arm) single() bool     { return m.element == 4 }
func (m *arm) vectorBytes() int { return neonBytes }
func (m *arm) vectorCount() int { return armVectors - 1 }

func (m *arm) emit(format string, arguments ...any) {
	m.lines = append(m.lines, "\t"+fmt.Sprintf(format, arguments...))
}

// changeInteger is emit for an instruction that writes one.
func (m *arm) changeInteger(format string, arguments ...any) {
	clear(m.sums)
	m.emit(format, arguments...)
}

func (n integer) String() string { return fmt.Sprintf("<%d>", uint32(n)) }

// A vector is named by its lanes, by its bytes, by its first lane, or as a whole.
func (m *arm) lanes(v *vector) string {
	return fmt.Sprint("V", v.number, pick(m.single(), ".S4", ".D2"))
}
func (m *arm) bytes(v *vector) string { return fmt.Sprint("V", v.number, ".B16") }
func (m *arm) first(v *vector) string {
	return fmt.Sprint("V", v.number, pick(m.single(), ".S[0]", ".D[0]"))
}
func (m *arm) float(v *vector) string { return fmt.Sprint("F", v.number) }

// scalar returns an instruction for one number.
func (m *arm) scalar(stem string) string { return stem + pick(m.single(), "S", "D") }

func (m *arm) start(name, signature string) {
	m.routine = routine{name: name, spare: &vector{armVectors - 1}, sums: map[[2]integer]integer{}, ownIntegers: table}
	m.parameters, m.frameBytes = frame(signature)
	m.emit("MOVD $literals<>(SB), %v", table)
}

func (m *arm) finish(result *vector) {
	if result != nil {
		m.emit("%s %s, ret+%d(FP)", m.scalar("FMOV"), m.float(result), m.parameters["ret"])
	}
	m.emit("RET")
	if strings.Count(strings.Join(m.lines, ""), table.String()) == 1 {
		m.lines = m.lines[1:]
	}
	assignRegisters(m.lines)
	fmt.Fprintf(&m.file.text, "\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n%s\n", m.name, 8*m.slots, m.frameBytes, strings.Join(m.lines, "\n"))
}

func (m *arm) ownInteger() integer {
	m.ownIntegers--
	return m.ownIntegers
}

// address returns a place in the one form that every load and store takes, a register and an offset.
func (m *arm) address(p place) string {
	if p.index == 0 {
		return fmt.Sprintf("%d(%v)", p.offset, p.base)
	}
	pair := [2]integer{p.base, p.index}
	if m.sums[pair] == 0 {
		m.sums[pair] = m.ownInteger()
		m.emit("ADD %v, %v, %v", p.index, p.base, m.sums[pair])
	}
	return fmt.Sprintf("%d(%v)", p.offset, m.sums[pair])
}

func (m *arm) parameter(name string, which part) string {
	suffix := []string{whole: "", sliceBase: "_base", sliceLength: "_len"}[which]
	return fmt.Sprintf("%s%s+%d(FP)", name, suffix, m.parameters[name]+pick(which == sliceLength, 8, 0))
}

func (m *arm) loadParameter(dst integer, name string, which part) {
	m.emit("MOVD %s, %v", m.parameter(name, which), dst)
}

func (m *arm) storeParameter(name string, which part, src integer) {
	m.emit("MOVD %v, %s", src, m.parameter(name, which))
}

func (m *arm) setInteger(dst integer, n int)      { m.changeInteger("MOVD $%d, %v", n, dst) }
func (m *arm) copyInteger(dst, src integer)       { m.changeInteger("MOVD %v, %v", src, dst) }
func (m *arm) addInteger(dst, src integer)        { m.changeInteger("ADD %v, %v", src, dst) }
func (m *arm) multiplyInteger(dst, src integer)   { m.changeInteger("MUL %v, %v", src, dst) }
func (m *arm) shiftInteger(dst integer, bits int) { m.changeInteger("LSL $%d, %v", bits, dst) }
func (m *arm) loadInt32(dst integer, from place) {
	m.changeInteger("MOVW %s, %v", m.address(from), dst)
}

func (m *arm) addConstant(dst integer, n int) {
	m.changeInteger("%s $%d, %v", pick(n < 0, "SUB", "ADD"), max(n, -n), dst)
}

func (m *arm) clearUnlessOver(dst, count integer, n int) {
	m.emit("CMP $%d, %v", n, count)
	m.changeInteger("CSEL GT, %v, ZR, %[1]v", dst)
}

func (m *arm) spill(src integer) slot {
	m.slots++
	m.emit("MOVD %v, slot-%d(SP)", src, 8*m.slots)
	return slot(m.slots)
}

func (m *arm) unspill(dst integer, from slot) { m.changeInteger("MOVD slot-%d(SP), %v", 8*from, dst) }

func (m *arm) mark(here label) {
	clear(m.sums)
	m.lines = append(m.lines, string(here)+":")
}

func (m *arm) jump(to label) { m.emit("B %s", to) }

func (m *arm) jumpIfUnder(a integer, n int, to label) {
	m.emit("CMP $%d, %v", n, a)
	m.emit("BLT %s", to)
}

func (m *arm) countDown(counter integer, to label) {
	m.changeInteger("SUBS $1, %v", counter)
	m.emit("BNE %s", to)
}

func (m *arm) load(dst *vector, src operand) {
	switch src := src.(type) {
	case *vector:
		m.emit("VMOV %s, %s", m.bytes(src), m.bytes(dst))
	case place:
		m.emit("FMOVQ %s, %s", m.address(src), m.float(dst))
	case literal:
		m.load(dst, m.tabled([2]uint64{uint64(src), uint64(src)}))
	}
}

func (m *arm) tabled(halves [2]uint64) place {
	return place{base: table, offset: m.file.offsetOf(halves)}
}

func (m *arm) inRegister(o operand) *vector {
	if v, is := o.(*vector); is {
		return v
	}
	m.load(m.spare, o)
	return m.spare
}

func (m *arm) store(to place, src *vector) { m.emit("FMOVQ %s, %s", m.float(src), m.address(to)) }
func (m *arm) zero(dst *vector)            { m.emit("VEOR %s, %[1]s, %[1]s", m.bytes(dst)) }

func (m *arm) broadcast(dst *vector, number place) {
	m.loadFactor(dst, number)
	m.emit("VDUP %s, %s", m.first(dst), m.lanes(dst))
}

func (m *arm) broadcastParameter(dst *vector, name string) {
	m.emit("%s %s+%d(FP), %s", m.scalar("FMOV"), name, m.parameters[name], m.float(dst))
	m.emit("VDUP %s, %s", m.first(dst), m.lanes(dst))
}

var armOperations = map[operation]string{
	add: "VFADD", subtract: "VFSUB", multiply: "VFMUL", divide: "VFDIV", maximum: "VFMAXNM", bitwiseOr: "VORR", addBits: "VADD",
}

func (m *arm) apply(op operation, dst, a *vector, b operand) {
	name := pick(op == bitwiseOr, m.bytes, m.lanes)
	m.emit("%s %s, %s, %s", armOperations[op], name(m.inRegister(b)), name(a), name(dst))
}

func (m *arm) squareRoot(dst, a *vector)        { m.emit("VFSQRT %s, %s", m.lanes(a), m.lanes(dst)) }
func (m *arm) shiftLanes(dst *vector, bits int) { m.emit("VSHL $%d, %s, %[2]s", bits, m.lanes(dst)) }

func (m *arm) addProduct(sum, a *vector, b operand) {
	m.emit("VFMLA %s, %s, %s", m.lanes(m.inRegister(b)), m.lanes(a), m.lanes(sum))
}

// horner finds its result in the spare register, since NEON multiplies only into a sum, and then swaps their numbers.
func (m *arm) horner(v, x *vector, c operand) {
	m.load(m.spare, c)
	m.addProduct(m.spare, v, x)
	v.number, m.spare.number = m.spare.number, v.number
}

func (m *arm) loadFactor(factor *vector, number place) {
	if number.index != 0 && number.offset == 0 {
		m.emit("%s (%v)(%v), %s", m.scalar("FMOV"), number.base, number.index, m.float(factor))
	} else {
		m.emit("%s %s, %s", m.scalar("FMOV"), m.address(number), m.float(factor))
	}
}

// addScaled is FMLA by element, which Go's assembler lacks.
func (m *arm) addScaled(sum, a, factor *vector) {
	const single, double = 0x4f801000, 0x4fc01000
	word := pick(m.single(), single, double) | factor.number<<16 | a.number<<5 | sum.number
	m.emit("WORD $%#x // VFMLA %s, %s, %s", word, m.first(factor), m.lanes(a), m.lanes(sum))
}

func (m *arm) replaceWherePositive(dst, value, test, zero *vector) {
	m.emit("VFCMGT %s, %s, %s", m.lanes(zero), m.lanes(test), m.lanes(m.spare))
	m.emit("VBIT %s, %s, %s", m.bytes(m.spare), m.bytes(value), m.bytes(dst))
}

func (m *arm) reduce(op operation, v, _ *vector) {
	for lanes := neonBytes / m.element; lanes > 1; lanes /= 2 {
		m.emit("%sP %s, %[2]s, %[2]s", armOperations[op], m.lanes(v))
	}
}

func (m *arm) addFirstLane(to place, v *vector) {
	m.loadFactor(m.spare, to)
	m.emit("%s %s, %s", m.scalar("FADD"), m.float(m.spare), m.float(v))
	m.emit("%s %s, %s", m.scalar("FMOV"), m.float(v), m.address(to))
}

// storeMask keeps one bit of each lane's comparison, a different one for each, and adds the lanes up.
func (m *arm) storeMask(to, line place, threshold *vector, scratch [2]*vector) {
	x, mask := scratch[0], scratch[1]
	m.zero(mask)
	for v := range lineBytes / neonBytes {
		bit := uint64(1) << (v * neonBytes / m.element)
		bits := pick(m.single(), [2]uint64{bit | bit<<33, bit<<2 | bit<<35}, [2]uint64{bit, bit << 1})
		m.load(x, place{line.base, line.index, line.offset + v*neonBytes})
		m.emit("VFCMGT %s, %s, %[2]s", m.lanes(threshold), m.lanes(x))
		m.emit("VBIT %s, %s, %s", m.bytes(m.inRegister(m.tabled(bits))), m.bytes(x), m.bytes(mask))
	}
	m.reduce(addBits, mask, nil)
	word := m.ownInteger()
	m.emit("VMOV %s, %v", m.first(mask), word)
	m.emit("%s %v, %s", pick(m.single(), "MOVH", "MOVB"), word, m.address(to))
}

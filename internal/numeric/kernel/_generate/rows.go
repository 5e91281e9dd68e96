package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const greaterThan = 0x1e // the quiet, ordered comparison predicate

func (t *target) maximum() {
	t.begin("max", "func(row []T) T")
	row, best, scratch := base("row"), t.vectors(4), t.vector()
	for _, v := range best {
		t.move(operand.Mem{Base: row}, v)
	}
	t.sweep(t.lengthBytes("row"), []int{4, 1}, func(offset reg.Register, width int) {
		for v := range width {
			t.max(at(row, offset, v*t.bytes), best[v], best[v])
		}
	})
	t.returnReduced(t.max, best, scratch)
}

func (t *target) dot() {
	t.begin("dot", "func(a, b []T) T")
	a, b, sums, x := base("a"), base("b"), t.vectors(2), t.vector()
	for _, sum := range sums {
		t.xor(sum, sum, sum)
	}
	t.sweep(t.lengthBytes("a"), []int{2, 1}, func(offset reg.Register, width int) {
		for v := range width {
			t.move(at(a, offset, v*t.bytes), x)
			t.fmaInto(at(b, offset, v*t.bytes), x, sums[v])
		}
	})
	t.returnReduced(t.add, sums, x)
}

func (t *target) dots() {
	t.begin("dots", "func(sums, a, b []T, bStride int)")
	out, a, b, stride := base("sums"), base("a"), base("b"), t.paramBytes("bStride")
	left, sums, x := build.Load(build.Param("sums").Len(), build.GP64()), t.vectors(4), t.vector()
	again := t.label("row")
	place(again)
	for _, sum := range sums {
		t.xor(sum, sum, sum)
	}
	t.sweep(t.lengthBytes("a"), []int{4, 2, 1}, func(offset reg.Register, width int) {
		for v := range width {
			t.move(at(a, offset, v*t.bytes), x)
			t.fmaInto(at(b, offset, v*t.bytes), x, sums[v])
		}
	})
	total := t.reduce(t.add, sums, x)
	pick(t.single(), build.VADDSS, build.VADDSD)(operand.Mem{Base: out}, total, total)
	pick(t.single(), build.VMOVSS, build.VMOVSD)(total, operand.Mem{Base: out})
	build.ADDQ(operand.U8(t.element), out)
	build.ADDQ(stride, b)
	build.DECQ(left)
	build.JNZ(again)
	t.end()
}

func (t *target) bound() {
	t.begin("bound", "func(ceilings, a, table []T, stride int) T")
	out, a, table, stride := base("ceilings"), base("a"), base("table"), t.paramBytes("stride")
	width := pick(t.avx512(), 4, 2)
	floor, v, x, y := t.vector(), t.vector(), t.vector(), t.vector()
	ceilings, logits := t.vectors(width), t.vectors(width)
	t.move(t.constant(-1e30), floor)
	t.sweep(t.lengthBytes("ceilings"), []int{width, 1}, func(offset reg.Register, width int) {
		row, axis := build.GP64(), build.GP64()
		build.LEAQ(at(table, offset, 0), row)
		nextRow := func(use func(m operand.Mem, k int)) {
			for k := range width {
				use(operand.Mem{Base: row, Disp: k * t.bytes}, k)
			}
			build.ADDQ(stride, row)
		}
		nextRow(func(m operand.Mem, k int) { t.move(m, ceilings[k]) })
		nextRow(func(m operand.Mem, k int) { t.move(m, logits[k]) })
		build.XORQ(axis, axis)
		again := t.label("axis")
		place(again)
		t.broadcast(operand.Mem{Base: a, Index: axis, Scale: uint8(t.element)}, v)
		nextRow(func(centre operand.Mem, k int) { t.fmaInto(centre, v, ceilings[k]) })
		nextRow(func(half operand.Mem, k int) {
			t.move(at(row, stride, k*t.bytes), x)
			t.sub(x, v, y)
			t.sub(v, x, x)
			t.max(x, y, x)
			t.fmaInto(half, x, ceilings[k])
		})
		build.ADDQ(stride, row)
		nextRow(func(point operand.Mem, k int) { t.fmaInto(point, v, logits[k]) })
		build.INCQ(axis)
		build.CMPQ(axis, address(build.Param("a").Len()))
		build.JL(again)
		for k := range width {
			t.move(ceilings[k], at(out, offset, k*t.bytes))
			t.max(logits[k], floor, floor)
		}
	})
	t.returnReduced(t.max, []reg.VecPhysical{floor}, x)
}

func (t *target) above() {
	t.begin("above", "func(mask []uint64, row []T, threshold T)")
	mask, row, threshold, x := base("mask"), base("row"), t.scalar("threshold"), t.vector()
	t.sweep(t.lengthBytes("row"), []int{lineBytes / t.bytes}, func(offset reg.Register, width int) {
		line := build.GP32()
		for v := range width {
			bits := pick(v == 0, line, build.GP32())
			t.move(at(row, offset, v*t.bytes), x)
			if t.avx512() {
				t.compare(operand.U8(greaterThan), threshold, x, reg.K1)
				build.KMOVW(reg.K1, bits)
				continue
			}
			t.compare(operand.U8(greaterThan), threshold, x, x)
			pick(t.single(), build.VMOVMSKPS, build.VMOVMSKPD)(x, bits)
			if v > 0 {
				build.SHLL(operand.U8(t.bytes/t.element), bits)
				build.ORL(bits, line)
			}
		}
		if t.single() {
			build.MOVW(line.As16(), operand.Mem{Base: mask})
		} else {
			build.MOVB(line.As8(), operand.Mem{Base: mask})
		}
		build.ADDQ(operand.U8(lineBytes/t.element/8), mask)
	})
	t.end()
}

func (t *target) exp2() {
	t.begin("exp2", "func(dst, src []T, shift T) T")
	dst, src := base("dst"), base("src")
	width := pick(t.avx512(), 4, 2)
	sums, xs, wholes, powers := t.vectors(width), t.vectors(width), t.vectors(width), t.vectors(width)
	shift := t.scalar("shift")
	power := t.powerOfTwo()
	for _, sum := range sums {
		t.xor(sum, sum, sum)
	}
	t.sweep(t.lengthBytes("src"), []int{width, 1}, func(offset reg.Register, width int) {
		for v := range width {
			t.move(at(src, offset, v*t.bytes), xs[v])
			t.sub(shift, xs[v], xs[v])
		}
		power(powers[:width], xs, wholes)
		for v := range width {
			t.add(powers[v], sums[v], sums[v])
			t.move(powers[v], at(dst, offset, v*t.bytes))
		}
	})
	t.returnReduced(t.add, sums, xs[0])
}

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows matches kernel.TileRows.
const tileRows = 6

// rowPointers visits the start of each row of a tile. Rows past the last repeat it,
// so that a short tile runs the same code and stores the same values twice.
func (t *target) rowPointers(slice, stride string, visit func(row int, pointer reg.Register)) {
	pointer, step, zero := base(slice), t.paramBytes(stride), build.GP64()
	build.XORQ(zero, zero)
	for row := range tileRows {
		visit(row, pointer)
		if row+1 < tileRows {
			build.CMPQ(address("rows"), operand.U8(row+1))
			build.CMOVQLE(zero, step)
			build.ADDQ(step, pointer)
		}
	}
}

func (t *target) product() {
	t.begin("product", "func(c, a, b, start []T, rows, cols, depth, cStride, aStride, aStep, bStride, startStride int)")
	cRows, startRows := build.AllocLocal(8*tileRows), build.AllocLocal(8*tileRows)
	t.rowPointers("c", "cStride", func(i int, p reg.Register) { build.MOVQ(p, cRows.Offset(8*i)) })
	t.rowPointers("start", "startStride", func(i int, p reg.Register) { build.MOVQ(p, startRows.Offset(8*i)) })
	var aRows [tileRows]reg.Register
	t.rowPointers("a", "aStride", func(i int, p reg.Register) {
		aRows[i] = build.GP64()
		build.MOVQ(p, aRows[i])
	})
	aStep, bStride := t.paramBytes("aStep"), t.paramBytes("bStride")

	widths := pick(t.avx512(), []int{4, 3, 2, 1}, []int{2})
	sums, bLine, factors := t.vectors(tileRows*widths[0]), t.vectors(widths[0]), t.vectors(2)
	t.sweep(t.paramBytes("cols"), widths, func(column reg.Register, width int) {
		eachSum := func(pointers operand.Mem, transfer func(m operand.Mem, sum reg.VecPhysical)) {
			for i := range tileRows {
				p := build.GP64()
				build.MOVQ(pointers.Offset(8*i), p)
				for v := range width {
					transfer(at(p, column, v*t.bytes), sums[i*width+v])
				}
			}
		}
		eachSum(startRows, func(m operand.Mem, sum reg.VecPhysical) { t.move(m, sum) })
		b, left, aOffset := base("b"), build.Load(build.Param("depth"), build.GP64()), build.GP64()
		build.ADDQ(column, b)
		build.XORQ(aOffset, aOffset)
		again := t.label("depth")
		place(again)
		for v := range width {
			t.move(operand.Mem{Base: b, Disp: v * t.bytes}, bLine[v])
		}
		for i := range tileRows {
			t.broadcast(at(aRows[i], aOffset, 0), factors[i%2])
			for v := range width {
				t.fmaInto(bLine[v], factors[i%2], sums[i*width+v])
			}
		}
		build.ADDQ(aStep, aOffset)
		build.ADDQ(bStride, b)
		build.DECQ(left)
		build.JNZ(again)
		eachSum(cRows, func(m operand.Mem, sum reg.VecPhysical) { t.move(sum, m) })
	})
	t.end()
}

func (t *target) combine() {
	t.begin("combine", "func(sum, factors []T, rows []int32, b []T, bStride int)")
	sum, factors, rows, bStride := base("sum"), base("factors"), base("rows"), t.paramBytes("bStride")
	count := build.Load(build.Param("rows").Len(), build.GP64())
	widths := pick(t.avx512(), []int{8, 6, 4, 3, 2, 1}, []int{12, 8, 4, 2})
	sums, factor := t.vectors(widths[0]), t.vector()
	t.sweep(t.lengthBytes("sum"), widths, func(column reg.Register, width int) {
		for v := range width {
			t.move(at(sum, column, v*t.bytes), sums[v])
		}
		b, k, row := base("b"), build.GP64(), build.GP64()
		build.ADDQ(column, b)
		build.XORQ(k, k)
		again := t.label("row")
		place(again)
		build.MOVLQSX(operand.Mem{Base: rows, Index: k, Scale: 4}, row)
		build.IMULQ(bStride, row)
		build.ADDQ(b, row)
		t.broadcast(operand.Mem{Base: factors, Index: k, Scale: uint8(t.element)}, factor)
		for v := range width {
			t.fmaInto(operand.Mem{Base: row, Disp: v * t.bytes}, factor, sums[v])
		}
		build.INCQ(k)
		build.CMPQ(k, count)
		build.JL(again)
		for v := range width {
			t.move(sums[v], at(sum, column, v*t.bytes))
		}
	})
	t.end()
}

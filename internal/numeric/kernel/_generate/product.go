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
			build.CMPQ(address(build.Param("rows")), operand.U8(row+1))
			build.CMOVQLE(zero, step)
			build.ADDQ(step, pointer)
		}
	}
}

// tile is the register tile that the product and the exponential sweep share.
type tile struct {
	*target
	aRows          [tileRows]reg.Register
	aStep, bStride reg.Register
	widths         []int
	sums, spare    registers
}

func (t *target) newTile() *tile {
	k := &tile{target: t, widths: pick(t.avx512(), []int{4, 3, 2, 1}, []int{2})}
	t.rowPointers("a", "aStride", func(i int, p reg.Register) {
		k.aRows[i] = build.GP64()
		build.MOVQ(p, k.aRows[i])
	})
	k.aStep, k.bStride = t.paramBytes("aStep"), t.paramBytes("bStride")
	k.sums, k.spare = t.vectors(tileRows*k.widths[0]), t.vectors(2*k.widths[0])
	return k
}

// spillRows keeps the row pointers of a matrix on the stack, and returns a loader of them.
func (t *target) spillRows(slice, stride string) func(row int) reg.Register {
	rows := build.AllocLocal(8 * tileRows)
	t.rowPointers(slice, stride, func(i int, p reg.Register) { build.MOVQ(p, rows.Offset(8*i)) })
	return func(row int) reg.Register {
		p := build.GP64()
		build.MOVQ(rows.Offset(8*row), p)
		return p
	}
}

// accumulate adds a·b, for width vectors from column on, to the sums.
func (k *tile) accumulate(column reg.Register, width int) {
	b, left, aOffset := base("b"), build.Load(build.Param("depth"), build.GP64()), build.GP64()
	build.ADDQ(column, b)
	build.XORQ(aOffset, aOffset)
	again := k.label("depth")
	place(again)
	for v := range width {
		k.move(operand.Mem{Base: b, Disp: v * k.bytes}, k.spare[v])
	}
	for i := range tileRows {
		factor := k.spare[width+i%2]
		k.broadcast(at(k.aRows[i], aOffset, 0), factor)
		for v := range width {
			k.fmaInto(k.spare[v], factor, k.sums[i*width+v])
		}
	}
	build.ADDQ(k.aStep, aOffset)
	build.ADDQ(k.bStride, b)
	build.DECQ(left)
	build.JNZ(again)
}

func (t *target) product() {
	t.begin("product", "func(c, a, b, start []T, rows, cols, depth, cStride, aStride, aStep, bStride, startStride int)")
	cRow, startRow := t.spillRows("c", "cStride"), t.spillRows("start", "startStride")
	k := t.newTile()
	t.sweep(t.paramBytes("cols"), k.widths, func(column reg.Register, width int) {
		eachSum := func(row func(int) reg.Register, transfer func(m operand.Mem, sum reg.VecPhysical)) {
			for i := range tileRows {
				p := row(i)
				for v := range width {
					transfer(at(p, column, v*t.bytes), k.sums[i*width+v])
				}
			}
		}
		eachSum(startRow, func(m operand.Mem, sum reg.VecPhysical) { t.move(m, sum) })
		k.accumulate(column, width)
		eachSum(cRow, func(m operand.Mem, sum reg.VecPhysical) { t.move(sum, m) })
	})
	t.end()
}

// exchange fuses the three steps of a Sinkhorn pass, so that the tile crosses the caches once.
func (t *target) exchange() {
	t.begin("exchange", "func(c, a, b, bias, masses, squares, factors, totals []T, rows, cols, depth, cStride, aStride, aStep, bStride int)")
	cRow := t.spillRows("c", "cStride")
	k := t.newTile()
	power, tiny := t.powerOfTwo(), t.constant(1e-30)
	factor := func(kind, row int, into reg.VecPhysical) {
		t.broadcast(operand.Mem{Base: base("factors"), Disp: (kind*tileRows + row) * t.element}, into)
	}
	t.sweep(t.paramBytes("cols"), pick(t.avx512(), []int{4, 2, 1}, k.widths), func(column reg.Register, width int) {
		collect := func(name string, kind int) {
			sums, share, x := k.sums[:width], k.spare[0], k.spare[1]
			p := base(name)
			for v, sum := range sums {
				t.move(at(p, column, v*t.bytes), sum)
			}
			for i := range tileRows {
				factor(kind, i, share)
				row := cRow(i)
				for v, sum := range sums {
					t.move(at(row, column, v*t.bytes), x)
					if name == "squares" {
						t.fmaScale(tiny, x, x)
					}
					t.fmaInto(x, share, sum)
				}
			}
			for v, sum := range sums {
				t.move(sum, at(p, column, v*t.bytes))
			}
		}
		collect("masses", 1)
		noSquares := t.label("collected")
		build.CMPQ(address(build.Param("squares").Len()), operand.U8(0))
		build.JE(noSquares)
		collect("squares", 2)
		place(noSquares)

		bias := base("bias")
		for v := range width {
			t.move(at(bias, column, v*t.bytes), k.spare[v])
		}
		for i := range tileRows {
			factor(0, i, k.spare[width])
			for v := range width {
				t.sub(k.spare[width], k.spare[v], k.sums[i*width+v])
			}
		}
		k.accumulate(column, width)
		for i := range tileRows {
			out, total := k.spare[:width], operand.Mem{Base: base("totals"), Disp: i * lineBytes}
			power(out, k.sums[i*width:], k.spare[width:])
			row := cRow(i)
			for v := range out {
				t.move(out[v], at(row, column, v*t.bytes))
			}
			for _, v := range out[1:] {
				t.add(v, out[0], out[0])
			}
			t.add(total, out[0], out[0])
			t.move(out[0], total)
		}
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

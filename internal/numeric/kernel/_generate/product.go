package main

import "slices"

// tileRows matches kernel.TileRows.
const tileRows = 6

// rowPointers visits the start of each row of a tile. Rows past the last repeat it,
// so that a short tile runs the same code and stores the same values twice.
func (t *target) rowPointers(slice, stride string, visit func(row int, pointer integer)) {
	pointer, step, rows := t.base(slice), t.inBytes(stride, whole), t.parameter("rows", whole)
	for row := range tileRows {
		visit(row, pointer)
		if row+1 < tileRows {
			t.clearUnlessOver(step, rows, row+1)
			t.addInteger(pointer, step)
		}
	}
}

// spillRows keeps the row pointers of a matrix on the stack, and returns a loader of them.
func (t *target) spillRows(slice, stride string) func(row int) integer {
	var slots [tileRows]slot
	t.rowPointers(slice, stride, func(i int, pointer integer) { slots[i] = t.spill(pointer) })
	return func(row int) integer {
		pointer := t.integer()
		t.unspill(pointer, slots[row])
		return pointer
	}
}

// tile is the register tile that the product and the exchange share.
type tile struct {
	*target
	aRows          [tileRows]integer
	aStep, bStride integer
	widest         int
	sums, spare    []*vector
}

func (t *target) newTile() *tile {
	k := &tile{target: t, widest: pick(t.roomy(), 4, 2)}
	t.rowPointers("a", "aStride", func(i int, pointer integer) { k.aRows[i] = t.copyOf(pointer) })
	k.aStep, k.bStride = t.inBytes("aStep", whole), t.inBytes("bStride", whole)
	k.sums = t.vectors(tileRows * k.widest)
	k.spare = t.vectors(min(2*k.widest, t.freeVectors()))
	return k
}

// widths returns those of the given widths that the tile has room for.
func (k *tile) widths(wanted ...int) []int {
	return slices.DeleteFunc(wanted, func(width int) bool { return width > k.widest })
}

// accumulate adds a·b, for width vectors from column on, to the sums.
func (k *tile) accumulate(column integer, width int) {
	b, aOffset := k.base("b"), k.integer()
	k.addInteger(b, column)
	k.setInteger(aOffset, 0)
	k.repeat(k.parameter("depth", whole), func() {
		for v := range width {
			k.load(k.spare[v], k.at(b, 0, v))
		}
		for i := range tileRows {
			factor := k.spare[width+i%2]
			k.loadFactor(factor, place{k.aRows[i], aOffset, 0})
			for v := range width {
				k.addScaled(k.sums[i*width+v], k.spare[v], factor)
			}
		}
		k.addInteger(aOffset, k.aStep)
		k.addInteger(b, k.bStride)
	})
}

func (t *target) product() {
	t.begin("product", "func(c, a, b, start []T, rows, cols, depth, cStride, aStride, aStep, bStride, startStride int)")
	nextTile, done := t.label("tile"), t.label("done")
	t.mark(nextTile)
	cRow, startRow := t.spillRows("c", "cStride"), t.spillRows("start", "startStride")
	k := t.newTile()
	t.sweep(t.inBytes("cols", whole), k.widths(4, 3, 2, 1), func(column integer, width int) {
		eachSum := func(row func(int) integer, transfer func(at place, sum *vector)) {
			for i := range tileRows {
				pointer := row(i)
				for v := range width {
					transfer(t.at(pointer, column, v), k.sums[i*width+v])
				}
			}
		}
		eachSum(startRow, func(at place, sum *vector) { t.load(sum, at) })
		k.accumulate(column, width)
		eachSum(cRow, t.store)
	})

	// The parameters themselves move on to the next tile.
	rows := t.parameter("rows", whole)
	t.addConstant(rows, -tileRows)
	t.jumpIfUnder(rows, 1, done)
	t.storeParameter("rows", whole, rows)
	for _, slice := range []string{"c", "a", "start"} {
		pointer, height := t.inBytes(slice+"Stride", whole), t.integer()
		t.setInteger(height, tileRows)
		t.multiplyInteger(pointer, height)
		t.addInteger(pointer, t.base(slice))
		t.storeParameter(slice, sliceBase, pointer)
	}
	t.jump(nextTile)
	t.mark(done)
	t.finish(nil)
}

// The kinds of an exchange's factors, in their order.
const (
	shifts = iota
	massShares
	squareShares
)

// exchange fuses the three steps of a Sinkhorn pass, so that the tile crosses the caches once.
func (t *target) exchange() {
	t.begin("exchange", "func(c, a, b, bias, masses, squares, factors, totals []T, rows, cols, depth, cStride, aStride, aStep, bStride int)")
	cRow := t.spillRows("c", "cStride")
	k := t.newTile()
	power, tiny := t.powerOfTwo(), t.constant(1e-30)
	factor := func(kind, row int) place {
		return place{base: t.base("factors"), offset: (kind*tileRows + row) * t.element}
	}

	collect := func(name string, kind int, column integer, width int) {
		sums, share, x, into := k.sums[:width], k.spare[0], k.spare[1], t.base(name)
		for v, sum := range sums {
			t.load(sum, t.at(into, column, v))
		}
		for i := range tileRows {
			t.loadFactor(share, factor(kind, i))
			row := cRow(i)
			for v, sum := range sums {
				t.load(x, t.at(row, column, v))
				if kind == squareShares {
					t.horner(x, x, tiny)
				}
				t.addScaled(sum, x, share)
			}
		}
		for v, sum := range sums {
			t.store(t.at(into, column, v), sum)
		}
	}

	startFromBias := func(column integer, width int) {
		bias, shift := t.base("bias"), k.spare[width]
		for v := range width {
			t.load(k.spare[v], t.at(bias, column, v))
		}
		for i := range tileRows {
			t.broadcast(shift, factor(shifts, i))
			for v := range width {
				t.apply(subtract, k.sums[i*width+v], k.spare[v], shift)
			}
		}
	}

	exponentiate := func(i int, column integer, width int) {
		out, logits := k.spare[:width], k.sums[i*width:]
		// The rows before this one have no more use for their registers.
		scratch := slices.Concat(k.spare[width:], k.sums[:i*width])
		for lo := 0; lo < width; lo += len(scratch) {
			power(out[lo:min(lo+len(scratch), width)], logits[lo:], scratch)
		}
		row, total := cRow(i), place{base: t.base("totals"), offset: i * lineBytes}
		for v := range out {
			t.store(t.at(row, column, v), out[v])
		}
		for _, v := range out[1:] {
			t.apply(add, out[0], out[0], v)
		}
		t.apply(add, out[0], out[0], total)
		t.store(total, out[0])
	}

	t.sweep(t.inBytes("cols", whole), k.widths(4, 2, 1), func(column integer, width int) {
		collect("masses", massShares, column, width)
		noSquares := t.label("collected")
		t.jumpIfUnder(t.parameter("squares", sliceLength), 1, noSquares)
		collect("squares", squareShares, column, width)
		t.mark(noSquares)
		startFromBias(column, width)
		k.accumulate(column, width)
		for i := range tileRows {
			exponentiate(i, column, width)
		}
	})
	t.finish(nil)
}

func (t *target) combine() {
	const indexBytes = 4
	t.begin("combine", "func(sum, factors []T, rows []int32, b []T, bStride int)")
	sum, bStride := t.base("sum"), t.inBytes("bStride", whole)
	widths := map[int][]int{1: {8, 6, 4, 3, 2, 1}, 2: {12, 8, 4, 2}, 4: {16, 8, 4}}[t.lineVectors()]
	sums, factor, x := t.vectors(widths[0]), t.vector(), t.vector()
	t.sweep(t.inBytes("sum", sliceLength), widths, func(column integer, width int) {
		for v := range width {
			t.load(sums[v], t.at(sum, column, v))
		}
		b, factors, rows, row := t.base("b"), t.base("factors"), t.base("rows"), t.integer()
		t.addInteger(b, column)
		t.repeat(t.parameter("rows", sliceLength), func() {
			t.loadInt32(row, place{base: rows})
			t.multiplyInteger(row, bStride)
			t.addInteger(row, b)
			t.loadFactor(factor, place{base: factors})
			for v := range width {
				t.load(x, t.at(row, 0, v))
				t.addScaled(sums[v], x, factor)
			}
			t.addConstant(rows, indexBytes)
			t.addConstant(factors, t.element)
		})
		for v := range width {
			t.store(t.at(sum, column, v), sums[v])
		}
	})
	t.finish(nil)
}

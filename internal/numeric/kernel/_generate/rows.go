package main

func (t *target) maximum() {
	t.begin("max", "func(row []T) T")
	row, best, scratch := t.base("row"), t.vectors(4), t.vector()
	for _, v := range best {
		t.load(v, place{base: row})
	}
	t.sweep(t.inBytes("row", sliceLength), []int{4, 1}, func(offset integer, width int) {
		for v := range width {
			t.apply(maximum, best[v], best[v], t.at(row, offset, v))
		}
	})
	t.finish(t.fold(maximum, best, scratch))
}

// dotProduct leaves in the first lane of its result the dot product of the parameter a with the row at b.
func (t *target) dotProduct(a, b integer, sums []*vector, x *vector) *vector {
	for _, sum := range sums {
		t.zero(sum)
	}
	var widths []int
	for width := len(sums); width > 0; width /= 2 {
		widths = append(widths, width)
	}
	t.sweep(t.inBytes("a", sliceLength), widths, func(offset integer, width int) {
		for v := range width {
			t.load(x, t.at(a, offset, v))
			t.addProduct(sums[v], x, t.at(b, offset, v))
		}
	})
	return t.fold(add, sums, x)
}

func (t *target) dot() {
	t.begin("dot", "func(a, b []T) T")
	t.finish(t.dotProduct(t.base("a"), t.base("b"), t.vectors(max(2, t.lineVectors())), t.vector()))
}

func (t *target) dots() {
	t.begin("dots", "func(sums, a, b []T, bStride int)")
	out, a, b, stride := t.base("sums"), t.base("a"), t.base("b"), t.inBytes("bStride", whole)
	sums, x := t.vectors(4), t.vector()
	t.repeat(t.parameter("sums", sliceLength), func() {
		t.addFirstLane(place{base: out}, t.dotProduct(a, b, sums, x))
		t.addConstant(out, t.element)
		t.addInteger(b, stride)
	})
	t.finish(nil)
}

func (t *target) bound() {
	const absent = -1e30 // kernel.Absent
	t.begin("bound", "func(ceilings, a, table []T, stride int) T")
	out, table, stride := t.base("ceilings"), t.base("table"), t.inBytes("stride", whole)
	width := pick(t.roomy(), 4, 2)
	floor, v, x, y := t.held(absent), t.vector(), t.vector(), t.vector()
	ceilings, logits := t.vectors(width), t.vectors(width)
	t.sweep(t.inBytes("ceilings", sliceLength), []int{width, 1}, func(offset integer, width int) {
		row, a := t.copyOf(table), t.base("a")
		t.addInteger(row, offset)
		nextRow := func(use func(entry place, k int)) {
			for k := range width {
				use(t.at(row, 0, k), k)
			}
			t.addInteger(row, stride)
		}
		nextRow(func(height place, k int) { t.load(ceilings[k], height) })
		nextRow(func(bias place, k int) { t.load(logits[k], bias) })
		t.repeat(t.parameter("a", sliceLength), func() {
			t.broadcast(v, place{base: a})
			nextRow(func(centre place, k int) { t.addProduct(ceilings[k], v, centre) })
			nextRow(func(half place, k int) {
				t.load(x, t.at(row, stride, k)) // the pull, from the row after
				t.apply(subtract, y, v, x)
				t.apply(subtract, x, x, v)
				t.apply(maximum, x, y, x)
				t.addProduct(ceilings[k], x, half)
			})
			t.addInteger(row, stride)
			nextRow(func(point place, k int) { t.addProduct(logits[k], v, point) })
			t.addConstant(a, t.element)
		})
		for k := range width {
			t.store(t.at(out, offset, k), ceilings[k])
			t.apply(maximum, floor, floor, logits[k])
		}
	})
	t.finish(t.fold(maximum, []*vector{floor}, x))
}

func (t *target) above() {
	t.begin("above", "func(mask []uint64, row []T, threshold T)")
	mask, row, threshold := t.base("mask"), t.base("row"), t.scalar("threshold")
	scratch := [2]*vector{t.vector(), t.vector()}
	t.sweep(t.inBytes("row", sliceLength), []int{t.lineVectors()}, func(offset integer, _ int) {
		t.storeMask(place{base: mask}, t.at(row, offset, 0), threshold, scratch)
		t.addConstant(mask, lineBytes/t.element/8)
	})
	t.finish(nil)
}

func (t *target) exp2() {
	t.begin("exp2", "func(dst, src []T, shift T) T")
	dst, src := t.base("dst"), t.base("src")
	width := pick(t.roomy(), 4, 2)
	sums, xs, wholes, powers := t.vectors(width), t.vectors(width), t.vectors(width), t.vectors(width)
	shift := t.scalar("shift")
	power := t.powerOfTwo()
	for _, sum := range sums {
		t.zero(sum)
	}
	t.sweep(t.inBytes("src", sliceLength), []int{width, 1}, func(offset integer, width int) {
		for v := range width {
			t.load(xs[v], t.at(src, offset, v))
			t.apply(subtract, xs[v], xs[v], shift)
		}
		power(powers[:width], xs, wholes)
		for v := range width {
			t.apply(add, sums[v], sums[v], powers[v])
			t.store(t.at(dst, offset, v), powers[v])
		}
	})
	t.finish(t.fold(add, sums, xs[0]))
}

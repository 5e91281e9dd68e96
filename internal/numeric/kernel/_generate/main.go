// Command _generate writes the kernel package's AVX-512 and AVX2 routines.
// Each routine is described once and emitted for every instruction set and precision.
// The portable twins in ../portable.go say what each one computes.
package main

import (
	"github.com/mmcloughlin/avo/build"
)

func main() {
	build.ConstraintExpr("amd64,!purego")
	for _, bytes := range []int{64, 32} {
		for _, element := range []int{4, 8} {
			t := newTarget(bytes, element)
			t.product()
			t.exchange()
			t.combine()
			t.maximum()
			t.dot()
			t.dots()
			t.bound()
			t.above()
			t.exp2()
			t.elementwise()
		}
	}
	build.Generate()
}

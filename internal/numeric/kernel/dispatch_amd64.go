//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// vectorPaths lists the instruction sets that this processor has, fastest first.
func vectorPaths() []path {
	var found []path
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		found = append(found, path{
			"avx512",
			routines[float32]{
				productAVX512F32, exchangeAVX512F32, combineAVX512F32, maxAVX512F32, dotAVX512F32, dotsAVX512F32, boundAVX512F32, aboveAVX512F32, exp2AVX512F32,
				multiplyAddAVX512F32, adamAVX512F32, softplusAVX512F32,
			},
			routines[float64]{
				productAVX512F64, exchangeAVX512F64, combineAVX512F64, maxAVX512F64, dotAVX512F64, dotsAVX512F64, boundAVX512F64, aboveAVX512F64, exp2AVX512F64,
				multiplyAddAVX512F64, adamAVX512F64, softplusAVX512F64,
			},
		})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		found = append(found, path{
			"avx2",
			routines[float32]{
				productAVX2F32, exchangeAVX2F32, combineAVX2F32, maxAVX2F32, dotAVX2F32, dotsAVX2F32, boundAVX2F32, aboveAVX2F32, exp2AVX2F32,
				multiplyAddAVX2F32, adamAVX2F32, softplusAVX2F32,
			},
			routines[float64]{
				productAVX2F64, exchangeAVX2F64, combineAVX2F64, maxAVX2F64, dotAVX2F64, dotsAVX2F64, boundAVX2F64, aboveAVX2F64, exp2AVX2F64,
				multiplyAddAVX2F64, adamAVX2F64, softplusAVX2F64,
			},
		})
	}
	return found
}

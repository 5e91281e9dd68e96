//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// vectorPaths lists the instruction sets that this processor has, fastest first.
func vectorPaths() []path {
	var found []path
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		found = append(found, path{"avx512", routinesAVX512F32, routinesAVX512F64})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		found = append(found, path{"avx2", routinesAVX2F32, routinesAVX2F64})
	}
	return found
}

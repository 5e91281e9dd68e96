//go:build !purego

package kernel

// vectorPaths has NEON, as every arm64 processor does.
func vectorPaths() []path { return []path{{"neon", routinesNEONF32, routinesNEONF64}} }

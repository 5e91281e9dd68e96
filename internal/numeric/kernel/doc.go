// Package kernel holds the hot loops, as a few row- and tile-sized operations in float32 and float64.
// Each has generated AVX-512, AVX2 and NEON versions and a portable twin; callers do not know which runs.
//
// Rows are padded: every slice passed here has a length that is a multiple of 64 bytes (see [Padded]),
// and operations read and write the padding like any other entry. Outputs may alias inputs only where
// an operation says so. No operation starts a goroutine, and the result in one row never depends on other rows.
package kernel

//go:generate go run -C _generate . -out ../routines_amd64.s

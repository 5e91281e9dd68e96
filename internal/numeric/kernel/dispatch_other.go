//go:build !amd64 || purego

package kernel

func vectorPaths() []path { return nil }

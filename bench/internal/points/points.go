// Package points reads the benchmarks' inputs.
package points

import (
	"context"

	"brenier.example/brenier/internal/file/table"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

// Read returns the numeric columns of a file, and panics on any error.
func Read(path string) sample.Matrix {
	r := Must(table.Open(path, table.Options{}))
	defer r.Close()
	selection := table.Selection{Features: Must(r.Features(nil)), Weights: -1}
	return Must(r.Load(context.Background(), selection)).Points
}

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

// sizedTasks spreads the kinds of problem over the sizes that people have.
func sizedTasks(seed uint64) (tasks []task) {
	for k, size := range []struct {
		kind      string
		rows, dim int
	}{
		{"tensorised", 200, 2}, {"skewed", 200, 8}, {"factors", 300, 512}, {"radial", 500, 4}, {"factors", 500, 2000},
		{"logsumexp", 1000, 8}, {"clustered", 1000, 8}, {"quadratic", 1000, 32}, {"radial", 2000, 2}, {"tensorised", 2000, 8},
		{"clustered", 2000, 16}, {"directions", 2000, 32}, {"near-affine", 4000, 8}, {"skewed", 4000, 64}, {"logsumexp", 10_000, 4},
		{"clustered", 10_000, 16}, {"skewed", 50_000, 2}, {"radial", 50_000, 8},
	} {
		rng := rand.New(rand.NewPCG(seed, uint64(k)))
		name := fmt.Sprintf("%s n%d d%d", size.kind, size.rows, size.dim)
		tasks = append(tasks, drawTask(name, Must(problem.New(size.kind, size.dim, rng)), size.rows, rng))
	}
	return tasks
}

// save writes a task as [storedTasks] reads it.
func (t task) save(folder string) {
	folder = filepath.Join(folder, t.name)
	Must(0, os.MkdirAll(folder, 0o777))
	for name, m := range map[string]brenier.Matrix{"source": t.source, "target": t.target, "eval_x": t.fresh, "eval_y": t.truth} {
		description := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", m.Rows, m.Cols)
		header := fmt.Appendf(nil, "\x93NUMPY\x01\x00\x76\x00%-117s\n", description)
		Must(0, os.WriteFile(filepath.Join(folder, name+".npy"), Must(binary.Append(header, binary.LittleEndian, m.Data)), 0o666))
	}
}

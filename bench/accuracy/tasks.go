package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"brenier.example/brenier"
	"brenier.example/brenier/bench/internal/points"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

// task is two samples, and fresh source points with their true images.
type task struct {
	name                         string
	source, target, fresh, truth brenier.Matrix
}

func drawTask(name string, p *problem.Problem, rows int, rng *rand.Rand) task {
	const freshRows = 4000
	fresh := p.Source(freshRows, rng)
	return task{name, p.Source(rows, rng), p.Target(rows, rng), fresh, p.Map(fresh)}
}

func storedTasks(folder string) (tasks []task) {
	for _, path := range Must(filepath.Glob(filepath.Join(folder, "*", "source.npy"))) {
		inside := filepath.Dir(path)
		file := func(name string) brenier.Matrix { return points.Read(filepath.Join(inside, name+".npy")) }
		tasks = append(tasks, task{filepath.Base(inside), file("source"), file("target"), file("eval_x"), file("eval_y")})
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Compare(a.source.Cols, b.source.Cols) })
	return tasks
}

// drawnTasks has each kind of problem in a low dimension and a higher one.
func drawnTasks(rows int, seed uint64) (tasks []task) {
	add := func(name string, dims []int, rows int, draw func(dim int, rng *rand.Rand) *problem.Problem) {
		for _, d := range dims {
			rng := rand.New(rand.NewPCG(seed, uint64(len(tasks))))
			tasks = append(tasks, drawTask(fmt.Sprintf("%s d%d", name, d), draw(d, rng), rows, rng))
		}
	}
	for _, name := range problem.Names() {
		draw := func(dim int, rng *rand.Rand) *problem.Problem { return Must(problem.New(name, dim, rng)) }
		switch name {
		case "factors":
			add(name, []int{300, 2000}, rows/4, draw)
		case "column-wise", "directions", "near-shift":
			add(name, []int{8, 32}, rows, draw)
		default:
			add(name, []int{4, 16}, rows, draw)
		}
	}
	mixture := func(change problem.Change) func(int, *rand.Rand) *problem.Problem {
		return func(dim int, rng *rand.Rand) *problem.Problem {
			return problem.Mixture{Dim: dim, Clusters: 5, Separation: 10, Change: change}.New(rng)
		}
	}
	add("shifted clusters", []int{4, 16}, rows, mixture(problem.Shifted))
	add("reshaped clusters", []int{4, 16}, rows, mixture(problem.Reshaped))
	return tasks
}

// pairedTasks takes the source from a random half of the rows and the target from the other half, in both directions.
// The truth is each source row's partner, which no method has seen.
func pairedTasks(folder string, seed uint64) (tasks []task) {
	if folder == "" {
		return nil
	}
	paths := Must(filepath.Glob(filepath.Join(folder, "*.npy")))
	for k := range 2 {
		from, to := points.Read(paths[k]), points.Read(paths[1-k])
		order := rand.New(rand.NewPCG(seed, uint64(k))).Perm(from.Rows)
		first, second := order[:from.Rows/2], order[from.Rows/2:]
		name := fmt.Sprintf("%s %d to %d", filepath.Base(folder), k+1, 2-k)
		tasks = append(tasks, task{name, from.Take(first), to.Take(second), from.Take(first), to.Take(first)})
	}
	return tasks
}

// clusterTasks draws each kind of clustered problem in turn, with a random size, dimension, and number and spacing of clusters.
func clusterTasks(draws int, seed uint64) (tasks []task) {
	kinds := []struct {
		name string
		problem.Mixture
	}{
		{"unchanged", problem.Mixture{Change: problem.Unchanged}},
		{"shifted", problem.Mixture{Change: problem.Shifted}},
		{"reshaped", problem.Mixture{Change: problem.Reshaped}},
		{"equal counts", problem.Mixture{Change: problem.Shifted, EqualCounts: true}},
	}
	for k := range draws {
		rng := rand.New(rand.NewPCG(seed, uint64(k)))
		kind := kinds[k%len(kinds)]
		rows := 500 + rng.IntN(2000)
		kind.Dim = 2 << rng.IntN(4)
		kind.Clusters = 3 + rng.IntN(6)
		kind.Separation = 3 + 9*rng.Float64()
		if kind.Change == problem.Reshaped { // they must lie well apart for the true map to be known
			kind.Separation = 8 + kind.Separation/2
		}
		name := fmt.Sprintf("%s n%d d%d k%d gap%.1f", kind.name, rows, kind.Dim, kind.Clusters, kind.Separation)
		tasks = append(tasks, drawTask(name, kind.New(rng), rows, rng))
	}
	return tasks
}

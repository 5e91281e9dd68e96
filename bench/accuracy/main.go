// Command accuracy sets the default fit against an expert who knows the answer: the better of the Gaussian map and
// Sinkhorn at the ε with the least true error, both fitted on all rows.
//
//	go run ./bench/accuracy                 synthetic problems
//	go run ./bench/accuracy -data FOLDER    subfolders with source.npy, target.npy, eval_x.npy and eval_y.npy
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

type task struct {
	name                         string
	source, target, fresh, truth brenier.Matrix
}

func stored(folder string) (tasks []task) {
	for _, path := range Must(filepath.Glob(filepath.Join(folder, "*", "source.npy"))) {
		file := func(name string) brenier.Matrix { return Read(filepath.Join(filepath.Dir(path), name+".npy")) }
		tasks = append(tasks, task{filepath.Base(filepath.Dir(path)), file("source"), file("target"), file("eval_x"), file("eval_y")})
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Compare(a.source.Cols, b.source.Cols) })
	return tasks
}

func synthetic(n int, seed uint64) (tasks []task) {
	for k, name := range problem.Names() {
		for _, d := range []int{4, 8, 16} {
			rng := rand.New(rand.NewPCG(seed, uint64(100*k+d)))
			p := Must(problem.New(name, d, rng))
			fresh := p.Source(4000, rng)
			tasks = append(tasks, task{fmt.Sprintf("%s d%d", name, d), p.Source(n, rng), p.Target(n, rng), fresh, p.Map(fresh)})
		}
	}
	return tasks
}

func (t task) fit(options brenier.Options) (*brenier.Model, float64) {
	model := Must(brenier.Fit(context.Background(), brenier.Sample{Points: t.source}, brenier.Sample{Points: t.target}, options))
	return model, problem.UVP(Must(model.Apply(context.Background(), t.fresh)).Points, t.truth)
}

// onAllRows fits one candidate with nothing held out. The few test rows only fill a required place.
func (t task) onAllRows(spec string) (*brenier.Model, float64) {
	return t.fit(brenier.Options{
		Candidates: []string{spec}, KeepOutliers: true,
		TestSource: &brenier.Sample{Points: t.fresh.Slice(0, 8)}, TestTarget: &brenier.Sample{Points: t.truth.Slice(0, 8)},
	})
}

// oracle walks ε down in steps of √2 until the true error has risen three times running.
func (t task) oracle() float64 {
	model, _ := t.onAllRows("sinkhorn")
	top := slices.MaxFunc(model.Leaderboard.Candidates, func(a, b brenier.Candidate) int {
		return cmp.Compare(a.Params.Number("eps"), b.Params.Number("eps"))
	})
	least := math.Inf(1)
	for eps, worse := 4*top.Params.Number("eps"), 0; worse < 3; eps /= math.Sqrt2 {
		if _, e := t.onAllRows(fmt.Sprint("sinkhorn:eps=", eps)); e < least {
			least, worse = e, 0
		} else {
			worse++
		}
	}
	return least
}

func main() {
	folder := flag.String("data", "", "a folder of stored problems")
	only := flag.String("only", "", "a pattern for the problems' names")
	candidates := flag.String("candidates", "", "specs to compete, separated by spaces (default all)")
	n, seed := flag.Int("n", 2000, "rows a side of the synthetic problems"), flag.Uint64("seed", 1, "seed of the synthetic problems")
	flag.Parse()
	tasks := synthetic(*n, *seed)
	if *folder != "" {
		tasks = stored(*folder)
	}
	tasks = slices.DeleteFunc(tasks, func(t task) bool { return !Must(regexp.MatchString(*only, t.name)) })
	fmt.Println("| Problem | Gaussian | Oracle Sinkhorn | Brenier | Ratio | Seconds | Selected |\n|---|---|---|---|---|---|---|")
	logSum, worst := 0.0, 0.0
	for _, t := range tasks {
		_, gaussian := t.onAllRows("gaussian:covariance=full")
		oracle, start := t.oracle(), time.Now()
		model, ours := t.fit(brenier.Options{Candidates: strings.Fields(*candidates)})
		ratio, winner := ours/min(gaussian, oracle), model.Leaderboard.Candidates[0]
		logSum, worst = logSum+math.Log(ratio), max(worst, ratio)
		fmt.Printf("| %s | %.3g | %.3g | %.3g | %.2f | %.1f | %s |\n", t.name, gaussian, oracle, ours, ratio, time.Since(start).Seconds(), cmp.Or(winner.Note, winner.ID))
	}
	fmt.Printf("\nL2-UVP in percent. The ratio's geometric mean is %.3f, and its greatest value %.2f.\n", math.Exp(logSum/float64(len(tasks))), worst)
}

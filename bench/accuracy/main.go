// Command accuracy sets the default fit beside the one-line methods, and against an expert who picks the best rival by its true error:
// a shift, the Gaussian map, quantile mapping, a Gaussian map for each component of a mixture, or Sinkhorn at its best ε.
//
//	go run ./bench/accuracy                 problems of many kinds
//	go run ./bench/accuracy -paired FOLDER  the same, and the two .npy files there, whose rows are each other's true images
//	go run ./bench/accuracy -data FOLDER    subfolders with source.npy, target.npy, eval_x.npy and eval_y.npy
//	go run ./bench/accuracy -clusters 48    that many clustered problems
//	go run ./bench/accuracy -sizes          problems from 200 rows to 50,000, and from 2 columns to 2000
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"brenier.example/brenier"
)

func main() {
	folder := flag.String("data", "", "a folder of stored problems")
	paired := flag.String("paired", "", "a folder with two samples that are paired row for row")
	clusters := flag.Int("clusters", 0, "the number of clustered problems to draw")
	sizes := flag.Bool("sizes", false, "draw problems of many sizes")
	save := flag.String("save", "", "write the problems to this folder, and fit nothing")
	only := flag.String("only", "", "a pattern for the problems' names")
	candidates := flag.String("candidates", "", "specs to compete, separated by spaces (default all)")
	budget := flag.Duration("budget", 0, "the budget of our fit")
	sinkhorn := flag.Bool("sinkhorn", true, "let the expert search for Sinkhorn's best ε")
	mixture := flag.Bool("mixture", true, "let the expert search for the best mixture")
	rows := flag.Int("n", 2000, "rows a side of the problems of many kinds")
	seed := flag.Uint64("seed", 1, "seed of the drawn problems")
	flag.Parse()

	var tasks []task
	switch {
	case *folder != "":
		tasks = storedTasks(*folder)
	case *sizes:
		tasks = sizedTasks(*seed)
	case *clusters > 0:
		tasks = clusterTasks(*clusters, *seed)
	default:
		tasks = slices.Concat(drawnTasks(*rows, *seed), pairedTasks(*paired, *seed))
	}
	wanted := regexp.MustCompile(*only)
	tasks = slices.DeleteFunc(tasks, func(t task) bool { return !wanted.MatchString(t.name) })
	if *save != "" {
		for _, t := range tasks {
			t.save(*save)
		}
		return
	}

	fmt.Println("| Problem | No move | Shift | Gaussian | Quantile mapping | Mixture | Sinkhorn | Brenier | Ratio | Seconds | Selected |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|")
	var ratios []float64
	for _, t := range tasks {
		rivals := []float64{t.shift(), t.gaussian(), t.quantileMapping()}
		rivals = append(rivals, ifWanted(*mixture, t.oracleMixture), ifWanted(*sinkhorn, t.oracleSinkhorn))
		start := time.Now()
		model, ours := t.fit(brenier.Options{Candidates: strings.Fields(*candidates), Budget: *budget})
		seconds := time.Since(start).Seconds()
		ratio := ours / slices.Min(rivals)
		ratios = append(ratios, ratio)
		winner := model.Leaderboard.Candidates[0]
		errors := cells(slices.Concat([]float64{t.noMove()}, rivals, []float64{ours}))
		fmt.Printf("| %s | %s | %.2f | %.1f | %s |\n", t.name, errors, ratio, seconds, cmp.Or(winner.Note, winner.ID))
	}
	// An exact map would make the geometric mean zero, whatever the other problems did.
	const leastRatio = 0.1
	for i := range ratios {
		ratios[i] = max(ratios[i], leastRatio)
	}
	fmt.Printf("\nL2-UVP in percent. With ratios under %v counted as that, their geometric mean is %.3f. The greatest is %.2f.\n",
		leastRatio, stat.GeometricMean(ratios, nil), slices.Max(ratios))
}

// ifWanted returns a rival's error, or infinity for one that is not run.
func ifWanted(wanted bool, rival func() float64) float64 {
	if !wanted {
		return math.Inf(1)
	}
	return rival()
}

func cells(errors []float64) string {
	texts := make([]string, len(errors))
	for k, e := range errors {
		if !math.IsInf(e, 1) {
			texts[k] = fmt.Sprintf("%.3g", e)
		}
	}
	return strings.Join(texts, " | ")
}

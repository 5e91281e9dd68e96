// Command accuracy sets the default fit beside the one-line methods, and against an expert who picks a rival by its true error.
//
//	go run ./bench/accuracy                 smooth problems; the expert has the Gaussian map and Sinkhorn at every ε
//	go run ./bench/accuracy -data FOLDER    the same on subfolders with source.npy, target.npy, eval_x.npy and eval_y.npy
//	go run ./bench/accuracy -clusters 48    that many clustered problems; the expert has a shift and the Gaussian map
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
	clusters := flag.Int("clusters", 0, "the number of clustered problems to draw")
	only := flag.String("only", "", "a pattern for the problems' names")
	candidates := flag.String("candidates", "", "specs to compete, separated by spaces (default all)")
	sinkhorn := flag.Bool("sinkhorn", true, "let the expert search for Sinkhorn's best ε")
	rows := flag.Int("n", 2000, "rows a side of the smooth problems")
	seed := flag.Uint64("seed", 1, "seed of the drawn problems")
	flag.Parse()

	var tasks []task
	switch {
	case *folder != "":
		tasks = storedTasks(*folder)
	case *clusters > 0:
		tasks, *sinkhorn = clusterTasks(*clusters, *seed), false
	default:
		tasks = smoothTasks(*rows, *seed)
	}
	wanted := regexp.MustCompile(*only)
	tasks = slices.DeleteFunc(tasks, func(t task) bool { return !wanted.MatchString(t.name) })

	fmt.Println("| Problem | No move | Shift | Gaussian | Quantile mapping | Oracle Sinkhorn | Brenier | Ratio | Seconds | Selected |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	var ratios []float64
	for _, t := range tasks {
		shift, gaussian, oracle := t.shift(), t.gaussian(), math.Inf(1)
		if *sinkhorn {
			oracle = t.oracleSinkhorn()
		}
		start := time.Now()
		model, ours := t.fit(brenier.Options{Candidates: strings.Fields(*candidates)})
		seconds := time.Since(start).Seconds()
		ratio := ours / min(shift, gaussian, oracle)
		ratios = append(ratios, ratio)
		winner := model.Leaderboard.Candidates[0]
		fmt.Printf("| %s | %.3g | %.3g | %.3g | %.3g | %.3g | %.3g | %.2f | %.1f | %s |\n",
			t.name, t.noMove(), shift, gaussian, t.quantileMapping(), oracle, ours, ratio, seconds, cmp.Or(winner.Note, winner.ID))
	}
	// An exact map would make the geometric mean zero, whatever the other problems did.
	const leastRatio = 0.1
	for i := range ratios {
		ratios[i] = max(ratios[i], leastRatio)
	}
	fmt.Printf("\nL2-UVP in percent. With ratios under %v counted as that, their geometric mean is %.3f. The greatest is %.2f.\n",
		leastRatio, stat.GeometricMean(ratios, nil), slices.Max(ratios))
}

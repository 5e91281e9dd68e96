// Command relaxed times the unbalanced solver for bench/unbalanced.py: relaxed SOURCE TARGET EPS RHO TOLERANCE.
// It prints the least time of several runs, and then the plan's target marginal.
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	"brenier.example/brenier/bench/internal/points"
	"brenier.example/brenier/family/sinkhorn"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func main() {
	const repeats = 3
	number := func(k int) float64 { return Must(strconv.ParseFloat(os.Args[k], 64)) }
	source, target := sample.Uniform(points.Read(os.Args[1])), sample.Uniform(points.Read(os.Args[2]))
	settings := sinkhorn.UnbalancedSettings{Eps: number(3), Rho: number(4), Tolerance: number(5)}
	var plan sinkhorn.UnbalancedPlan
	least := math.Inf(1)
	for range repeats {
		start := time.Now()
		plan = Must(sinkhorn.FitUnbalanced(context.Background(), source, target, settings))
		least = min(least, time.Since(start).Seconds())
	}
	fmt.Println(least)
	for _, mass := range plan.TargetMass {
		fmt.Println(mass)
	}
}

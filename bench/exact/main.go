// Command exact prints W₂² between the points in two files, so that the exact solver can be timed as a whole process.
package main

import (
	"context"
	"fmt"
	"os"

	"brenier.example/brenier/bench/internal/points"
	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/internal/numeric/exactot"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func main() {
	source, target := sample.Uniform(points.Read(os.Args[1])), sample.Uniform(points.Read(os.Args[2]))
	fmt.Println(Must(exactot.Solve(context.Background(), source, target, sinkhorn.RoughDual)).Cost(source, target))
}

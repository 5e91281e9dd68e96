// Command library prints the least time that one call of the Go library takes, with its input already in memory.
//
//	library REPEATS fit SOURCE TARGET [TEST_SOURCE TEST_TARGET SPEC]
//	library REPEATS score MODEL SOURCE TARGET
//	library REPEATS apply|inverse MODEL POINTS
package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"brenier.example/brenier"
	"brenier.example/brenier/bench/internal/points"
	. "brenier.example/brenier/internal/testkit"
)

func prepare(ctx context.Context, operation string, args []string) func() {
	read := func(k int) brenier.Sample { return brenier.Sample{Points: points.Read(args[k])} }
	if operation == "fit" {
		source, target, options := read(0), read(1), brenier.Options{}
		if len(args) > 2 {
			options = brenier.Options{TestSource: new(read(2)), TestTarget: new(read(3)), Candidates: args[4:]}
		}
		return func() { Must(brenier.Fit(ctx, source, target, options)) }
	}
	model, input := Must(brenier.Load(args[0])), read(1)
	switch operation {
	case "score":
		target := read(2)
		return func() { Must(brenier.Score(ctx, input, target, []*brenier.Model{model}, brenier.ScoreOptions{})) }
	case "inverse":
		return func() { Must(model.Invert(ctx, input.Points)) }
	}
	return func() { Must(model.Apply(ctx, input.Points)) }
}

func main() {
	work, least := prepare(context.Background(), os.Args[2], os.Args[3:]), time.Hour
	for range Must(strconv.Atoi(os.Args[1])) {
		start := time.Now()
		work()
		least = min(least, time.Since(start))
	}
	fmt.Println(least.Seconds())
}

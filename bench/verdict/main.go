// Command verdict measures how far the verdict can be trusted: its false alarms, its power, and its sampling error.
//
//	go run ./bench/verdict [-draws N] [-seed S] [-only NAME] alarms|default|misses|effect|errors
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/numeric/parallel"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/internal/testkit/cases"
	"brenier.example/brenier/problem"
)

var (
	draws = flag.Int("draws", 200, "draws of each case")
	only  = flag.String("only", "", "run only the cases whose names contain this")
	seed  = flag.Int("seed", 1, "seed of the draws")
)

var onlyGaussian = brenier.Options{Candidates: []string{"gaussian"}}

func main() {
	flag.Parse()
	tables := map[string]func(){"alarms": alarms, "default": defaultAlarms, "misses": misses, "effect": effect, "errors": samplingErrors}
	table, found := tables[flag.Arg(0)]
	if !found {
		log.Fatal("name a table: alarms, default, misses, effect or errors")
	}
	table()
}

// shares returns, as percentages of the draws, how often each of some things was true.
func shares(trial func(rng *rand.Rand) []bool) string {
	results := make([][]bool, *draws)
	parallel.For(*draws, func(k int) { results[k] = trial(Rand(*seed*1_000_000 + k)) })
	line := ""
	for column := range results[0] {
		count := 0
		for _, result := range results {
			if result[column] {
				count++
			}
		}
		line += fmt.Sprintf(" %.1f%% |", 100*float64(count)/float64(*draws))
	}
	return line
}

func chosen(all []cases.Case) []cases.Case {
	return slices.DeleteFunc(slices.Clone(all), func(c cases.Case) bool { return !strings.Contains(c.Name, *only) })
}

func verdictOn(source, target brenier.Sample, options brenier.Options) *brenier.Verdict {
	return Must(brenier.Fit(context.Background(), source, target, options)).Leaderboard.Verdict
}

func fails(v *brenier.Verdict) bool { return v.Matches != nil && !*v.Matches }

func alarms() {
	fmt.Println("| One distribution twice | effect_p < 0.05 | the identity fails |\n|---|---|---|")
	for _, c := range chosen(cases.Alike) {
		fmt.Printf("| %s |%s\n", c.Name, shares(func(rng *rand.Rand) []bool {
			source, target := c.Draw(rng)
			v := verdictOn(source, target, brenier.Options{Candidates: []string{"identity"}})
			return []bool{*v.EffectP < 0.05, fails(v)}
		}))
	}
	fmt.Println("\n| An affine change | the Gaussian map fails |\n|---|---|")
	for _, c := range chosen(cases.Affinely) {
		fmt.Printf("| %s |%s\n", c.Name, shares(func(rng *rand.Rand) []bool {
			source, target := c.Draw(rng)
			return []bool{fails(verdictOn(source, target, onlyGaussian))}
		}))
	}
}

func defaultAlarms() {
	fmt.Println("| Case | the default map fails |\n|---|---|")
	for _, c := range chosen(cases.WithinReach) {
		fmt.Printf("| %s |%s\n", c.Name, shares(func(rng *rand.Rand) []bool {
			source, target := c.Draw(rng)
			return []bool{fails(verdictOn(source, target, brenier.Options{}))}
		}))
	}
}

func misses() {
	fmt.Println("| What the Gaussian map misses | caught | its columns named |\n|---|---|---|")
	for _, c := range chosen(cases.Missed) {
		fmt.Printf("| %s |%s\n", c.Name, shares(func(rng *rand.Rand) []bool {
			source, target := c.Draw(rng)
			v := verdictOn(source, target, onlyGaussian)
			return []bool{fails(v), slices.ContainsFunc(v.Misses, c.IsNamedBy)}
		}))
	}
}

func effect() {
	fmt.Println("| Change | effect_p | energy test |\n|---|---|---|")
	for _, c := range chosen(cases.Faint) {
		fmt.Printf("| %s |%s\n", c.Name, shares(func(rng *rand.Rand) []bool {
			source, target := c.Draw(rng)
			v := verdictOn(source, target, brenier.Options{Candidates: []string{"identity"}})
			return []bool{*v.EffectP < 0.05, cases.EnergyTest(source.Points, target.Points, rng) < 0.05}
		}))
	}
}

func samplingErrors() {
	const rows, freshRows, replicates = 2000, 4000, 3
	ctx := context.Background()
	fmt.Println("| Problem | d | sampling error | true error | ratio |\n|---|---|---|---|---|")
	within, count := 0, 0
	for _, name := range problem.Names() {
		for _, dim := range []int{2, 8, 16} {
			rng := Rand(*seed)
			p := Must(problem.New(name, dim, rng))
			source, target := brenier.Sample{Points: p.Source(rows, rng)}, brenier.Sample{Points: p.Target(rows, rng)}
			model := Must(brenier.Fit(ctx, source, target, brenier.Options{Replicates: replicates}))
			fresh := p.Source(freshRows, rng)
			truth := problem.UVP(Must(model.Apply(ctx, fresh)).Points, p.Map(fresh))
			stated := 100 * model.Leaderboard.Verdict.SamplingError.Share
			fmt.Printf("| %s | %d | %.3g%% | %.3g%% | %.2f |\n", name, dim, stated, truth, stated/truth)
			count++
			if math.Abs(math.Log2(stated/truth)) <= 1 {
				within++
			}
		}
	}
	fmt.Printf("\nWithin a factor of 2 on %d of %d.\n", within, count)
}

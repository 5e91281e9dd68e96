package cli

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/problem"
)

type demoFlags struct {
	problem, report string
	n, dim          int
	options         brenier.Options
}

func demoCommand() *cobra.Command {
	var f demoFlags
	c := &cobra.Command{
		Use:   "demo",
		Short: "Run the whole job on a built-in problem, and show the true errors",
		Args:  arguments(0, 0),
		RunE:  func(c *cobra.Command, _ []string) error { return f.run(c.Context()) },
	}
	flags := c.Flags()
	flags.StringVar(&f.problem, "problem", "clustered", "one of "+strings.Join(problem.Names(), ", "))
	flags.IntVar(&f.n, "n", 1000, "points in each sample")
	flags.IntVar(&f.dim, "dim", 8, "dimension")
	flags.StringArrayVar(&f.options.Candidates, "candidate", nil, "a `spec` to compete, as in fit")
	flags.StringVar(&f.report, "report", "", "also write a self-contained HTML report to this `file`")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "seed of the problem and of the fit")
	return c
}

func (f *demoFlags) run(ctx context.Context) error {
	const mostRows, mostColumns, freshRows = 1_000_000, 256, 4000
	if f.n < 1 || f.n > mostRows || f.dim > mostColumns {
		return fmt.Errorf("the demo takes --n from 1 to %d and --dim up to %d", mostRows, mostColumns)
	}
	const problemStream = 1
	rng := rand.New(rand.NewPCG(f.options.Seed, problemStream))
	p, err := problem.New(f.problem, f.dim, rng)
	if err != nil {
		return err
	}
	source, target := brenier.Sample{Points: p.Source(f.n, rng)}, brenier.Sample{Points: p.Target(f.n, rng)}
	model, err := fitWithProgress(ctx, source, target, f.options)
	if err == nil {
		err = writeReport(ctx, f.report, commandLine(), model, source, target)
	}
	if err != nil {
		return err
	}
	fresh := p.Source(freshRows, rng)
	truth := p.Map(fresh)
	trueError := func(m *brenier.Model) (string, error) {
		moved, err := m.Apply(ctx, fresh)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%.2f%%", problem.UVP(moved.Points, truth)), nil
	}
	errors := &extraColumn{"true error", map[string]string{}}
	for _, c := range model.Leaderboard.Candidates {
		if candidate, scored := model.Candidate(c.ID); scored {
			if errors.cells[c.ID], err = trueError(candidate); err != nil {
				return err
			}
		}
	}
	final, err := trueError(model)
	if err != nil {
		return err
	}
	const format = "Two unpaired samples of %d points in %d dimensions, from the %q problem, whose optimal map is known.\n" +
		"The scores use only the samples. The true errors, which users never have, are shares of the target's variance.\n\n" +
		"%sThe true error of the final map is %s. It has seen every row, and those in the table three quarters.\n\n" +
		"On your own data: brenier fit SOURCE TARGET\n"
	return say(fmt.Sprintf(format, f.n, f.dim, p.Name, formatBoard(model.Leaderboard, errors), final))
}

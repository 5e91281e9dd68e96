package cli

import (
	"math"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
)

func scoreCommand() *cobra.Command {
	var (
		input   sampleFlags
		options brenier.ScoreOptions
		asJSON  bool
	)
	c := &cobra.Command{
		Use:     "score SOURCE TARGET MODEL...",
		Short:   "Rank saved maps on samples that they have not seen",
		Example: "  brenier score new_control.csv new_treated.csv work/*.safetensors",
		Args:    arguments(3, math.MaxInt),
		RunE: func(c *cobra.Command, args []string) error {
			if err := requirePositive(c, "delta"); err != nil {
				return err
			}
			options.Names = args[2:]
			options.KeepOutliers = input.keepOutliers
			options.Missing = input.missing
			models := make([]*brenier.Model, len(options.Names))
			for i, path := range options.Names {
				var err error
				if models[i], err = brenier.Load(path); err != nil {
					return err
				}
			}
			samples, err := input.load(c.Context(), args[:2], models[0])
			if err != nil {
				return err
			}
			board, err := brenier.Score(c.Context(), samples[0], samples[1], models, options)
			if err != nil {
				return showFailure(err, asJSON)
			}
			return show(board, asJSON)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	input.register(flags)
	flags.Float64Var(&options.Delta, "delta", 0, "score as the paper does, with `D`·|x|²/2 added, in place of the default regulariser")
	flags.BoolVar(&asJSON, "json", false, "print the leaderboard as JSON")
	return c
}

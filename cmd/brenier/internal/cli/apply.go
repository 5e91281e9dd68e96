package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/file/table"
)

type applyFlags struct {
	tableFlags
	output  string
	inverse bool
	time    float64
}

func applyCommand() *cobra.Command {
	var f applyFlags
	c := &cobra.Command{
		Use:   "apply MODEL POINTS",
		Short: "Transport points with a saved map",
		Example: `  brenier apply map.safetensors new.csv -o moved.csv
  brenier apply map.safetensors treated.npy --inverse --time 0.5 -o halfway.npy`,
		Args: arguments(2, 2),
		RunE: func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0], args[1]) },
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", table.Stream, "the `file` to write, in the format of its extension; - is standard output")
	flags.BoolVar(&f.inverse, "inverse", false, "transport from the target back to the source")
	flags.Float64Var(&f.time, "time", 1, "go only the fraction `T` of the way, from 0 to 1")
	f.register(flags)
	return c
}

// tally counts rows of one kind over all batches, and keeps the first few.
type tally struct {
	total int
	first []int
}

func (t *tally) add(found []int, batch *table.Batch, rows []int) {
	for _, at := range found {
		if t.total++; len(t.first) <= rowsListed {
			t.first = append(t.first, batch.First+rows[at]+1)
		}
	}
}

func (t *tally) report(format string) {
	if t.total > 0 {
		tell(format, count(t.total, "row"), listRows(t.first))
	}
}

func (f *applyFlags) run(ctx context.Context, modelPath, name string) error {
	if !(f.time >= 0 && f.time <= 1) {
		return fmt.Errorf("--time must be from 0 to 1, not %v", f.time)
	}
	if err := checkOutput(f.output, modelPath, name); err != nil {
		return err
	}
	model, err := brenier.Load(modelPath)
	if err != nil {
		return err
	}
	r, err := f.open(name, model.Dim())
	if err != nil {
		return err
	}
	defer r.Close()
	features, err := f.features(r, model)
	if err != nil {
		return err
	}
	transport := model.Apply
	if f.inverse {
		transport = model.Invert
	}
	var extrapolated, regularised tally
	dropped := 0
	err = table.Write(f.output, r, features, func(write table.WriteFunc) error {
		for {
			batch, err := r.Next()
			if err != nil || batch.Values.Rows == 0 {
				return cmp.Or(err, ctx.Err())
			}
			points, rows, err := r.Extract(&batch, features, f.dropMissing)
			if err != nil {
				return err
			}
			moved, err := transport(ctx, points)
			if err != nil {
				return fmt.Errorf("%s, counting from row %d: %w", r.Name, batch.First+1, err)
			}
			dropped += batch.Values.Rows - len(rows)
			extrapolated.add(moved.Extrapolated, &batch, rows)
			regularised.add(moved.Regularised, &batch, rows)
			if err := write(&batch, rows, brenier.Interpolate(points, moved.Points, f.time)); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	extrapolated.report("extrapolation for %s far outside the data that the map was fitted on: %s")
	regularised.report("inverted the regularised map for %s outside the range of this one: %s")
	if dropped > 0 {
		tell("left out %s with missing values", count(dropped, "row"))
	}
	if others := r.List(features); others != "" && !table.KeepsOtherColumns(f.output) {
		tell("%s holds only the coordinates; write .csv or .parquet to keep the columns %s", f.output, others)
	}
	return nil
}

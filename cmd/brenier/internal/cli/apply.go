package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/internal/file/table"
)

type applyFlags struct {
	tableFlags
	output, label             string
	growth, errors            string
	options                   brenier.ApplyOptions
	keepMissing, displacement bool
	time                      float64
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
	flags.StringVar(&f.options.To, "to", "", "use this `label`'s map for every row, as is needed when only the other sample had labels")
	flags.StringVar(&f.label, "label", "", "the `column` with each row's label (default the one that the model was fitted with)")
	flags.StringVar(&f.growth, "growth", "", "also write each row's growth factor to this .csv or .tsv `file`")
	flags.StringVar(&f.errors, "errors", "", "also write the sampling error of each output value to this .csv or .tsv `file`")
	flags.BoolVar(&f.displacement, "displacement", false, "write how far each row moves, in place of where it lands")
	flags.BoolVar(&f.options.Inverse, "inverse", false, "transport from the target back to the source")
	flags.Float64Var(&f.time, "time", 1, "go only the fraction `T` of the way, from 0 to 1")
	flags.BoolVar(&f.options.Sample, "sample", false, "draw from the transport plan, which parts tied rows, in place of each row's one image")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "seed of the draws")
	flags.BoolVar(&f.keepMissing, "keep-missing", false, "give a gap for each row that has one, so that every row comes out")
	f.register(flags)
	return c
}

// tally counts rows of one kind over all batches, and keeps the first few.
type tally struct {
	total int
	first []int
}

func (t *tally) add(found []int, batch *table.Batch) {
	for _, at := range found {
		t.total++
		if len(t.first) <= rowsListed {
			t.first = append(t.first, batch.First+at+1)
		}
	}
}

func (t *tally) report(format string) {
	if t.total > 0 {
		tell(format, answers.Count(t.total, "row"), listRows(t.first))
	}
}

func (f *applyFlags) run(ctx context.Context, modelPath, name string) error {
	if !(f.time >= 0 && f.time <= 1) {
		return fmt.Errorf("--time must be from 0 to 1, not %v", f.time)
	}
	if f.keepMissing && f.dropMissing {
		return errors.New("give either --keep-missing or --drop-missing")
	}
	if f.displacement && table.NamesImage(f.output) {
		return errors.New("a picture cannot hold displacements, which may be negative; write .npy or .csv")
	}
	if err := checkResultsNames(f.growth, f.errors); err != nil {
		return err
	}
	if err := checkOutputs([]string{f.output, f.growth, f.errors}, []string{modelPath, name}); err != nil {
		return err
	}
	model, err := brenier.Load(modelPath)
	if err != nil {
		return err
	}
	f.emptyRows = table.InnerEmptyRows // the output is read beside the input, so no row may vanish
	if f.keepMissing {
		f.emptyRows = table.AllEmptyRows
	}
	r, err := f.open(name, model, model.Dim())
	if err != nil {
		return err
	}
	defer r.Close()
	labels, err := f.labelColumn(r, model)
	if err != nil {
		return err
	}
	features, err := f.features(r, model, labels)
	if err != nil {
		return err
	}
	model.Missing = append(model.Missing, f.missing...)
	f.options.KeepMissing = f.keepMissing || f.dropMissing
	var extrapolated, regularised tally
	var side sideResults
	dropped := 0
	output := table.Output{Path: f.output, From: r, Features: features, DropsRows: f.dropMissing}
	err = output.Write(func(write table.WriteFunc) error {
		for {
			batch, err := r.Next()
			if err != nil || batch.Values.Rows == 0 {
				return cmp.Or(err, ctx.Err())
			}
			points, err := r.Points(&batch, features, f.options.KeepMissing)
			if err != nil {
				return err
			}
			f.options.FirstRow = batch.First
			if labels >= 0 {
				f.options.Labels = batch.Texts(labels)
			}
			moved, more, err := f.move(ctx, model, points)
			if err != nil && batch.First > 0 {
				return fmt.Errorf("%s, counting from row %d: %w", r.Name, batch.First+1, err)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", r.Name, err)
			}
			rows, results := f.rowsToWrite(moved.Points)
			side.add(more, rows)
			dropped += points.Rows - len(rows)
			extrapolated.add(moved.Extrapolated, &batch)
			regularised.add(moved.Regularised, &batch)
			if err := write(&batch, rows, results); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	if err := f.writeSideFiles(side, model); err != nil {
		return err
	}
	extrapolated.report("extrapolation for %s far outside the data that the map was fitted on: %s")
	regularised.report("inverted the regularised map for %s outside the range of this one: %s")
	if dropped > 0 {
		tell("left out %s with missing values", answers.Count(dropped, "row"))
	}
	if others := r.List(features); others != "" && !r.KeepsOtherColumns(f.output) {
		tell("%s holds only the coordinates; write .csv or .parquet to keep the columns %s", f.output, others)
	}
	return nil
}

// labelColumn returns the column with each row's label, or −1 if none is to be read.
func (f *applyFlags) labelColumn(r *table.Reader, model *brenier.Model) (int, error) {
	word := f.label
	if word == "" && f.options.To == "" && model.NeedsLabels(f.options.Inverse) {
		word = model.Label.Column
	}
	if word == "" {
		return -1, nil
	}
	found, err := r.Find(word)
	if err == nil && len(found) != 1 {
		const advice = "name the column with --label, or give one label for all rows with --to"
		err = fmt.Errorf("%s has no column %q, which chooses each row's map; %s", r.Name, word, advice)
	}
	if err != nil {
		return -1, err
	}
	return found[0], nil
}

// move returns what a batch's rows become, and whatever else is wanted of them.
func (f *applyFlags) move(ctx context.Context, model *brenier.Model, points brenier.Matrix) (brenier.Transported, sideResults, error) {
	var side sideResults
	moved, err := model.Transport(ctx, points, f.options)
	if err != nil {
		return moved, side, err
	}
	moved.Points = brenier.Interpolate(points, moved.Points, f.time)
	if f.displacement {
		moved.Points = brenier.Displacement(points, moved.Points)
	}
	if f.growth != "" {
		side.growth, err = model.Growth(points, f.options)
	}
	if f.errors != "" && err == nil {
		side.errors, err = model.Errors(ctx, points, f.options)
		floats.Scale(f.time, side.errors.Data)
	}
	return moved, side, err
}

// rowsToWrite leaves out the gaps, unless they are to be kept.
func (f *applyFlags) rowsToWrite(results brenier.Matrix) ([]int, brenier.Matrix) {
	rows := make([]int, 0, results.Rows)
	for i := range results.Rows {
		if f.keepMissing || !math.IsNaN(results.Row(i)[0]) {
			rows = append(rows, i)
		}
	}
	if len(rows) < results.Rows {
		results = results.Take(rows)
	}
	return rows, results
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/internal/file/table"
)

type fitFlags struct {
	sampleFlags
	options                        brenier.Options
	output, testSource, testTarget string
	report, shard                  string
	device, preset, budget         string
	curvatures                     []float64 // from --bound
	bounds                         []string
	json                           bool
}

func fitCommand() *cobra.Command {
	var f fitFlags
	c := &cobra.Command{
		Use:   "fit SOURCE TARGET",
		Short: "Fit candidate maps, rank them on held-out rows, and save the best",
		Example: `  brenier fit control.csv treated.csv -o map.safetensors
  brenier fit a.npy b.npy --candidate gaussian --candidate sinkhorn:eps=0.5,0.1`,
		Args: arguments(2, 2),
		RunE: func(c *cobra.Command, args []string) error {
			if err := requirePositive(c, "delta", "tol", "folds", "pca", "reach", "replicates"); err != nil {
				return err
			}
			return f.run(c.Context(), args)
		},
	}
	const (
		labelHelp  = "the `column` of labels (cell type, month, batch, drug), in one sample or both; each gets its own map"
		boundsHelp = "limits of the outputs in place of the inferred ones, as `COLUMN=LOW:HIGH`; an empty end is open, and * is every column"
	)
	o := &f.options
	flags := c.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "map.safetensors", "the model `file` to write")
	flags.StringArrayVar(&o.Candidates, "candidate", nil, "a `spec` to compete, family[:key=v1,v2]...; repeatable (default every family)")
	flags.StringVar(&f.preset, "preset", "", "paper: the paper's grids, training and criterion")
	flags.StringVar(&f.budget, "budget", "", "return the best map found within this `time`, such as 30, 90s or 5m")
	flags.StringVar(&f.report, "report", "", "also write a self-contained HTML report to this `file`")
	flags.IntVar(&o.Replicates, "replicates", 0, "fit the winner again on both halves of `N` random splits, for its sampling error")
	flags.StringVar(&f.testSource, "test-source", "", "held-out source `file`; with test files nothing is split or refitted")
	flags.StringVar(&f.testTarget, "test-target", "", "held-out target `file`")
	flags.IntVar(&o.Folds, "folds", 0, "folds of cross-validation, or 1 to hold out a quarter once (default by size)")
	flags.StringVar(&f.group, "group", "", "the `column` whose groups (donor, year) are never split between training and testing")
	f.register(flags)
	flags.StringVar(&f.label, "label", "", labelHelp)
	flags.BoolVar(&o.Unbalanced, "unbalanced", false, "let groups of rows differ in share, so that each is moved onto its like")
	flags.Float64Var(&o.Reach, "reach", 0, "--unbalanced at a set strength: mass is dropped rather than moved beyond about the distance `R`")
	flags.BoolVar(&o.Standardize, "standardize", false, "measure distance in each column's standard deviations")
	flags.IntVar(&o.PCA, "pca", 0, "fit the map on `K` joint principal components")
	flags.StringSliceVar(&f.bounds, "bounds", nil, boundsHelp)
	flags.Float64Var(&o.Delta, "delta", 0, "score as the paper does, with `D`·|x|²/2 added, in place of the default regulariser")
	flags.Float64Var(&o.Tolerance, "tol", 0, "L1 error allowed in Sinkhorn's marginals (default 1e-4)")
	flags.Float64SliceVar(&f.curvatures, "bound", nil, "add the paper's error bound, for candidates with curvatures between `γ,M`")
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of the split and of every other random choice")
	flags.StringVar(&o.Workdir, "workdir", "", "keep each candidate in this `folder`; a rerun resumes from it")
	flags.StringVar(&f.shard, "shard", "", "fit only part `I/N` of the candidates into --workdir; a last fit without it selects")
	flags.StringVar(&f.device, "device", "auto", "auto or cpu")
	flags.BoolVar(&f.json, "json", false, "print the leaderboard as JSON")
	return c
}

// requirePositive refuses a zero given for a flag whose zero means "not given".
func requirePositive(c *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := c.Flags().Lookup(name); flag.Changed && flag.Value.String() == flag.DefValue {
			return fmt.Errorf("--%s must be positive; leave it out for the default", name)
		}
	}
	return nil
}

// complete fills in the options that have a syntax of their own.
func (f *fitFlags) complete() error {
	o := &f.options
	o.KeepOutliers = f.keepOutliers
	o.Missing = f.missing
	o.Label = f.label
	for _, text := range f.bounds {
		bounds, err := parseBounds(text)
		if err != nil {
			return err
		}
		o.Bounds = append(o.Bounds, bounds)
	}
	if f.budget != "" {
		var err error
		o.Budget, err = time.ParseDuration(f.budget)
		if err != nil { // a bare number is seconds
			o.Budget, err = time.ParseDuration(f.budget + "s")
		}
		if err != nil || o.Budget <= 0 {
			return fmt.Errorf("--budget takes a positive time such as 30, 90s or 5m, not %q", f.budget)
		}
	}
	if len(f.curvatures) == 2 {
		o.Curvature = &brenier.Curvature{Least: f.curvatures[0], Greatest: f.curvatures[1]}
	} else if f.curvatures != nil {
		return errors.New("--bound takes the least and greatest curvature, such as 0.5,2")
	}
	return applyPreset(o, f.preset)
}

func parseBounds(text string) (brenier.Wall, error) {
	usage := fmt.Errorf("--bounds takes COLUMN=LOW:HIGH, such as rain=0: or share=0:1, not %q", text)
	equals := strings.LastIndex(text, "=")
	low, high, paired := strings.Cut(text[equals+1:], ":")
	if equals < 1 || !paired {
		return brenier.Wall{}, usage
	}
	var ends [2]*float64
	for k, end := range []string{low, high} {
		end = strings.TrimSpace(end)
		if end == "" {
			continue
		}
		limit, err := strconv.ParseFloat(end, 64)
		if err != nil {
			return brenier.Wall{}, usage
		}
		ends[k] = &limit
	}
	return brenier.Wall{Column: strings.TrimSpace(text[:equals]), Low: ends[0], High: ends[1]}, nil
}

// applyPreset fills in the options that were not given.
func applyPreset(o *brenier.Options, name string) error {
	switch name {
	case "":
	case "paper":
		paper := brenier.PaperOptions()
		if o.Candidates == nil {
			o.Candidates = paper.Candidates
		}
		o.Delta = cmp.Or(o.Delta, paper.Delta)
		o.Tolerance = cmp.Or(o.Tolerance, paper.Tolerance)
		o.Folds = cmp.Or(o.Folds, paper.Folds)
	default:
		return fmt.Errorf("there is no preset %q; the only one is paper", name)
	}
	return nil
}

func (f *fitFlags) run(ctx context.Context, names []string) error {
	started := time.Now()
	if err := f.complete(); err != nil {
		return err
	}
	switch {
	case f.device != "auto" && f.device != "cpu":
		return fmt.Errorf("there is no device %q: this build runs on the CPU; use --device cpu", f.device)
	case (f.testSource == "") != (f.testTarget == ""):
		return errors.New("give --test-source and --test-target together")
	case f.output == table.Stream || f.output == "" || f.report == table.Stream:
		return errors.New("the model and the report each need the name of a file")
	case f.testSource != "":
		names = append(names, f.testSource, f.testTarget)
	}
	outputs := []string{f.output, f.report}
	if f.shard != "" {
		outputs = nil // a shard writes only to the work directory
	}
	if err := checkOutputs(outputs, slices.Concat(names, f.weightFiles[:])); err != nil {
		return err
	}
	for _, output := range outputs {
		if table.NamesData(output) {
			return fmt.Errorf("fit writes a model and a report, not points, so %s is a misleading name; move points with `brenier apply`", output)
		}
	}
	samples, err := f.load(ctx, names, nil)
	if err != nil {
		return err
	}
	if len(samples) > 2 {
		f.options.TestSource, f.options.TestTarget = &samples[2], &samples[3]
	}
	if f.shard != "" {
		return f.runShard(ctx, samples[0], samples[1])
	}
	if f.options.Budget > 0 { // reading counts too
		f.options.Budget = max(1, f.options.Budget-time.Since(started))
	}
	model, err := fitWithProgress(ctx, samples[0], samples[1], f.options)
	if err != nil {
		return showFailure(err, f.json)
	}
	// The files come first, since a closed pipe ends the process. The leaderboard is shown even if they fail.
	err = model.Save(f.output)
	if err == nil {
		err = writeReport(ctx, f.report, commandLine(), model, samples[0], samples[1])
	}
	showErr := show(model.Leaderboard, f.json)
	if err != nil || showErr != nil || f.json {
		return cmp.Or(err, showErr)
	}
	return say("\nSaved " + strings.TrimSuffix(f.output+" and "+f.report, " and ") + ".\n")
}

func (f *fitFlags) runShard(ctx context.Context, source, target brenier.Sample) error {
	first, second, _ := strings.Cut(f.shard, "/")
	index, indexErr := strconv.Atoi(first)
	shards, shardsErr := strconv.Atoi(second)
	if indexErr != nil || shardsErr != nil {
		return fmt.Errorf("--shard takes I/N, such as 3/8, not %q", f.shard)
	}
	done, err := brenier.FitShard(ctx, source, target, f.options, index, shards)
	if err == nil {
		const format = "shard %s: %s in %s; when all shards have run, repeat the command without --shard"
		tell(format, f.shard, answers.Count(done, "fit"), f.options.Workdir)
	}
	return err
}

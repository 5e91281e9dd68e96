package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/cmd/brenier/internal/experiment"
	"brenier.example/brenier/internal/file/atomicfile"
	"brenier.example/brenier/internal/file/table"
)

type experimentFlags struct {
	experiment.Protocol
	sizes           experiment.Sizes
	figures, labels string
}

func experimentCommand() *cobra.Command {
	f := experimentFlags{Progress: func(text string) { tell("%s", text) }}
	c := &cobra.Command{
		Use:   "experiment NAME",
		Short: "Rerun an experiment of Vacher and Vialard (2022)",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name an experiment: synthetic, conjugate or domain-adaptation")
		},
	}
	flags := c.PersistentFlags()
	flags.BoolVar(&f.Full, "full", false, "follow the paper's whole protocol, in place of a quick one")
	flags.StringVar(&f.figures, "figures", "figures", "the `folder` for the figures")
	flags.Uint64Var(&f.Seed, "seed", 0, "seed of every random choice")

	synthetic := f.command("synthetic", "Does J select the best candidate, on three problems with known maps?", arguments(0, 0), f.synthetic)
	synthetic.Flags().IntVar(&f.sizes.N, "n", 1024, "points in each sample")
	synthetic.Flags().IntVar(&f.sizes.SinkhornN, "sinkhorn-n", 0, "points in each sample for Sinkhorn (default --n, or 10000 with --full)")
	synthetic.Flags().IntVar(&f.sizes.Dim, "dim", 8, "dimension")

	const adaptationHelp = "Classify each labelled domain by transporting each other to it"
	adaptation := f.command("domain-adaptation FILE FILE...", adaptationHelp, arguments(2, math.MaxInt), f.adaptation)
	adaptation.Flags().StringVar(&f.labels, "labels", "labels", "the `name` of the array or column of labels")

	for _, sub := range []*cobra.Command{synthetic, adaptation} {
		sub.Flags().IntVar(&f.Trials, "trials", 0, "repetitions (default 1 for synthetic and 3 for domain-adaptation, or 10 with --full)")
		sub.Flags().StringSliceVar(&f.Families, "families", experiment.Families, "the families to run")
	}
	conjugate := f.command("conjugate", "Time a first-order scheme, the paper's damped Newton and ours", arguments(0, 0), f.conjugate)
	c.AddCommand(synthetic, adaptation, conjugate)
	return c
}

func (f *experimentFlags) synthetic(ctx context.Context, _ []string) (experiment.Outcome, error) {
	const fewestRows, mostRows, mostColumns, fullSinkhornRows = 8, 200_000, 256, 10_000
	sizes := f.sizes
	if sizes.SinkhornN == 0 && f.Full {
		sizes.SinkhornN = fullSinkhornRows
	}
	sizes.SinkhornN = cmp.Or(sizes.SinkhornN, sizes.N)
	if min(sizes.N, sizes.SinkhornN) < fewestRows || max(sizes.N, sizes.SinkhornN) > mostRows || sizes.Dim > mostColumns {
		return experiment.Outcome{}, fmt.Errorf("sizes run from %d to %d, and --dim up to %d", fewestRows, mostRows, mostColumns)
	}
	return experiment.Synthetic(ctx, f.Protocol, sizes)
}

func (f *experimentFlags) adaptation(ctx context.Context, names []string) (experiment.Outcome, error) {
	domains := make([]experiment.Domain, len(names))
	for i, name := range names {
		domain, err := readDomain(ctx, name, f.labels)
		if err != nil {
			return experiment.Outcome{}, err
		}
		domains[i] = domain
	}
	return experiment.Adaptation(ctx, f.Protocol, domains)
}

func (f *experimentFlags) conjugate(ctx context.Context, _ []string) (experiment.Outcome, error) {
	return experiment.Conjugate(ctx, f.Protocol)
}

func (f *experimentFlags) command(
	use, short string,
	args cobra.PositionalArgs,
	run func(context.Context, []string) (experiment.Outcome, error),
) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(c *cobra.Command, args []string) error {
		const fullTrials, adaptationTrials = 10, 3
		badTrials := f.Trials < 0 || f.Trials == 0 && c.Flags().Changed("trials")
		unknown := func(name string) bool { return !slices.Contains(experiment.Families, name) }
		if badTrials || slices.ContainsFunc(f.Families, unknown) {
			return fmt.Errorf("--trials must be positive, and --families among %s", strings.Join(experiment.Families, ","))
		}
		switch {
		case f.Full:
			f.Trials = cmp.Or(f.Trials, fullTrials)
		case len(args) > 0:
			f.Trials = cmp.Or(f.Trials, adaptationTrials)
		default:
			f.Trials = cmp.Or(f.Trials, 1)
		}
		if err := os.MkdirAll(f.figures, 0o777); err != nil {
			return err
		}
		out, err := run(c.Context(), args)
		if err != nil {
			return err
		}
		if err := say(align(out.Table) + "\n" + out.Legend + "\n"); err != nil {
			return err
		}
		for name, figure := range out.Figures {
			write := func(w *bufio.Writer) error {
				_, err := w.WriteString(figure.SVG())
				return err
			}
			if err := atomicfile.WriteBuffered(filepath.Join(f.figures, name+".svg"), write); err != nil {
				return err
			}
		}
		return say(fmt.Sprintf("Drew %s in %s.\n", answers.Count(len(out.Figures), "figure"), f.figures))
	}}
}

// readDomain reads a table with a column of labels, or a container with an array of labels and one of features.
func readDomain(ctx context.Context, name, labels string) (experiment.Domain, error) {
	path, member := table.SplitName(name)
	domain := experiment.Domain{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	read := func(name string, input sampleFlags) (brenier.Sample, error) {
		read, err := input.loadOne(ctx, name, nil, map[string]bool{}, new([]string))
		return read.Sample, err
	}
	features, err := read(name, sampleFlags{group: labels})
	if several, ok := errors.AsType[*table.SeveralArraysError](err); ok {
		others := slices.DeleteFunc(slices.Clone(several.Names), func(s string) bool { return s == labels })
		if len(others) == 1 {
			member = others[0]
			features, err = read(path+":"+member, sampleFlags{})
		}
	}
	if err == nil && member != "" {
		var array brenier.Sample
		array, err = read(path+":"+labels, sampleFlags{})
		for _, v := range array.Points.Data {
			features.Groups = append(features.Groups, fmt.Sprint(v))
		}
	}
	domain.Points, domain.Labels = features.Points, features.Groups
	if err == nil && (len(domain.Labels) != domain.Points.Rows || domain.Points.Rows == 0) {
		err = fmt.Errorf("%s needs one label for each row, in a column or array named %q; name another with --labels", name, labels)
	}
	return domain, err
}

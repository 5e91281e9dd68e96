package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/file/table"
)

type matchFlags struct {
	sampleFlags
	options       brenier.MatchOptions
	output, table string
}

func matchCommand() *cobra.Command {
	var f matchFlags
	c := &cobra.Command{
		Use:   "match MODEL SOURCE TARGET",
		Short: "Find each source row's likeliest target rows, and carry labels along",
		Example: `  brenier match map.safetensors control.csv treated.csv -o pairs.csv
  brenier match map.safetensors control.csv treated.csv --label cell_type`,
		Args: arguments(3, 3),
		RunE: func(c *cobra.Command, args []string) error {
			if f.options.Count < 1 {
				return errors.New("--top must be at least 1")
			}
			return f.run(c.Context(), args[0], args[1:])
		},
	}
	const (
		outputHelp = "the .csv or .tsv `file` for each row's matches (default standard output, unless the table goes there)"
		labelHelp  = "the `column` of types: in both samples it gives the table from type to type; in one, it is carried to the other"
	)
	flags := c.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", outputHelp)
	flags.IntVar(&f.options.Count, "top", 10, "the `number` of target rows for each source row")
	flags.StringVar(&f.types, "label", "", labelHelp)
	flags.StringVar(&f.table, "table", "", "also write the table from type to type to this .csv or .tsv `file`")
	flags.StringVar(&f.options.To, "to", "", "use this `label`'s map for every row")
	f.register(flags)
	return c
}

func (f *matchFlags) run(ctx context.Context, modelPath string, names []string) error {
	if err := checkResultsNames(f.output, f.table); err != nil {
		return err
	}
	if err := checkOutputs([]string{f.output, f.table}, slices.Concat(names, f.weightFiles[:], []string{modelPath})); err != nil {
		return err
	}
	model, err := brenier.Load(modelPath)
	if err != nil {
		return err
	}
	if model.Label != nil {
		f.label = model.Label.Column
	}
	model.Missing = append(model.Missing, f.missing...)
	samples, err := f.loadTables(ctx, names, model)
	if err != nil {
		return err
	}
	if !model.NeedsLabels(false) {
		samples[0].Labels = nil
	}
	f.options.SourceTypes, f.options.TargetTypes = samples[0].types, samples[1].types
	if f.table != "" && (samples[0].types == nil || samples[1].types == nil) {
		return errors.New("--table needs --label, and that column in both samples")
	}
	matches, err := model.Match(ctx, samples[0].Sample, samples[1].Sample, f.options)
	if err != nil {
		return err
	}
	return f.write(matches)
}

func (f *matchFlags) write(m *brenier.Matches) error {
	if m.TargetVotes != nil {
		return table.WriteResults(cmp.Or(f.output, table.Stream), f.targetLines(m.TargetVotes))
	}
	if m.Table == nil || f.output != "" {
		if err := table.WriteResults(cmp.Or(f.output, table.Stream), f.sourceLines(m)); err != nil {
			return err
		}
	}
	if m.Table == nil || f.output == table.Stream {
		return nil
	}
	if f.table != "" {
		if err := table.WriteResults(f.table, slices.Values(typeLines(m.Table, table.TextCell, table.NumberCell))); err != nil {
			return err
		}
	}
	plain := func(text string) string { return text }
	percent := func(share float64) string { return fmt.Sprintf("%.0f", 100*share) }
	const legend = "\nEach line has the percentages of a source type that go to each target type.\n"
	return say(align(typeLines(m.Table, plain, percent)) + legend)
}

func typeLines(t *brenier.TypeTable, text func(string) string, number func(float64) string) [][]string {
	lines := [][]string{{"source"}}
	for _, name := range t.To {
		lines[0] = append(lines[0], text(name))
	}
	for k, name := range t.From {
		line := []string{text(name)}
		for _, share := range t.Shares[k] {
			line = append(line, number(share))
		}
		lines = append(lines, line)
	}
	return lines
}

func (f *matchFlags) voteHeader() []string {
	return []string{table.TextCell(f.types), table.TextCell(f.types + "_probability")}
}

func voteCells(v brenier.Vote) []string {
	if v.Label == "" {
		return []string{"", ""}
	}
	return []string{table.TextCell(v.Label), table.NumberCell(v.Probability)}
}

// sourceLines has a line for each source row. Rows are counted from 1.
func (f *matchFlags) sourceLines(m *brenier.Matches) iter.Seq[[]string] {
	header := []string{"source_row"}
	if m.SourceVotes != nil {
		header = append(header, f.voteHeader()...)
	}
	width := 0
	for _, partners := range m.Partners {
		width = max(width, len(partners))
	}
	for rank := 1; rank <= width; rank++ {
		header = append(header, fmt.Sprint("target_row_", rank), fmt.Sprint("probability_", rank))
	}
	return numberedLines(header, len(m.Partners), func(i int) (cells []string) {
		if m.SourceVotes != nil {
			cells = voteCells(m.SourceVotes[i])
		}
		for _, p := range m.Partners[i] {
			cells = append(cells, strconv.Itoa(p.Row+1), table.NumberCell(p.Probability))
		}
		return cells
	})
}

func (f *matchFlags) targetLines(votes []brenier.Vote) iter.Seq[[]string] {
	header := append([]string{"target_row"}, f.voteHeader()...)
	return numberedLines(header, len(votes), func(j int) []string { return voteCells(votes[j]) })
}

// numberedLines yields a header, and then lines that start with their numbers and are as long as the header.
func numberedLines(header []string, count int, cells func(i int) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		more := yield(header)
		for i := 0; more && i < count; i++ {
			line := make([]string, len(header))
			line[0] = strconv.Itoa(i + 1)
			copy(line[1:], cells(i))
			more = yield(line)
		}
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
	"brenier.example/brenier/internal/file/table"
)

// tableFlags say how to read a table.
type tableFlags struct {
	columns                    []string
	delimiter, decimal, header string
	emptyRows                  table.EmptyRows
	dropMissing                bool
	missing                    []float64
}

func (t *tableFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&t.columns, "columns", nil, "the coordinates, by name or position, such as a,b or 2-9 (default all numeric columns)")
	flags.BoolVar(&t.dropMissing, "drop-missing", false, "leave out rows with an empty, NaN or infinite coordinate")
	flags.Float64SliceVar(&t.missing, "missing", nil, "no-data `codes`, such as -9999, which stand for a missing value")
	flags.Lookup("missing").DefValue = ""
	flags.StringVar(&t.delimiter, "delimiter", "", "field separator of text files: one character, tab or space (default detected)")
	flags.StringVar(&t.decimal, "decimal", "", "decimal mark of text files, . or , (default detected)")
	flags.StringVar(&t.header, "header", "", "whether text files start with column names, yes or no (default detected)")
}

// open starts reading a table of points for a model, which may be nil. dim is the length of a vector that is one point, or zero.
func (t *tableFlags) open(name string, model *brenier.Model, dim int) (*table.Reader, error) {
	options := table.Options{Dim: dim, EmptyRows: t.emptyRows, Wanted: t.columns}
	if model != nil && t.columns == nil {
		options.Wanted = model.Columns
	}
	if err := t.parseDialect(&options); err != nil {
		return nil, err
	}
	return table.Open(name, options)
}

var errDialect = errors.New("--header takes yes or no, --decimal takes . or , and --delimiter takes one character, tab or space")

// parseDialect sets the options that --header, --decimal and --delimiter give.
func (t *tableFlags) parseDialect(options *table.Options) error {
	switch t.header {
	case "":
	case "yes", "no":
		options.Header = new(t.header == "yes")
	default:
		return errDialect
	}
	switch t.decimal {
	case "":
	case ".", ",":
		options.Decimal = rune(t.decimal[0])
	default:
		return errDialect
	}
	switch t.delimiter {
	case "":
	case "tab", `\t`:
		options.Delimiter = '\t'
	case "space":
		options.Delimiter = ' '
	default:
		if len(t.delimiter) != 1 || strings.ContainsAny(t.delimiter, "\"\r\n") {
			return errDialect
		}
		options.Delimiter = t.delimiter[0]
	}
	return nil
}

// features chooses a table's coordinates. For a fitted model they are put in its order.
func (t *tableFlags) features(r *table.Reader, model *brenier.Model, excluded ...int) ([]int, error) {
	if model == nil {
		return r.Features(t.columns, excluded...)
	}
	return r.FeaturesFor(model.Columns, model.Dim(), t.columns, excluded...)
}

// sampleFlags say how to read tables as samples.
type sampleFlags struct {
	tableFlags
	// These name columns. label chooses each row's map, and types are what a match reports on.
	weights, group, label, types string
	weightFiles                  [2]string
	keepOutliers                 bool
}

func (s *sampleFlags) register(flags *pflag.FlagSet) {
	s.tableFlags.register(flags)
	flags.StringVar(&s.weights, "weights", "", "the `column` that holds each row's mass")
	flags.StringVar(&s.weightFiles[0], "source-weights", "", "a `file` with one mass for each source row")
	flags.StringVar(&s.weightFiles[1], "target-weights", "", "a `file` with one mass for each target row")
	flags.BoolVar(&s.keepOutliers, "keep-outliers", false, "keep the gross outliers that are otherwise left out and named")
}

// The parts that a column can play besides a coordinate's. All but the first are read as text.
const (
	weightsRole = iota
	groupRole
	labelRole
	typeRole
)

var roleNames = []string{weightsRole: "weights", groupRole: "groups", labelRole: "labels", typeRole: "labels"}

func (s *sampleFlags) roles() []string {
	return []string{weightsRole: s.weights, groupRole: s.group, labelRole: s.label, typeRole: s.types}
}

// loaded is a sample, and the types of its rows or nil.
type loaded struct {
	brenier.Sample
	types []string
}

// load reads the source, the target and any test samples. model may be nil.
func (s *sampleFlags) load(ctx context.Context, names []string, model *brenier.Model) (samples []brenier.Sample, err error) {
	tables, err := s.loadTables(ctx, names, model)
	for _, t := range tables {
		samples = append(samples, t.Sample)
	}
	return samples, err
}

func (s *sampleFlags) loadTables(ctx context.Context, names []string, model *brenier.Model) ([]loaded, error) {
	if first := slices.Index(names, table.Stream); first >= 0 && slices.Contains(names[first+1:], table.Stream) {
		return nil, errors.New("standard input can be read only once; put the other sample in a file")
	}
	samples := make([]loaded, len(names))
	used := map[string]bool{"": true}
	var notes []string
	for i, name := range names {
		var err error
		if samples[i], err = s.loadOne(ctx, name, model, used, &notes); err != nil {
			return nil, err
		}
		if i < len(s.weightFiles) && s.weightFiles[i] != "" {
			if err := s.weigh(ctx, &samples[i].Sample, s.weightFiles[i]); err != nil {
				return nil, err
			}
		}
	}
	for role, column := range s.roles() {
		namedByModel := role == labelRole && model != nil
		if !used[column] && !namedByModel {
			return nil, fmt.Errorf("neither %s nor %s has a column %q", names[0], names[1], column)
		}
	}
	for _, note := range slices.Compact(notes) {
		tell("%s", note)
	}
	return samples, nil
}

func (s *sampleFlags) loadOne(
	ctx context.Context,
	name string,
	model *brenier.Model,
	used map[string]bool,
	notes *[]string,
) (loaded, error) {
	r, err := s.open(name, model, 0)
	if err != nil {
		return loaded{}, err
	}
	defer r.Close()
	roles := slices.Repeat([]int{-1}, len(roleNames))
	for role, word := range s.roles() {
		if word == "" {
			continue
		}
		found, err := r.Find(word)
		if err != nil {
			return loaded{}, err
		}
		if len(found) != 1 {
			*notes = append(*notes, fmt.Sprintf("%s has no column %q, so its rows have no %s", r.Name, word, roleNames[role]))
			continue
		}
		roles[role] = found[0]
		used[word] = true
	}
	features, err := s.features(r, model, roles...)
	if err != nil {
		return loaded{}, err
	}
	if model == nil && slices.Contains(features, roles[labelRole]) {
		return loaded{}, fmt.Errorf("%s: the labels in %q cannot be a coordinate too; leave them out of --columns", r.Name, s.label)
	}
	inUse := slices.DeleteFunc(slices.Concat(features, roles), func(k int) bool { return k < 0 })
	unused := r.List(inUse)
	if unused != "" && s.columns == nil {
		*notes = append(*notes, fmt.Sprintf("%s: these columns are not coordinates: %s", r.Name, unused))
	}
	c, err := r.Load(ctx, table.Selection{
		Features:    features,
		Weights:     roles[weightsRole],
		Texts:       roles[groupRole:],
		DropMissing: s.dropMissing,
		ByDefault:   s.columns == nil && model == nil,
	})
	if err != nil {
		return loaded{}, err
	}
	text := func(role int) []string { return c.Texts[role-groupRole] }
	if s.dropMissing {
		c.DropWhereEmpty(text(labelRole))
	}
	if c.Dropped > 0 {
		*notes = append(*notes, fmt.Sprintf("%s: left out %s with missing values", r.Name, answers.Count(c.Dropped, "row")))
	}
	if r.SkippedRows() > 0 {
		*notes = append(*notes, fmt.Sprintf("%s: left out %s with nothing in them", r.Name, answers.Count(r.SkippedRows(), "row")))
	}
	out := brenier.Sample{
		Points:  c.Points,
		Weights: c.Weights,
		Groups:  text(groupRole),
		Labels:  text(labelRole),
		Pixels:  c.Pixels,
		Name:    r.Name,
	}
	if model == nil {
		out.Columns = r.Names(features)
	}
	return loaded{out, text(typeRole)}, nil
}

// weigh multiplies a sample's weights by those in a file.
func (s *sampleFlags) weigh(ctx context.Context, to *brenier.Sample, name string) error {
	r, err := s.open(name, nil, 0)
	if errors.Is(err, table.ErrHeaderOrRow) { // the number of rows is known, and is checked below
		r, err = table.Open(name, table.Options{Header: new(false)})
	}
	if err != nil {
		return err
	}
	defer r.Close()
	features, err := r.Features(nil)
	if err != nil {
		return err
	}
	c, err := r.Load(ctx, table.Selection{Features: features, Weights: -1})
	if err != nil {
		return err
	}
	if c.Points.Cols != 1 || c.Points.Rows != to.Points.Rows {
		const format = "%s has %d rows of %d numbers; it needs one weight for each of the %d rows of %s"
		return fmt.Errorf(format, r.Name, c.Points.Rows, c.Points.Cols, to.Points.Rows, to.Name)
	}
	for i, w := range to.Weights {
		c.Points.Data[i] *= w
	}
	to.Weights = c.Points.Data
	return nil
}

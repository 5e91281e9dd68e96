package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/sample"
)

// Domain is a labelled sample.
type Domain struct {
	Name   string
	Points brenier.Matrix
	Labels []string
}

// Adaptation transports each domain to each other, and classifies the target by its nearest transported source point.
func Adaptation(ctx context.Context, p Protocol, domains []Domain) (Outcome, error) {
	out := Outcome{
		Table:   [][]string{append(append([]string{"source/target"}, p.Families...), "no transport", "our default")},
		Legend:  "Each family: its best accuracy → that of the candidate with the least J (its rank by accuracy), averaged over splits.",
		Figures: map[string]chart.Plot{},
	}
	for i, from := range domains {
		for j, to := range domains {
			if i == j {
				continue
			}
			row, figure, err := p.adapt(ctx, from, to)
			if err != nil {
				return out, fmt.Errorf("%s to %s: %w", from.Name, to.Name, err)
			}
			out.Table = append(out.Table, row)
			out.Figures[fmt.Sprintf("adaptation-%d-%d", i+1, j+1)] = figure
		}
	}
	return out, nil
}

func (p Protocol) adapt(ctx context.Context, from, to Domain) ([]string, chart.Plot, error) {
	name := from.Name + "/" + to.Name
	figure := chart.Plot{Title: name, XLabel: "accuracy", YLabel: "held-out J"}
	all, err := reduce(from.Points, to.Points)
	if err != nil {
		return nil, figure, err
	}
	mistakes := func(images brenier.Matrix) float64 { return misclassified(images, from.Labels, all.target, to.Labels) }
	tallies := make([]tally, len(p.Families))
	for trial := range p.Trials {
		p.Progress(fmt.Sprintf("%s, split %d of %d", name, trial+1, p.Trials))
		rng := rand.New(rand.NewPCG(p.Seed, uint64(trial)))
		var train, test pair
		train.source, test.source = split(all.source, rng)
		train.target, test.target = split(all.target, rng)
		for f, family := range p.Families {
			g, err := p.grade(ctx, family, train, test, all.source, mistakes)
			if err != nil {
				return nil, figure, err
			}
			tallies[f].add(g, p.Trials)
			if trial == 0 {
				accuracies := floats.ScaleTo(make([]float64, len(g.losses)), -1, g.losses)
				floats.AddConst(1, accuracies)
				series := chart.Series{Name: family, Colour: familyColours[family], Mark: chart.Dots, X: accuracies, Y: g.scores}
				figure.Series = append(figure.Series, series)
			}
		}
	}
	row := []string{name}
	for _, t := range tallies {
		row = append(row, fmt.Sprintf("%.3f → %.3f (%.1f/%.0f)", 1-t.best, 1-t.selected, t.rank, t.candidates))
	}
	images, err := p.byDefault(ctx, all, all.source)
	if err != nil {
		return nil, figure, err
	}
	unmoved, byDefault := 1-mistakes(all.source), 1-mistakes(images)
	row = append(row, fmt.Sprintf("%.3f", unmoved), fmt.Sprintf("%.3f", byDefault))
	return row, figure, nil
}

// reduce takes the first joint principal components, and scales them all together to [0, 1].
func reduce(source, target brenier.Matrix) (pair, error) {
	const components = 16
	if source.Cols != target.Cols {
		return pair{}, fmt.Errorf("they have %d and %d features; every domain needs the same ones", source.Cols, target.Cols)
	}
	pooled := sample.Uniform(sample.Concat(source, target))
	deviations := linalg.Deviations(pooled, pooled.Mean())
	axes, err := linalg.PrincipalAxes(deviations, components)
	if err != nil || axes.Rows == 0 {
		return pair{}, cmp.Or(err, errors.New("the features do not vary"))
	}
	scores := linalg.Mul(deviations, linalg.Transpose(axes))
	floats.AddConst(-floats.Min(scores.Data), scores.Data)
	floats.Scale(1/floats.Max(scores.Data), scores.Data)
	return pair{scores.Slice(0, source.Rows), scores.Slice(source.Rows, scores.Rows)}, nil
}

// split keeps a random 70% of the rows for training.
func split(points brenier.Matrix, rng *rand.Rand) (train, test brenier.Matrix) {
	order := rng.Perm(points.Rows)
	cut := points.Rows * 7 / 10
	return points.Take(order[:cut]), points.Take(order[cut:])
}

// misclassified is the share of queries whose nearest known point has another label.
func misclassified(known brenier.Matrix, labels []string, queries brenier.Matrix, truth []string) float64 {
	wrong := 0.0
	for i, near := range pairs.Nearest(queries, known, 1) {
		if labels[near[0].Row] != truth[i] {
			wrong++
		}
	}
	return wrong / float64(queries.Rows)
}

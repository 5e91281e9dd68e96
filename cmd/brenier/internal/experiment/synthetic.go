package experiment

import (
	"context"
	"fmt"
	"math/rand/v2"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/chart"
	"brenier.example/brenier/problem"
	"brenier.example/brenier/sample"
)

// Sizes are those of the synthetic experiment. Training, test and evaluation samples are all the same size.
type Sizes struct{ N, SinkhornN, Dim int }

// Synthetic asks whether J picks each family's best candidate on the paper's three problems with known maps.
func Synthetic(ctx context.Context, p Protocol, sizes Sizes) (Outcome, error) {
	const problems = 3
	const legend = "Errors are mean squared distances from the true map, averaged over trials. " +
		"The default fit gets the training and test rows together."
	out := Outcome{
		Table:   [][]string{{"problem", "family", "n", "best error", "selected error", "rank"}},
		Legend:  legend,
		Figures: map[string]chart.Plot{},
	}
	size := func(family string) int {
		if family == "sinkhorn" {
			return sizes.SinkhornN
		}
		return sizes.N
	}
	for k, name := range problem.Names()[:problems] {
		tallies := make([]tally, len(p.Families))
		defaultError := 0.0
		for trial := range p.Trials {
			p.Progress(fmt.Sprintf("%s, trial %d of %d", name, trial+1, p.Trials))
			stream := uint64(problems*trial + k)
			rng := rand.New(rand.NewPCG(p.Seed, stream))
			truth, err := problem.New(name, sizes.Dim, rng)
			if err != nil {
				return out, err
			}
			n := max(sizes.N, sizes.SinkhornN)
			train := pair{truth.Source(n, rng), truth.Target(n, rng)}
			test := pair{truth.Source(n, rng), truth.Target(n, rng)}
			fresh := truth.Source(n, rng)
			trueImages := truth.Map(fresh)
			loss := func(images brenier.Matrix) float64 { return problem.Error(images, trueImages) }
			for f, family := range p.Families {
				g, err := p.grade(ctx, family, train.first(size(family)), test.first(size(family)), fresh, loss)
				if err != nil {
					return out, err
				}
				tallies[f].add(g, p.Trials)
				if trial == 0 {
					out.Figures["synthetic-"+name+"-"+family] = chart.Plot{
						Title: family + " on the " + name + " problem", XLabel: "true error", YLabel: "held-out J",
						Series: []chart.Series{{Colour: familyColours[family], Mark: chart.Dots, X: g.losses, Y: g.scores}},
					}
				}
			}
			train, test = train.first(sizes.N), test.first(sizes.N)
			together := pair{sample.Concat(train.source, test.source), sample.Concat(train.target, test.target)}
			images, err := p.byDefault(ctx, together, fresh)
			if err != nil {
				return out, err
			}
			defaultError += loss(images) / float64(p.Trials)
		}
		for f, t := range tallies {
			out.Table = append(out.Table, []string{
				name,
				p.Families[f],
				fmt.Sprint(size(p.Families[f])),
				fmt.Sprintf("%.3g", t.best),
				fmt.Sprintf("%.3g", t.selected),
				fmt.Sprintf("%.1f of %.0f", t.rank, t.candidates),
			})
		}
		out.Table = append(out.Table, []string{name, "our default", fmt.Sprint(sizes.N), "", fmt.Sprintf("%.3g", defaultError), ""})
	}
	return out, nil
}

func (s pair) first(n int) pair { return pair{s.source.Slice(0, n), s.target.Slice(0, n)} }

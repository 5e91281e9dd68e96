// Package experiment reruns the experiments of Vacher and Vialard (2022).
package experiment

import (
	"context"
	"slices"
	"strings"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/chart"
)

// Outcome is an experiment's table, whose first row is its heading, and its figures by name.
type Outcome struct {
	Table   [][]string
	Legend  string
	Figures map[string]chart.Plot
}

// Protocol is what the experiments that fit maps have in common.
type Protocol struct {
	// Full uses the paper's 48 networks for 60 epochs, in place of four small ones for 10.
	Full   bool
	Trials int
	Seed   uint64
	// Families are those to run, of sinkhorn, ssnb and icnn.
	Families []string
	// Progress is told what is starting.
	Progress func(text string)
}

// Families lists the paper's families.
var Families = []string{"sinkhorn", "ssnb", "icnn"}

var familyColours = map[string]string{"sinkhorn": chart.Blue, "ssnb": chart.Orange, "icnn": chart.Purple}

func (p Protocol) options(family string) brenier.Options {
	o := brenier.PaperOptions()
	o.Seed = p.Seed
	o.KeepOutliers = true
	o.Candidates = slices.DeleteFunc(o.Candidates, func(spec string) bool { return !strings.HasPrefix(spec, family) })
	if family == "icnn" && !p.Full {
		o.Candidates = []string{"icnn:recipe=paper:width=64:negativity=0,0.1:moments=0,0.1:epochs=10"}
	}
	return o
}

// pair is a source sample and a target sample.
type pair struct{ source, target brenier.Matrix }

// graded is a family's candidates from least J to greatest, each with a loss that only the experimenter can know.
type graded struct{ scores, losses []float64 }

// rank is the selected candidate's place by loss, from 1.
func (g graded) rank() int {
	rank := 1
	for _, loss := range g.losses {
		if loss < g.losses[0] {
			rank++
		}
	}
	return rank
}

// grade fits a family's grid, and takes the loss of each candidate's images of points.
func (p Protocol) grade(
	ctx context.Context,
	family string,
	train, test pair,
	points brenier.Matrix,
	loss func(images brenier.Matrix) float64,
) (g graded, err error) {
	o := p.options(family)
	o.TestSource, o.TestTarget = &brenier.Sample{Points: test.source}, &brenier.Sample{Points: test.target}
	best, err := brenier.Fit(ctx, brenier.Sample{Points: train.source}, brenier.Sample{Points: train.target}, o)
	if err != nil {
		return g, err
	}
	for _, c := range best.Leaderboard.Candidates {
		if c.Status != brenier.OK {
			continue
		}
		model, _ := best.Candidate(c.ID)
		moved, err := model.Apply(ctx, points)
		if err != nil {
			return g, err
		}
		g.scores = append(g.scores, *c.Score)
		g.losses = append(g.losses, loss(moved.Points))
	}
	return g, nil
}

// byDefault returns the images of points under the map that Fit chooses with no options.
func (p Protocol) byDefault(ctx context.Context, samples pair, points brenier.Matrix) (brenier.Matrix, error) {
	source, target := brenier.Sample{Points: samples.source}, brenier.Sample{Points: samples.target}
	model, err := brenier.Fit(ctx, source, target, brenier.Options{Seed: p.Seed})
	if err != nil {
		return brenier.Matrix{}, err
	}
	moved, err := model.Apply(ctx, points)
	return moved.Points, err
}

// tally averages gradings over trials.
type tally struct{ best, selected, rank, candidates float64 }

func (t *tally) add(g graded, trials int) {
	share := 1 / float64(trials)
	t.best += share * slices.Min(g.losses)
	t.selected += share * g.losses[0]
	t.rank += share * float64(g.rank())
	t.candidates += share * float64(len(g.losses))
}

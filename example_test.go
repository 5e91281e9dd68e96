package brenier_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"brenier.example/brenier"
	"brenier.example/brenier/sample"
)

// draw returns n points in the plane, each coordinate a standard normal passed through shape.
func draw(n int, seed uint64, shape func(float64) float64) brenier.Sample {
	rng, points := rand.New(rand.NewPCG(seed, 0)), sample.NewMatrix(n, 2)
	for i := range points.Data {
		points.Data[i] = shape(rng.NormFloat64())
	}
	return brenier.Sample{Points: points}
}

func same(v float64) float64 { return v }

func ExampleFit() {
	ctx := context.Background()
	source, target := draw(400, 1, same), draw(300, 2, func(v float64) float64 { return 10 + 2*v })

	model, err := brenier.Fit(ctx, source, target, brenier.Options{})
	if err != nil {
		log.Fatal(err)
	}
	moved, err := model.Apply(ctx, brenier.Matrix{Rows: 1, Cols: 2, Data: []float64{0, 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", moved.Points.Row(0))
	// Output: [10 12]
}

// cosh is the convex function Σ cosh(xₖ), whose map is sinh in each coordinate.
type cosh struct{}

func (cosh) Dim() int { return 2 }

func (cosh) Eval(x brenier.Matrix, value []float64, gradient brenier.Matrix) {
	for i := range x.Rows {
		value[i] = 0
		for k, v := range x.Row(i) {
			value[i] += math.Cosh(v)
			gradient.Row(i)[k] = math.Sinh(v)
		}
	}
}

func ExampleCustom() {
	model, err := brenier.Fit(context.Background(), draw(100, 1, same), draw(100, 2, math.Sinh), brenier.Options{
		Candidates: []string{"gaussian", "sinkhorn"},
		Custom:     []brenier.Custom{{Name: "cosh", Potential: cosh{}}},
		TestSource: new(draw(2000, 3, same)), TestTarget: new(draw(2000, 4, math.Sinh)),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Leaderboard.Selected)
	// Output: cosh
}

func ExampleScore() {
	ctx := context.Background()
	var models []*brenier.Model
	for _, spec := range []string{"sinkhorn:eps=20", "sinkhorn:eps=0.2"} {
		model, err := brenier.Fit(ctx, draw(300, 1, same), draw(300, 2, math.Tanh), brenier.Options{Candidates: []string{spec}})
		if err != nil {
			log.Fatal(err)
		}
		models = append(models, model)
	}
	board, err := brenier.Score(ctx, draw(300, 3, same), draw(300, 4, math.Tanh), models, brenier.ScoreOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(board.Selected)
	// Output: sinkhorn-eps0.2
}

package brenier_test

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"
	"testing"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/problem"
)

var quick = []string{"gaussian", "sinkhorn"}

// readCSV reads a fixture of plain numbers. The library needs none of the table readers, which are slow to compile.
func readCSV(path string) (m brenier.Matrix) {
	for _, row := range Must(csv.NewReader(bytes.NewReader(Must(os.ReadFile(path)))).ReadAll()) {
		m.Rows, m.Cols = m.Rows+1, len(row)
		for _, cell := range row {
			m.Data = append(m.Data, Must(strconv.ParseFloat(cell, 64)))
		}
	}
	return m
}

// blobs returns 200 draws of N(0, I) and 150 of N(1, I), in the plane.
func blobs() (x, y brenier.Matrix) {
	rng := Rand(7)
	return Normal(rng, 200, 2), Affine(Normal(rng, 150, 2), 1, 1)
}

// known returns two samples of a problem, fresh source points, and their true images.
func known(name string, n, d, seed int) (x, y, fresh, truth brenier.Matrix) {
	rng := Rand(seed)
	p := Must(problem.New(name, d, rng))
	x, y, fresh = p.Source(n, rng), p.Target(n, rng), p.Source(1000, rng)
	return x, y, fresh, p.Map(fresh)
}

func fit(t testing.TB, x, y brenier.Matrix, options brenier.Options) *brenier.Model {
	t.Helper()
	model, err := brenier.Fit(t.Context(), brenier.Sample{Points: x}, brenier.Sample{Points: y}, options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func apply(t testing.TB, model *brenier.Model, x brenier.Matrix) brenier.Matrix {
	return Must(model.Apply(t.Context(), x)).Points
}

func candidate(t testing.TB, board *brenier.Leaderboard, id string) brenier.Candidate {
	t.Helper()
	for _, c := range board.Candidates {
		if c.ID == id {
			return c
		}
	}
	t.Fatalf("%s is not among %+v", id, board.Candidates)
	return brenier.Candidate{}
}

// candidateErrors returns the true error of each scored candidate.
func candidateErrors(t testing.TB, model *brenier.Model, fresh, truth brenier.Matrix) map[string]float64 {
	errors := map[string]float64{}
	for _, c := range model.Leaderboard.Candidates {
		if fitted, scored := model.Candidate(c.ID); scored {
			errors[c.ID] = problem.Error(apply(t, fitted, fresh), truth)
		}
	}
	return errors
}

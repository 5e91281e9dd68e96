// Package testkit holds what tests and benchmarks share.
package testkit

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Rand returns a seeded generator.
func Rand(seed int) *rand.Rand {
	const testStream = 0xb7e
	return rand.New(rand.NewPCG(uint64(seed), testStream))
}

// Normal returns n standard normal points.
func Normal(rng *rand.Rand, n, d int) sample.Matrix {
	m := sample.NewMatrix(n, d)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

// Weighted gives points random weights.
func Weighted(rng *rand.Rand, points sample.Matrix) sample.Set {
	s := sample.Uniform(points)
	for i := range s.Weights {
		s.Weights[i] = 0.2 + rng.Float64()
	}
	floats.Scale(1/floats.Sum(s.Weights), s.Weights)
	return s
}

// Affine returns scale·m + shift.
func Affine(m sample.Matrix, scale, shift float64) sample.Matrix {
	out := m.Clone()
	floats.Scale(scale, out.Data)
	floats.AddConst(shift, out.Data)
	return out
}

// Scaling returns |x|²/2 times scale.
func Scaling(d int, scale float64) *potential.Quadratic {
	return &potential.Quadratic{A: potential.ScalarForm(scale), From: make([]float64, d), To: make([]float64, d)}
}

// Must returns value, and panics on err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Eval returns f and its gradient.
func Eval(f potential.Potential, x sample.Matrix) ([]float64, sample.Matrix) {
	value, gradient := make([]float64, x.Rows), sample.NewMatrix(x.Rows, x.Cols)
	f.Eval(x, value, gradient)
	return value, gradient
}

// Close fails the test unless each number is within tolerance·max(1, |want|) of the one wanted.
func Close(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d numbers, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i]))) {
			t.Errorf("%s: entry %d is %.12g, want %.12g within %g", what, i, got[i], want[i], tolerance)
			return
		}
	}
}

// EachPath runs a subtest on each instruction set. The test must not be parallel.
func EachPath(t *testing.T, test func(t *testing.T)) {
	kernel.EachPath(func(name string) { t.Run(name, test) })
}

// Rows is a matrix that reads itself from nested JSON arrays.
type Rows struct{ sample.Matrix }

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Rows) UnmarshalJSON(data []byte) (err error) {
	var rows [][]float64
	if err := json.Unmarshal(data, &rows); err != nil {
		return err
	}
	r.Matrix, err = sample.FromRows(rows)
	return err
}

// Cases reads the "cases" of a file of reference values.
func Cases[T any](t testing.TB, path string) []T {
	var file struct{ Cases []T }
	if err := json.Unmarshal(Must(os.ReadFile(path)), &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases in %s: %v", path, err)
	}
	return file.Cases
}

// CheckGradient compares ∇f with central differences of f along random directions.
func CheckGradient(t testing.TB, f potential.Potential, x sample.Matrix, step, tolerance float64) {
	t.Helper()
	direction := Normal(Rand(99), x.Rows, x.Cols)
	at := func(sign float64) []float64 {
		moved := x.Clone()
		floats.AddScaled(moved.Data, sign*step, direction.Data)
		value, _ := Eval(f, moved)
		return value
	}
	_, gradient := Eval(f, x)
	ahead, behind := at(1), at(-1)
	slopes, differences := make([]float64, x.Rows), make([]float64, x.Rows)
	for i := range slopes {
		slopes[i] = floats.Dot(gradient.Row(i), direction.Row(i))
		differences[i] = (ahead[i] - behind[i]) / (2 * step)
	}
	Close(t, "the gradient against finite differences", slopes, differences, tolerance)
}

// Mapped returns m with a function applied to each value.
func Mapped(m sample.Matrix, f func(float64) float64) sample.Matrix {
	out := m.Clone()
	for i, v := range out.Data {
		out.Data[i] = f(v)
	}
	return out
}

// Table returns n rows, each made by row from d standard normal values.
func Table(rng *rand.Rand, n, d int, row func(z []float64) []float64) sample.Matrix {
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = row(Normal(rng, 1, d).Data)
	}
	return Must(sample.FromRows(rows))
}

package potential

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/lbfgs"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// batch minimises f(z) − z·y for a few rows of y in step, so that they share each call of f.
// Every row has its own line search, and its result does not depend on the others.
type batch struct {
	*Solver
	y, z       sample.Matrix
	value, gap []float64
	searches   []search
}

// search is the state of one row.
type search struct {
	row                 int
	done                bool
	residual, direction []float64 // ∇f(z) − y, and the line being searched
	length              float64   // how far along the line the next trial lies; zero before the first evaluation
	radius              float64   // the longest step to try
	noise               float64   // the relative rounding of f's values
	wall                wall
	bestGap             float64
	idle                int // evaluations since the last visible progress
	history             lbfgs.History
}

// wall is the nearest rejected trial on the present line: its distance, which is zero if there is none, its value, and its slope.
type wall struct{ length, value, slope float64 }

const (
	patience    = 20
	lbfgsMemory = 12
)

func newBatch(s *Solver, y, z sample.Matrix, value, gap []float64) *batch {
	b := &batch{Solver: s, y: y, z: z, value: value, gap: gap, searches: make([]search, y.Rows)}
	vectors := sample.NewMatrix(2*y.Rows, y.Cols)
	for i := range b.searches {
		b.searches[i] = search{row: i, residual: vectors.Row(2 * i), direction: vectors.Row(2*i + 1)}
		b.searches[i].history.Memory = lbfgsMemory
	}
	return b
}

// descend runs one stage and returns the number of rows evaluated.
func (b *batch) descend(ctx context.Context, st stage) (evaluations int) {
	var active, moved []*search
	for i := range b.searches {
		if s := &b.searches[i]; !s.done {
			s.length, s.idle, s.radius, s.bestGap = 0, 0, math.Inf(1), math.Inf(1)
			s.noise, s.wall = st.noise, wall{}
			s.history.Reset()
			active = append(active, s)
		}
	}
	if len(active) == 0 {
		return 0
	}
	d := b.y.Cols
	trials, residuals, scaled, hessians, release := workspace(len(active), d, st.newton)
	defer release()
	values := make([]float64, len(active))
	for step := 0; step < st.maxSteps && len(active) > 0 && ctx.Err() == nil; step++ {
		n := len(active)
		evaluations += n
		for k, s := range active {
			if s.length == 0 {
				copy(trials.Row(k), b.z.Row(s.row))
			} else {
				floats.AddScaledTo(trials.Row(k), b.z.Row(s.row), s.length, s.direction)
			}
		}
		if st.newton {
			st.f.(Curved).EvalHessian(trials.Slice(0, n), values[:n], residuals.Slice(0, n), hessians.Slice(0, n))
		} else {
			st.f.Eval(trials.Slice(0, n), values[:n], residuals.Slice(0, n))
		}
		for k, s := range active {
			floats.Sub(residuals.Row(k), b.y.Row(s.row))
		}
		b.Floor.Inverse().Apply(scaled.Slice(0, n), residuals.Slice(0, n))
		remaining := active[:0]
		moved = moved[:0]
		for k, s := range active {
			gap := floats.Dot(residuals.Row(k), scaled.Row(k)) / (2 * b.FloorScale)
			aim := b.judge(s, st, trials.Row(k), residuals.Row(k), values[k], gap)
			if s.done || s.idle > patience || b.gap[s.row] <= st.gap {
				continue
			}
			remaining = append(remaining, s)
			if aim && (!st.newton || !s.aimByNewton(hessians.Row(k))) {
				moved = append(moved, s)
			}
		}
		active = remaining
		b.aimByHistory(moved, scaled)
	}
	return evaluations
}

func workspace(rows, d int, newton bool) (trials, residuals, scaled, hessians sample.Matrix, release func()) {
	hessianCols := 0
	if newton {
		hessianCols = d * d
	}
	scratch := kernel.Borrow[float64](1, rows*(4*d+hessianCols))
	free := scratch.Data
	carve := func(rows, cols int) sample.Matrix {
		m := sample.Matrix{Rows: rows, Cols: cols, Data: free[:rows*cols]}
		free = free[rows*cols:]
		return m
	}
	return carve(rows, d), carve(rows, d), carve(2*rows, d), carve(rows, hessianCols), scratch.Release
}

// judge moves a row to its trial point, or shortens its step. It reports whether the row needs a new line.
func (b *batch) judge(s *search, st stage, trial, residual []float64, f, gap float64) (aim bool) {
	inner := floats.Dot(trial, b.y.Row(s.row))
	value := inner - f
	s.idle, aim = s.idle+1, true
	if s.length == 0 {
		if math.IsNaN(value - value + gap - gap) {
			b.value[s.row], b.gap[s.row], s.done = math.NaN(), math.NaN(), true
			return false
		}
	} else {
		t := lbfgs.Trial{
			Rise:       b.value[s.row] - value,
			StartSlope: s.length * floats.Dot(s.direction, s.residual),
			EndSlope:   s.length * floats.Dot(s.direction, residual),
		}
		// Convexity puts the rise between the two slopes, so any excess is rounding that f has more of than was assumed.
		size := math.Abs(f) + math.Abs(inner) + math.Abs(b.value[s.row]) + float64(len(trial))
		if excess := max(t.StartSlope-t.Rise, t.Rise-t.EndSlope) / size; excess < 1e-5 {
			s.noise = max(s.noise, 2*excess)
		}
		t.Noise = s.noise * size
		if !(gap <= st.gap) && !t.Acceptable() {
			s.wall = wall{s.length, value, t.EndSlope / s.length}
			s.length *= t.Shrink()
			s.radius = s.length * norm(s.direction)
			return false
		}
		if t.Rise < -t.Noise {
			s.idle = 0
		}
		if t.EndSlope < 0.8*t.StartSlope && s.wall.length > s.length {
			// The step stopped short of the bend that spoilt the last. A new direction would know nothing of it, so close in on it.
			left := s.wall.length - s.length
			beyond := lbfgs.Trial{
				Rise:       value - s.wall.value,
				StartSlope: left * t.EndSlope / s.length,
				EndSlope:   left * s.wall.slope,
				Noise:      t.Noise,
			}
			s.wall.length, s.length, aim = left, left*beyond.Shrink(), false
		} else {
			s.radius *= 2
			if t.EndSlope < t.StartSlope/2 {
				s.radius *= 2
			}
			s.wall.length = 0
			if !st.newton {
				s.history.Push(s.length, s.direction, s.residual, residual)
			}
		}
	}
	if gap < s.bestGap/2 {
		s.bestGap, s.idle = gap, 0
	}
	copy(b.z.Row(s.row), trial)
	copy(s.residual, residual)
	b.value[s.row], b.gap[s.row] = value, gap
	s.done = gap <= b.Gap && st.gap <= b.Gap || b.Reach > 0 && floats.Norm(trial, math.Inf(1)) > b.Reach
	return aim
}

func norm(v []float64) float64 { return math.Sqrt(floats.Dot(v, v)) }

// aimByNewton sets the next line from the Hessian, unless rounding has made that indefinite.
func (s *search) aimByNewton(hessian []float64) bool {
	if !linalg.Cholesky(hessian, len(s.residual)) {
		return false
	}
	floats.ScaleTo(s.direction, -1, s.residual)
	linalg.CholeskySolve(hessian, len(s.direction), s.direction)
	s.length = min(1, s.radius/norm(s.direction))
	return true
}

// aimByHistory sets the next lines by L-BFGS, with one product by the guide's inverse for all rows.
func (b *batch) aimByHistory(searches []*search, scratch sample.Matrix) {
	n := len(searches)
	for k, s := range searches {
		floats.ScaleTo(scratch.Row(k), -1, s.residual)
		s.history.Begin(scratch.Row(k))
		clear(scratch.Row(n + k))
		if change, _ := s.history.Latest(); change != nil {
			copy(scratch.Row(n+k), change)
		}
	}
	both := scratch.Slice(0, 2*n)
	b.Guide.A.Inverse().Apply(both, both)
	for k, s := range searches {
		scale := 1.0
		if change, curvature := s.history.Latest(); change != nil {
			scale = curvature / floats.Dot(change, scratch.Row(n+k))
		}
		floats.ScaleTo(s.direction, scale, scratch.Row(k))
		s.history.Finish(s.direction)
		s.length = min(1, s.radius/norm(s.direction))
	}
}

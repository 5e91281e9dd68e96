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
	rejected            rejectedTrial
	bestGap             float64
	idle                int // evaluations since the last visible progress
	history             lbfgs.History
}

// rejectedTrial is the nearest trial on the present line that was not accepted.
type rejectedTrial struct {
	length       float64 // its distance from the present point; zero if there is no such trial
	value, slope float64
}

const (
	patience    = 20 // a row leaves a stage after this many evaluations without visible progress
	lbfgsMemory = 12
	// mostNoise is the greatest relative breach of convexity that is put down to rounding.
	mostNoise = 1e-5
	// A step that ends with over this share of its starting slope has stopped short.
	shortStepSlope = 0.8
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

// restart forgets what an earlier stage learnt, and keeps the point that it reached.
func (s *search) restart(noise float64) {
	s.length = 0
	s.idle = 0
	s.radius = math.Inf(1)
	s.bestGap = math.Inf(1)
	s.noise = noise
	s.rejected = rejectedTrial{}
	s.history.Reset()
}

// descend runs one stage and returns the number of rows evaluated.
func (b *batch) descend(ctx context.Context, st stage) (evaluations int) {
	var active, moved []*search
	for i := range b.searches {
		s := &b.searches[i]
		if !s.done {
			s.restart(st.noise)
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
			if !aim {
				continue
			}
			aimed := st.newton && s.aimByNewton(hessians.Row(k))
			if !aimed {
				moved = append(moved, s)
			}
		}
		active = remaining
		b.aimByHistory(moved, scaled)
	}
	return evaluations
}

// workspace borrows the matrices of one stage. scaled has twice the rows, as aimByHistory needs.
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
	s.idle++
	aim = true
	if s.length == 0 {
		if !finite(value) || !finite(gap) {
			b.value[s.row], b.gap[s.row] = math.NaN(), math.NaN()
			s.done = true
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
		excess := max(t.StartSlope-t.Rise, t.Rise-t.EndSlope) / size
		if excess < mostNoise {
			s.noise = max(s.noise, 2*excess)
		}
		t.Noise = s.noise * size
		certified := gap <= st.gap
		if !certified && !t.Acceptable() {
			s.rejected = rejectedTrial{length: s.length, value: value, slope: t.EndSlope / s.length}
			s.length *= t.Shrink()
			s.radius = s.length * norm(s.direction)
			return false
		}
		if t.Rise < -t.Noise {
			s.idle = 0
		}
		stoppedShort := t.EndSlope < shortStepSlope*t.StartSlope
		if stoppedShort && s.rejected.length > s.length {
			// A bend ahead spoilt the rejected trial. A new direction would know nothing of it, so close in on it along this line.
			left := s.rejected.length - s.length
			beyond := lbfgs.Trial{
				Rise:       value - s.rejected.value,
				StartSlope: left * t.EndSlope / s.length,
				EndSlope:   left * s.rejected.slope,
				Noise:      t.Noise,
			}
			s.rejected.length = left
			s.length = left * beyond.Shrink()
			aim = false
		} else {
			s.endLine(t)
			if !st.newton {
				s.history.Push(s.length, s.direction, s.residual, residual)
			}
		}
	}
	if gap < s.bestGap/2 {
		s.bestGap = gap
		s.idle = 0
	}
	copy(b.z.Row(s.row), trial)
	copy(s.residual, residual)
	b.value[s.row], b.gap[s.row] = value, gap
	finished := gap <= b.Gap && st.gap <= b.Gap
	s.done = finished || b.Reach > 0 && floats.Norm(trial, math.Inf(1)) > b.Reach
	return aim
}

// endLine allows a longer step on the next line, the more so if this one ended with over half of its slope.
func (s *search) endLine(t lbfgs.Trial) {
	s.radius *= 2
	if t.EndSlope < t.StartSlope/2 {
		s.radius *= 2
	}
	s.rejected.length = 0
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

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

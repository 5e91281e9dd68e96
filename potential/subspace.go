package potential

import (
	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// subspace is inner(Ux) + slope·|x⊥|²/2 + pull·x + level, where U has orthonormal rows and x⊥ is the part of x off them.
type subspace struct {
	*axes
	inner        Potential // column-wise
	slope, level float64
	pull         []float64 // at right angles to the axes
}

// invertibleSubspace has an invertible inner potential.
type invertibleSubspace struct{ *subspace }

// axes is U, ready for products.
type axes struct {
	rows          sample.Matrix
	project, lift kernel.Mat[float64] // Uᵀ and U, as right factors
}

func newAxes(rows sample.Matrix) *axes {
	lift := linalg.Pack(rows)
	return &axes{rows: rows, project: lift.Transposed(), lift: lift}
}

// split returns the coordinates of points along the axes, and writes the rest of each point to off.
func (a *axes) split(points, off sample.Matrix) (along sample.Matrix) {
	along = sample.NewMatrix(points.Rows, a.rows.Rows)
	linalg.MulInto(along, points, a.project)
	linalg.MulInto(off, along, a.lift)
	floats.SubTo(off.Data, points.Data, off.Data)
	return along
}

// AlongAxes returns the potential whose map is that of a [ColumnWise] potential along some orthonormal axes, given as rows,
// and that of an isotropic quadratic off them. It is [Curved], and [Invertible] if the column-wise potential is.
func AlongAxes(rows sample.Matrix, columnWise Potential, off *Quadratic) Potential {
	s := &subspace{axes: newAxes(rows), inner: columnWise}
	_, s.slope, s.pull, s.level = s.divide(off)
	return s.typed()
}

// typed returns s as an [Invertible] if it is one.
func (s *subspace) typed() Potential {
	if _, invertible := s.inner.(Invertible); invertible {
		return invertibleSubspace{s}
	}
	return s
}

// divide writes an isotropic quadratic in the terms of a subspace potential.
func (a *axes) divide(q *Quadratic) (inner *Quadratic, slope float64, pull []float64, level float64) {
	origin, atOrigin := sample.NewMatrix(1, q.Dim()), sample.NewMatrix(1, q.Dim())
	value := []float64{0}
	q.Eval(origin, value, atOrigin)
	off := sample.NewMatrix(1, q.Dim())
	along := a.split(atOrigin, off)
	slope, _ = q.A.scalar()
	inner = &Quadratic{A: q.A, From: make([]float64, along.Cols), To: along.Data}
	return inner, slope, off.Data, value[0]
}

func (s *subspace) self() *subspace { return s }

// subspaceOf returns f if it came from [AlongAxes], and otherwise nil.
func subspaceOf(f Potential) *subspace {
	if s, is := f.(interface{ self() *subspace }); is {
		return s.self()
	}
	return nil
}

func (s *subspace) Dim() int { return s.rows.Cols }

func (s *subspace) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	s.EvalHessian(x, value, gradient, sample.Matrix{})
}

func (s *subspace) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	off := sample.NewMatrix(x.Rows, x.Cols)
	along := s.split(x, off)
	images := sample.NewMatrix(along.Rows, along.Cols)
	s.inner.Eval(along, value, images)
	linalg.MulInto(gradient, images, s.lift)
	floats.AddScaled(gradient.Data, s.slope, off.Data)
	for i := range x.Rows {
		value[i] += s.slope*floats.Dot(off.Row(i), off.Row(i))/2 + floats.Dot(s.pull, off.Row(i)) + s.level
		floats.Add(gradient.Row(i), s.pull)
		if hessian.Cols > 0 {
			s.hessianAt(along.Row(i), hessian.Row(i))
		}
	}
}

func (s *subspace) hessianAt(along, hessian []float64) {
	d := s.Dim()
	scaled := linalg.Transpose(s.rows)
	for k, b := range s.inner.(hasColumns).columnPotentials() {
		excess := b.slopes[b.Piece(along[k])] - s.slope
		for c := range d {
			scaled.Row(c)[k] *= excess
		}
	}
	linalg.MulInto(sample.Matrix{Rows: d, Cols: d, Data: hessian}, scaled, s.lift)
	for c := range d {
		hessian[c*d+c] += s.slope
	}
}

func (s invertibleSubspace) Conjugate() Potential {
	return invertibleSubspace{&subspace{
		axes:  s.axes,
		inner: s.inner.(Invertible).Conjugate(),
		slope: 1 / s.slope,
		pull:  floats.ScaleTo(make([]float64, s.Dim()), -1/s.slope, s.pull),
		level: floats.Dot(s.pull, s.pull)/(2*s.slope) - s.level,
	}}
}

// mergeSubspace returns the sum of several terms as one potential if they share their axes or are isotropic, and otherwise nil.
func mergeSubspace(terms []Term) Potential {
	var shared *axes
	for _, t := range terms {
		s := subspaceOf(t.Potential)
		switch {
		case s != nil && shared == nil:
			shared = s.axes
		case s != nil && floats.Equal(s.rows.Data, shared.rows.Data), isIsotropic(t.Potential):
		default:
			return nil
		}
	}
	if shared == nil || len(terms) == 1 {
		return nil
	}
	sum := &subspace{axes: shared, pull: make([]float64, shared.rows.Cols)}
	var inner []Term
	for _, t := range terms {
		s := subspaceOf(t.Potential)
		if s == nil {
			s = new(subspace)
			s.inner, s.slope, s.pull, s.level = shared.divide(t.Potential.(*Quadratic))
		}
		inner = append(inner, Term{t.Weight, s.inner})
		sum.slope += t.Weight * s.slope
		sum.level += t.Weight * s.level
		floats.AddScaled(sum.pull, t.Weight, s.pull)
	}
	sum.inner = mergeColumnWise(inner)
	return sum.typed()
}

func (s *subspace) Record() (Record, error) {
	inner, err := ToRecord(s.inner)
	return Record{
		Kind:    "subspace",
		Numbers: map[string]float64{"slope": s.slope},
		Arrays:  map[string]sample.Matrix{"axes": s.rows, "pull": Vector(s.pull)},
		Parts:   []Record{inner},
	}, err
}

// RestoreAlongAxes rebuilds a recorded [AlongAxes].
func RestoreAlongAxes(record Record, dim int) (Potential, error) {
	r := Reader{Record: record}
	rows := r.Array("axes", AnyLength, dim)
	pull := r.Array("pull", 1, dim).Data
	slope := r.Positive("slope")
	r.Require(len(r.Parts) == 1, "parts")
	r.Require(r.Err == nil && linalg.Orthonormal(rows), "axes")
	if r.Err != nil {
		return nil, r.Err
	}
	inner, err := RestoreColumnWise(r.Parts[0], rows.Rows)
	if err != nil {
		return nil, err
	}
	return (&subspace{axes: newAxes(rows), inner: inner, slope: slope, pull: pull}).typed(), nil
}

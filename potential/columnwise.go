package potential

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// columnWise is Σₖ φₖ(xₖ), where each φₖ′ is a continuous, piecewise linear curve.
type columnWise struct{ columns []columnPotential }

// invertibleColumnWise has no flat piece.
type invertibleColumnWise struct{ *columnWise }

// columnPotential is one column's φ.
type columnPotential struct {
	marginal.Curve
	// For each knot, φ there and the slope of the piece that starts there.
	values, slopes []float64
}

func newColumnPotential(curve marginal.Curve) columnPotential {
	knots := len(curve.X)
	b := columnPotential{Curve: curve, values: make([]float64, knots), slopes: make([]float64, knots-1)}
	for piece := range b.slopes {
		b.slopes[piece] = curve.Slope(piece)
	}
	// φ(0) = 0, and the integral runs outward from there, so that far knots cost the near ones no digits.
	centre := curve.Piece(0)
	b.values[centre] = b.X[centre] * (b.Y[centre] + curve.At(0)) / 2
	area := func(piece int) float64 { return (b.X[piece+1] - b.X[piece]) * (b.Y[piece] + b.Y[piece+1]) / 2 }
	for piece := centre; piece < len(b.slopes); piece++ {
		b.values[piece+1] = b.values[piece] + area(piece)
	}
	for piece := centre - 1; piece >= 0; piece-- {
		b.values[piece] = b.values[piece+1] - area(piece)
	}
	return b
}

// ColumnWise returns the potential whose map sends each column through its curve, which must not jump.
// It is [Curved], and [Invertible] unless a curve is flat somewhere.
func ColumnWise(curves []marginal.Curve) Potential { return newColumnWise(curves, 0) }

func newColumnWise(curves []marginal.Curve, atOrigin float64) Potential {
	const flat = 1e-9 // a slope up to this counts as zero
	p := &columnWise{make([]columnPotential, len(curves))}
	invertible := true
	for k, curve := range curves {
		p.columns[k] = newColumnPotential(curve)
		invertible = invertible && slices.Min(p.columns[k].slopes) > flat
	}
	floats.AddConst(atOrigin, p.columns[0].values)
	if invertible {
		return invertibleColumnWise{p}
	}
	return p
}

// isColumnWise reports whether f came from [ColumnWise], or is a [Mix] of such potentials.
func isColumnWise(f Potential) bool {
	_, is := f.(hasColumns)
	return is
}

// hasColumns is either kind of column-wise potential.
type hasColumns interface{ columnPotentials() []columnPotential }

func (p *columnWise) columnPotentials() []columnPotential { return p.columns }

func (p *columnWise) Dim() int { return len(p.columns) }

func (p *columnWise) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	p.EvalHessian(x, value, gradient, sample.Matrix{})
}

func (p *columnWise) EvalHessian(x sample.Matrix, value []float64, gradient, hessian sample.Matrix) {
	clear(value)
	clear(hessian.Data)
	for k := range p.columns {
		b := &p.columns[k]
		for i := range x.Rows {
			v := x.Data[i*x.Cols+k]
			piece := b.Piece(v)
			step := v - b.X[piece]
			image := b.Y[piece] + b.slopes[piece]*step
			gradient.Data[i*x.Cols+k] = image
			value[i] += b.values[piece] + step*(b.Y[piece]+image)/2
			if hessian.Cols > 0 {
				hessian.Row(i)[k*x.Cols+k] = b.slopes[piece]
			}
		}
	}
}

func (p invertibleColumnWise) Conjugate() Potential {
	conjugate := &columnWise{make([]columnPotential, len(p.columns))}
	for k, b := range p.columns {
		inverse := columnPotential{
			Curve:  marginal.Curve{X: b.Y, Y: b.X},
			values: make([]float64, len(b.values)),
			slopes: make([]float64, len(b.slopes)),
		}
		for knot, value := range b.values {
			inverse.values[knot] = b.X[knot]*b.Y[knot] - value
		}
		for piece, slope := range b.slopes {
			inverse.slopes[piece] = 1 / slope
		}
		conjugate.columns[k] = inverse
	}
	return invertibleColumnWise{conjugate}
}

// isSeparable reports whether f is column-wise, or an isotropic quadratic.
func isSeparable(f Potential) bool { return isIsotropic(f) || isColumnWise(f) }

func isIsotropic(f Potential) bool {
	q, is := f.(*Quadratic)
	if is {
		_, is = q.A.scalar()
	}
	return is
}

// BendsAlongAxes reports whether f is column-wise in some orthonormal basis, so that its [Mix] with an isotropic quadratic
// has an exact conjugate.
func BendsAlongAxes(f Potential) bool { return isColumnWise(f) || subspaceOf(f) != nil }

// mergeColumnWise returns the sum of separable terms as one potential.
func mergeColumnWise(terms []Term) Potential {
	dim := terms[0].Dim()
	curves := make([]marginal.Curve, dim)
	parallel.For(dim, func(k int) {
		for _, t := range terms {
			curves[k] = curves[k].Plus(t.Weight, curveOf(t.Potential, k))
		}
	})
	origin := sample.NewMatrix(1, dim)
	value := []float64{0}
	atOrigin := 0.0
	for _, t := range terms {
		t.Eval(origin, value, sample.NewMatrix(1, dim))
		atOrigin += t.Weight * value[0]
	}
	return newColumnWise(curves, atOrigin)
}

func curveOf(separable Potential, k int) marginal.Curve {
	q, quadratic := separable.(*Quadratic)
	if !quadratic {
		return separable.(hasColumns).columnPotentials()[k].Curve
	}
	slope, _ := q.A.scalar()
	return marginal.Curve{X: []float64{q.From[k], q.From[k] + 1}, Y: []float64{q.To[k], q.To[k] + slope}}
}

func (p *columnWise) Record() (Record, error) {
	curves := make([]marginal.Curve, len(p.columns))
	for k, b := range p.columns {
		curves[k] = b.Curve
	}
	return CurvesRecord("columnwise", curves), nil
}

// RestoreColumnWise rebuilds a recorded [ColumnWise].
func RestoreColumnWise(record Record, dim int) (Potential, error) {
	r := Reader{Record: record}
	curves := r.Curves(dim)
	for _, c := range curves {
		r.Require(c.Valid(), "knots")
		for piece := 0; r.Err == nil && piece+1 < len(c.X); piece++ {
			r.Require(c.Slope(piece) < math.Inf(1), "knots")
		}
	}
	if r.Err != nil {
		return nil, r.Err
	}
	return ColumnWise(curves), nil
}

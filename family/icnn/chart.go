package icnn

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// chart is the coordinates u = E(x − From)/scale in which networks work. With E·A⁻¹·Eᵀ = I for the base's A,
// the base is |u|²/2 plus a convex remainder, so any convex function may take the place of that term.
type chart struct {
	base  *potential.Quadratic
	axes  sample.Matrix // E
	scale float64

	enter, leave kernel.Mat[float64]
}

func newChart(base *potential.Quadratic, axes sample.Matrix, scale float64) chart {
	leave := linalg.Pack(axes)
	return chart{base, axes, scale, leave.Transposed(), leave}
}

var errFlat = errors.New("the training targets do not vary")

// mostAxes limits the networks' inputs. Along the other directions the map stays affine.
const mostAxes = 128

// balancedChart chooses the target's principal axes, stretched so that the base map becomes the identity.
func balancedChart(base *potential.Quadratic, target sample.Set) (chart, error) {
	const leastEigenvalue, leastVariance = 1e-14, 1e-5 // as shares of the greatest
	axes, err := linalg.PrincipalAxes(linalg.Deviations(target, base.To), mostAxes)
	if err != nil || axes.Rows == 0 {
		return chart{}, cmp.Or(err, errFlat)
	}
	pulled := axes.Clone()
	base.A.Inverse().Apply(pulled, axes)
	values, vectors, err := linalg.Eigen(linalg.Mul(pulled, linalg.Transpose(axes)))
	if err != nil {
		return chart{}, err
	}
	root := linalg.ScaleRows(vectors.Clone(), func(i int) float64 {
		return 1 / math.Sqrt(max(values[i], leastEigenvalue*values[len(values)-1]))
	})
	c := newChart(base, linalg.Mul(linalg.Cross(vectors, root), axes), 1)
	variances := sample.Set{Matrix: c.targets(target.Matrix), Weights: target.Weights}.Variances(make([]float64, axes.Rows))
	// An axis with next to no variance is invisible to J, so a network could only add noise along it.
	var visible []int
	total := 0.0
	least := leastVariance * floats.Max(variances)
	for k, variance := range variances {
		if variance > least {
			visible = append(visible, k)
			total += variance
		}
	}
	if visible == nil {
		return c, errFlat
	}
	return newChart(base, c.axes.Take(visible), math.Sqrt(total/float64(len(visible)))), nil
}

func centred(points sample.Matrix, centre []float64) sample.Matrix {
	out := sample.NewMatrix(points.Rows, points.Cols)
	for i := range points.Rows {
		floats.SubTo(out.Row(i), points.Row(i), centre)
	}
	return out
}

func (c chart) project(centred sample.Matrix) sample.Matrix {
	u := sample.NewMatrix(centred.Rows, c.axes.Rows)
	linalg.MulInto(u, centred, c.enter)
	floats.Scale(1/c.scale, u.Data)
	return u
}

func (c chart) sources(x sample.Matrix) sample.Matrix { return c.project(centred(x, c.base.From)) }

func (c chart) targets(y sample.Matrix) sample.Matrix {
	pulled := centred(y, c.base.To)
	c.base.A.Inverse().Apply(pulled, pulled)
	return c.project(pulled)
}

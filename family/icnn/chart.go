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

// project centres points, pulls them through a form unless it is nil, and returns their coordinates.
// It goes by blocks, so that a large sample is copied only once.
func (c chart) project(points sample.Matrix, centre []float64, pull *potential.Form) sample.Matrix {
	const blockRows = 1020
	u := sample.NewMatrix(points.Rows, c.axes.Rows)
	scratch := sample.NewMatrix(min(blockRows, points.Rows), points.Cols)
	for first := 0; first < points.Rows; first += blockRows {
		block := scratch.Slice(0, min(blockRows, points.Rows-first))
		for i := range block.Rows {
			floats.SubTo(block.Row(i), points.Row(first+i), centre)
		}
		if pull != nil {
			pull.Apply(block, block)
		}
		linalg.MulInto(u.Slice(first, first+block.Rows), block, c.enter)
	}
	floats.Scale(1/c.scale, u.Data)
	return u
}

func (c chart) sources(x sample.Matrix) sample.Matrix { return c.project(x, c.base.From, nil) }

func (c chart) targets(y sample.Matrix) sample.Matrix {
	return c.project(y, c.base.To, c.base.A.Inverse())
}

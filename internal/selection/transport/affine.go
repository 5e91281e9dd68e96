package transport

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// asOneProduct folds the frame into a plain Gaussian map, whose steps would otherwise cost more than its product.
// It returns nil for any other map, and for a finished one, whose rules are fitted to the results of those steps.
func (m *Map) asOneProduct(inverse bool) mover {
	q, affine := m.Potential.(*potential.Quadratic)
	if !affine || !q.A.IsDense() || m.Frame.Basis.Rows > 0 || m.Calibrated {
		return nil
	}
	from, to := &m.Frame.Source, &m.Frame.Target
	if inverse {
		q = q.Conjugate().(*potential.Quadratic)
		from, to = to, from
	}
	origin := sample.NewMatrix(1, m.Dim())
	_, image, _ := potential.Evaluate(context.Background(), q, m.Frame.Enter(from, origin)) // only a context can fail it
	offset := linalg.Pack(m.Frame.Leave(from, to, origin, image))

	matrix := linalg.Pack(q.A.Matrix(m.Dim()))
	unitsIn, unitsOut := m.Frame.Units(from), m.Frame.Units(to)
	for k, unit := range unitsIn {
		row := matrix.Row(k)[:m.Dim()]
		floats.Mul(row, unitsOut)
		floats.Scale(1/unit, row)
	}
	// Within this limit no image can overflow. Past it, the usual steps check each one.
	const largestEntry = 1e200
	if sample.FirstBeyond(matrix.All(), largestEntry) >= 0 || sample.FirstBeyond(offset.All(), largestEntry) >= 0 {
		return nil
	}
	const fewestRows, productsPerTask = 16 * kernel.TileRows, 1 << 20
	rowsPerTask := max(fewestRows, productsPerTask/(m.Dim()*m.Dim()))
	return func(_ context.Context, dst, points sample.Matrix, _ int) ([]int, error) {
		parallel.Ranges(dst.Rows, rowsPerTask, func(lo, hi int) {
			linalg.AffineInto(dst.Slice(lo, hi), points.Slice(lo, hi), matrix, offset.Data)
		})
		return nil, nil
	}
}

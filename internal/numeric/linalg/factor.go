package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// The routines here spend their time in the kernels' products, which makes them many times faster than a general library's.

// Covariance returns the weighted covariance about mean.
func Covariance(s sample.Set, mean []float64) sample.Matrix {
	const block, mostStrips, stripValues = 128, 16, 1 << 18
	d := s.Cols
	// Narrow data is shared out by rows, and wide data by columns.
	strips := max(1, min(mostStrips, len(s.Data)/stripValues, 4*stripValues/(d*d)))
	sums := make([]kernel.Mat[float64], strips)
	parallel.For(strips, func(k int) {
		sums[k] = kernel.NewMat[float64](d, d)
		rows := kernel.Borrow[float64](block, d)
		defer rows.Release()
		clear(rows.All())
		first, end := k*s.Rows/strips, (k+1)*s.Rows/strips
		for lo := first; lo < end; lo += block {
			count := min(block, end-lo)
			for i := range count {
				root := math.Sqrt(s.Weights[lo+i])
				row := rows.Row(i)[:len(mean)]
				for c, v := range s.Row(lo + i) {
					row[c] = root * (v - mean[c])
				}
			}
			addLowerGram(sums[k], rows.Slice(0, count))
		}
	})
	for _, sum := range sums[1:] {
		floats.Add(sums[0].Data, sum.Data)
	}
	return mirrored(sums[0])
}

// Gram returns mᵀ·m.
func Gram(m sample.Matrix) sample.Matrix {
	sum := kernel.NewMat[float64](m.Cols, m.Cols)
	addLowerGram(sum, Pack(m))
	return mirrored(sum)
}

func addLowerGram(sum, m kernel.Mat[float64]) {
	const band = 48
	bands := (m.Cols + band - 1) / band
	parallel.For(bands, func(k int) {
		lo := (bands - 1 - k) * band // the longest first
		hi := min(lo+band, m.Cols)
		kernel.TransposedMulAdd(sum.Slice(lo, hi), m.Columns(lo, hi), m.Columns(0, hi))
	})
}

func mirrored(lower kernel.Mat[float64]) sample.Matrix {
	out := sample.NewMatrix(lower.Rows, lower.Rows)
	for i := range out.Rows {
		for j, v := range lower.Row(i)[:i+1] {
			out.Data[i*out.Cols+j], out.Data[j*out.Cols+i] = v, v
		}
	}
	return out
}

// Factor returns the upper triangular R with RᵀR = a, and R⁻ᵀ·b, where b may be empty.
// A pivot under floor times its diagonal entry is raised to that, so a singular matrix gets an invertible factor.
func Factor(a, b sample.Matrix, floor float64) (r, solved sample.Matrix) {
	const block = 24
	const tiny = 1e-300 // keeps a pivot positive where the diagonal or the floor is zero
	n := a.Rows
	rows := kernel.NewMat[float64](n, n+b.Cols) // a and b side by side
	negated := kernel.NewMat[float64](n, block)
	r, solved = sample.NewMatrix(n, n), sample.NewMatrix(n, b.Cols)
	for lo := 0; lo < n; lo += block {
		hi := min(lo+block, n)
		for i := lo; i < hi; i++ {
			width := copy(rows.Row(i), a.Row(i))
			copy(rows.Row(i)[width:], b.Row(i))
		}
		for k := range lo {
			floats.ScaleTo(negated.Row(k)[:hi-lo], -1, rows.Row(k)[lo:hi])
		}
		rest := rows.Columns(lo, rows.Cols)
		kernel.TransposedMulAdd(rest.Slice(lo, hi), negated, rest.Slice(0, lo))
		for i := lo; i < hi; i++ {
			row := rows.Row(i)[i:rows.Cols]
			for k := lo; k < i; k++ {
				floats.AddScaled(row, -rows.Row(k)[i], rows.Row(k)[i:rows.Cols])
			}
			least := floor*math.Abs(a.Row(i)[i]) + tiny
			if !(row[0] > least) {
				row[0] = least
				clear(row[1 : n-i]) // what is left of the row is rounding
			}
			floats.Scale(1/math.Sqrt(row[0]), row)
			width := copy(r.Row(i)[i:], row)
			copy(solved.Row(i), row[width:])
		}
	}
	return r, solved
}

// Polar returns the orthogonal matrix nearest to an invertible one, by the scaled Newton–Schulz iteration (Chen and Chow 2014).
func Polar(m sample.Matrix) (sample.Matrix, error) {
	const (
		mostSteps   = 150
		guess       = 0.02 // at the least singular value
		spentGuess  = 0.97 // a guess that has grown to this while the defect is still large was too high
		smallDefect = 0.9  // the defect is the Frobenius norm of xᵀx − I
		converged   = 1e-14
		oneStepAway = 1e-7 // a step about squares the defect
	)
	x := m.Clone()
	least := 1.0
	lastDefect := math.Inf(1)
	floats.Scale(1/floats.Norm(x.Data, 2), x.Data)
	for step := range mostSteps {
		gram := Gram(x)
		if step == 0 { // the norm of the square is a closer bound on the greatest singular value
			size := floats.Norm(gram.Data, 2)
			floats.Scale(1/size, gram.Data)
			floats.Scale(1/math.Sqrt(size), x.Data)
		}
		defect := 0.0
		for i := range gram.Rows {
			gram.Row(i)[i]--
			defect += floats.Dot(gram.Row(i), gram.Row(i))
			gram.Row(i)[i]++
		}
		// least is a bound on the singular values once the defect is small, and until then a guess that is renewed while it proves too high.
		defect = math.Sqrt(defect)
		if defect < smallDefect {
			least = math.Sqrt(1 - defect)
		} else if least > spentGuess {
			least = guess
		}
		if defect < converged || lastDefect < oneStepAway {
			return x, nil
		}
		scale := math.Sqrt(3 / (1 + least + least*least))
		floats.Scale(-scale*scale*scale/2, gram.Data)
		for i := range gram.Rows {
			gram.Row(i)[i] += 1.5 * scale
		}
		x = Mul(x, gram)
		least = scale * least * (3 - scale*scale*least*least) / 2
		lastDefect = defect
	}
	return x, errFactorisation
}

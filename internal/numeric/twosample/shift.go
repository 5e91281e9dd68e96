package twosample

import (
	"math"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// The leads of the tests for a move. A move of all the rows gets most of the false-alarm rate.
const (
	shiftLead      = 3.8
	whitenedLead   = 1.8
	axisTailLead   = 1.9
	columnTailLead = 1.6
)

// testShift returns tests for a move of all the rows, and for a move of a few, given the columns' normal scores.
func testShift(l labellings, scores kernel.Mat[float32]) []*battery {
	const mostWhitened, axisCount = 256, 2
	shifts := kernel.NewMat[float32](scores.Rows, l.Cols)
	kernel.Mul(shifts, scores, l.Mat, nil)
	batteries := []*battery{testLength(shifts, shiftLead), testTails(l, scores, columnTailLead)}
	if scores.Rows == 1 {
		return batteries
	}

	// Rows that have moved together stretch the pooled sample, so they lie at an end of one of its leading axes.
	points := pointsOf(scores, scores.Cols)
	axes, err := linalg.PrincipalAxes(points, axisCount)
	if err == nil && axes.Rows > 0 {
		along := kernel.NewMat[float32](axes.Rows, scores.Cols)
		kernel.Mul(along, kernel.Pack[float32](axes.Rows, axes.Cols, axes.Data), scores, nil)
		batteries = append(batteries, testTails(l, along, axisTailLead))
	}
	if scores.Rows <= mostWhitened {
		batteries = append(batteries, testLength(whiten(shifts, points), whitenedLead))
	}
	return batteries
}

// pointsOf turns the first entries of each column's scores into points.
func pointsOf(scores kernel.Mat[float32], rows int) sample.Matrix {
	points := sample.NewMatrix(rows, scores.Rows)
	scores.Columns(0, rows).Transposed().Unpack(points.Data)
	return points
}

// testLength takes a column of coordinates for each labelling.
func testLength(shifts kernel.Mat[float32], lead float64) *battery {
	lengths := kernel.NewRow[float32](shifts.Cols)
	for k := range shifts.Rows {
		kernel.MultiplyAdd(lengths, shifts.Row(k), shifts.Row(k), lengths)
	}
	takeRoots(lengths)
	b := single(lengths[:shifts.Cols])
	b.lead = lead
	return b
}

// whiten measures shifts against the points' covariance, as Hotelling does. It finds a move across correlated columns.
func whiten(shifts kernel.Mat[float32], points sample.Matrix) kernel.Mat[float32] {
	const ridge = 0.02
	covariance := linalg.Gram(points)
	for k := range covariance.Rows {
		covariance.Row(k)[k] += ridge * float64(points.Rows)
	}
	precise := sample.NewMatrix(shifts.Rows, shifts.Cols)
	shifts.Unpack(precise.Data)
	_, solved := linalg.Factor(covariance, precise, 0)
	return kernel.Pack[float32](solved.Rows, solved.Cols, solved.Data)
}

// testTails compares how far the rows reach beyond one deviation, at each end of some centred coordinates.
func testTails(l labellings, coordinates kernel.Mat[float32], lead float64) *battery {
	const tile = 8 * kernel.TileRows
	b := newBattery(2*coordinates.Rows, l.Cols)
	b.lead = lead
	for first := 0; first < coordinates.Rows; first += tile {
		count := min(tile, coordinates.Rows-first)
		reaches, differences := kernel.NewMat[float32](2*count, l.Rows), kernel.NewMat[float32](2*count, l.Cols)
		for k := range count {
			values := coordinates.Row(first + k)
			upper, lower := reaches.Row(2*k), reaches.Row(2*k+1)
			deviation := float32(math.Sqrt(float64(kernel.Dot(values, values)) / float64(l.Rows)))
			for i, v := range values {
				upper[i], lower[i] = positive(v-deviation), positive(-v-deviation)
			}
		}
		kernel.Mul(differences, reaches, l.Mat, nil)
		b.add(2*first, 2*count, func(member int) []float32 { return magnitudes(differences.Row(member - 2*first)) })
	}
	return b
}

// positive returns v or zero, whichever is greater, with no branch to mispredict.
func positive(v float32) float32 {
	bits := math.Float32bits(v)
	return math.Float32frombits(bits &^ uint32(int32(bits)>>31))
}

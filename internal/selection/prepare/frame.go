package prepare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Frame leads from users' coordinates to working ones, in which each sample is centred and its columns have a mean variance of 1.
// Optimal maps commute with that change. They do not commute with Scales or Basis, which are therefore the user's choice,
// but for the slight change that lifting makes, and the reduction of wide data.
type Frame struct {
	// Scales divides the columns of both samples, or is nil.
	Scales []float64
	// Lifted reports that Scales only lift columns of tiny scale, and that the cost is still meant to be the user's own.
	Lifted bool
	// Basis has the principal axes that are kept as its rows, or is empty.
	Basis sample.Matrix
	// Reduced reports that held-out rows chose Basis. It only limits the maps, and the cost is still that of all the columns.
	Reduced        bool
	Source, Target Side
}

// Side is one sample's part of a [Frame].
type Side struct {
	Centre []float64
	// Unit is the deviation on the basis, and Rest that off it.
	Unit, Rest float64
	// Low and High bound each column of the sample.
	Low, High []float64
}

// newFrame measures two samples, each of which must have two distinct rows.
func newFrame(ctx context.Context, pair sample.Pair, s Settings) (*Frame, error) {
	f := new(Frame)
	sets := pair.Sides()
	var variances [2][]float64
	sides := [2]*Side{&f.Source, &f.Target}
	parallel.For(2, func(k int) {
		*sides[k] = locate(sets[k])
		variances[k] = sets[k].Variances(sides[k].Centre)
	})
	dim := pair.Source.Cols
	spreads := make([]float64, dim)
	for k := range spreads {
		vx, vy := variances[0][k], variances[1][k]
		spreads[k] = math.Sqrt(math.Sqrt(cmp.Or(vx, vy)) * math.Sqrt(cmp.Or(vy, vx)))
	}
	for k := 0; s.Standardize && k < dim; k++ {
		f.Scales = append(f.Scales, cmp.Or(spreads[k], 1))
	}
	if s.Like != nil {
		f.Scales, f.Lifted, f.Reduced = s.Like.Scales, s.Like.Lifted, s.Like.Reduced
	}
	f.setUnits(variances)
	if min(f.Source.Unit, f.Target.Unit) < 1/sample.MaxMagnitude {
		return nil, fmt.Errorf("the points differ by less than %v; rescale them", 1/sample.MaxMagnitude)
	}

	if s.Like != nil {
		if s.Like.Basis.Rows > 0 {
			f.setBasis(s.Like.Basis, f.deviations(pair))
		}
		return f, nil
	}

	components := s.Components
	automatic := s.Adapt && !s.KeepCost && s.Components == 0
	if automatic && dim >= wideFrom {
		var err error
		if components, err = f.chooseComponents(ctx, pair, s); err != nil {
			return nil, err
		}
		f.Reduced = components > 0
	}
	if components > 0 && components < dim {
		return f, f.project(pair, components)
	}
	if automatic && !s.Standardize {
		f.Scales = liftScales(spreads)
		f.Lifted = f.Scales != nil
		f.setUnits(variances)
	}
	return f, nil
}

// setUnits is given the variances of each side's columns, in the user's units.
func (f *Frame) setUnits(variances [2][]float64) {
	for k, side := range []*Side{&f.Source, &f.Target} {
		scaled := slices.Clone(variances[k])
		for column, scale := range f.Scales {
			scaled[column] = scaled[column] / scale / scale
		}
		side.Unit = math.Sqrt(floats.Sum(scaled) / float64(len(scaled)))
	}
}

// project gives the frame a basis of the samples' joint principal axes.
func (f *Frame) project(pair sample.Pair, components int) error {
	deviations := f.deviations(pair)
	basis, err := linalg.PrincipalAxes(sample.Concat(deviations[0], deviations[1]), components)
	if err != nil {
		return err
	}
	if f.Reduced { // a response in some of the rows lies along the shift, and with it the identity in the frame moves nothing
		basis = linalg.Orthonormalise(sample.Concat(basis, potential.Vector(f.Offset(&f.Target, &f.Source))))
	}
	f.setBasis(basis, deviations)
	return nil
}

// deviations returns, for each side, rows whose cross product is its covariance in the frame so far.
func (f *Frame) deviations(pair sample.Pair) (deviations [2]sample.Matrix) {
	for k, s := range f.EnterPair(pair).Sides() {
		deviations[k] = linalg.Deviations(s, make([]float64, s.Cols))
	}
	return deviations
}

func (f *Frame) setBasis(basis sample.Matrix, deviations [2]sample.Matrix) {
	const negligible = 0.01
	f.Basis = basis
	for k, side := range []*Side{&f.Source, &f.Target} {
		inside := linalg.Mul(deviations[k], linalg.Transpose(basis)).Data
		kept := floats.Dot(inside, inside)
		side.Rest = side.Unit * restDeviation(float64(basis.Cols), kept)
		side.Unit *= math.Sqrt(max(kept, leastVariance) / float64(basis.Rows))
	}
	if f.Reduced && math.Abs(f.Target.Rest/f.Source.Rest-1) < negligible {
		f.Target.Rest = f.Source.Rest
	}
}

// ScalesRest reports that we chose the basis, and that every map scales what is off it. None is then a plain shift.
func (f *Frame) ScalesRest() bool { return f.Reduced && f.Target.Rest != f.Source.Rest }

// leastVariance stands in for none, in working units.
const leastVariance = 1e-12

// restDeviation returns the deviation off a basis, given the total variance and that on the basis.
func restDeviation(total, kept float64) float64 { return math.Sqrt(max(total-kept, leastVariance)) }

func locate(s sample.Set) Side {
	side := Side{Centre: s.Mean(), Low: slices.Clone(s.Row(0)), High: slices.Clone(s.Row(0))}
	for i := range s.Rows {
		for k, v := range s.Row(i) {
			if v < side.Low[k] {
				side.Low[k] = v
			} else if v > side.High[k] {
				side.High[k] = v
			}
		}
	}
	for k, v := range side.Centre {
		side.Centre[k] = min(max(v, side.Low[k]), side.High[k]) // so that a constant column becomes exactly zero
	}
	return side
}

// Dim returns the number of working coordinates.
func (f *Frame) Dim() int { return cmp.Or(f.Basis.Rows, len(f.Source.Centre)) }

// valuesPerTask is the share of a matrix that one core takes at a time.
const valuesPerTask = 1 << 14

// scaled returns the points less the side's centre, over the scales, times factor.
func (f *Frame) scaled(side *Side, points sample.Matrix, factor float64) sample.Matrix {
	out := sample.NewMatrix(points.Rows, points.Cols)
	factors := slices.Repeat([]float64{factor}, points.Cols)
	if f.Scales != nil {
		floats.Div(factors, f.Scales)
	}
	parallel.Ranges(points.Rows, 1+valuesPerTask/points.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := out.Row(i)
			for k, v := range points.Row(i) {
				row[k] = (v - side.Centre[k]) * factors[k]
			}
		}
	})
	return out
}

// Enter returns points of one side in working coordinates.
func (f *Frame) Enter(side *Side, points sample.Matrix) sample.Matrix {
	out := f.scaled(side, points, 1/side.Unit)
	if f.Basis.Rows > 0 {
		out = linalg.Mul(out, linalg.Transpose(f.Basis))
	}
	return out
}

// Units returns the length of one working unit of a side along each of the user's columns, before any basis.
func (f *Frame) Units(side *Side) []float64 {
	units := slices.Repeat([]float64{side.Unit}, len(side.Centre))
	if f.Scales != nil {
		floats.Mul(units, f.Scales)
	}
	return units
}

// Leave returns the images of points, given in working coordinates, in the user's. It may reuse images.
// The part of a point off the basis is carried over, scaled to the other side's deviation there.
func (f *Frame) Leave(from, to *Side, points, images sample.Matrix) sample.Matrix {
	factors := f.Units(to)
	if f.Basis.Rows > 0 {
		ratio := to.Rest / from.Rest / to.Unit
		floats.AddScaled(images.Data, -ratio*from.Unit, f.Enter(from, points).Data)
		images = linalg.Mul(images, f.Basis)
		floats.Add(images.Data, f.scaled(from, points, ratio).Data)
	}
	parallel.Ranges(images.Rows, 1+valuesPerTask/images.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := images.Row(i)
			for k, v := range row {
				row[k] = v*factors[k] + to.Centre[k]
			}
		}
	})
	return images
}

// CentreOffBasis returns the point that has the side's centre on the basis, and the given mean off it.
func (f *Frame) CentreOffBasis(side *Side, mean []float64) []float64 {
	return f.Leave(side, side, potential.Vector(mean), sample.NewMatrix(1, f.Dim())).Data
}

// Into returns the map from one side's working coordinates to those of another side with the same scales and basis.
func (f *Frame) Into(side, other *Side) potential.Affine {
	return potential.Affine{Scale: side.Unit / other.Unit, Shift: f.Enter(other, potential.Vector(side.Centre)).Data}
}

// Raw returns the side whose working coordinates are the user's own, after Scales and Basis.
func (f *Frame) Raw() *Side { return &Side{Centre: make([]float64, len(f.Source.Centre)), Unit: 1} }

// Standardized reports whether the user asked for Scales.
func (f *Frame) Standardized() bool { return f.Scales != nil && !f.Lifted }

// AsAsked returns the frame of the user's own cost.
func (f *Frame) AsAsked() *Frame {
	switch {
	case f.Lifted:
		return &Frame{Source: f.Source, Target: f.Target}
	case f.Reduced:
		return &Frame{Scales: f.Scales, Source: f.Source, Target: f.Target}
	}
	return f
}

// SameCost reports whether two frames are meant to measure distance alike.
func (f *Frame) SameCost(other *Frame) bool {
	a, b := f.AsAsked(), other.AsAsked()
	return slices.Equal(a.Scales, b.Scales) && slices.Equal(a.Basis.Data, b.Basis.Data)
}

// Extent bounds the length, in working coordinates, of a side's points.
func (f *Frame) Extent(side *Side) float64 {
	corners := f.scaled(side, sample.Matrix{Rows: 2, Cols: len(side.Low), Data: slices.Concat(side.Low, side.High)}, 1/side.Unit)
	return floats.Norm(corners.Data, 2)
}

// Outside lists the points that lie beyond the sample's range, in some column, by over half of that range.
// A point with a NaN, or past [sample.MaxMagnitude], is always among them.
func (s *Side) Outside(points sample.Matrix) (rows []int) {
	low, high := slices.Clone(s.Low), slices.Clone(s.High)
	for k := range low {
		const rounding = 1e-6 // a constant column may have been rounded
		margin := cmp.Or((high[k]-low[k])/2, rounding*math.Abs(high[k]))
		low[k] = max(low[k]-margin, -sample.MaxMagnitude)
		high[k] = min(high[k]+margin, sample.MaxMagnitude)
	}
	high = high[:len(low)] // so that the loop needs no bounds checks
	for i := range points.Rows {
		for k, v := range points.Data[i*len(low):][:len(low)] {
			if !(v >= low[k] && v <= high[k]) {
				rows = append(rows, i)
				break
			}
		}
	}
	return rows
}

// EnterPair returns two samples in working coordinates.
func (f *Frame) EnterPair(p sample.Pair) sample.Pair {
	return sample.Pair{
		Source: p.Source.At(f.Enter(&f.Source, p.Source.Matrix)),
		Target: p.Target.At(f.Enter(&f.Target, p.Target.Matrix)),
	}
}

// Offset returns one side's centre less another's, in the user's units after Scales and Basis.
func (f *Frame) Offset(side, from *Side) []float64 {
	return f.Enter(&Side{Centre: from.Centre, Unit: 1}, potential.Vector(side.Centre)).Data
}

// Adopt returns a potential of the user's own coordinates in working ones.
func (f *Frame) Adopt(raw potential.Potential) potential.Potential {
	return potential.Reframe(raw, f.Into(&f.Source, f.Raw()), f.Into(&f.Target, f.Raw()))
}

package prepare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/linalg"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Frame leads from users' coordinates to working ones, in which each sample is centred and its columns have a mean variance of 1.
// Optimal maps commute with that change. They do not commute with Scales or Basis, which are therefore the user's choice.
type Frame struct {
	// Scales divides the columns of both samples, or is nil.
	Scales []float64
	// Basis has the principal axes that are kept as its rows, or is empty.
	Basis          sample.Matrix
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

// NewFrame measures two samples, each of which must have two distinct rows. components is zero to keep every column.
func NewFrame(source, target sample.Set, standardize bool, components int) (*Frame, error) {
	f := &Frame{Source: locate(source), Target: locate(target)}
	if standardize {
		f.Scales = source.Variances(f.Source.Centre)
		for k, vy := range target.Variances(f.Target.Centre) {
			vx := f.Scales[k]
			f.Scales[k] = math.Sqrt(math.Sqrt(cmp.Or(vx, vy, 1)) * math.Sqrt(cmp.Or(vy, vx, 1)))
		}
	}
	deviations := func(side *Side, s sample.Set) sample.Matrix {
		s.Matrix = f.scaled(side, s.Matrix)
		m := linalg.Deviations(s, make([]float64, s.Cols))
		side.Unit = floats.Norm(m.Data, 2) / math.Sqrt(float64(m.Cols))
		floats.Scale(1/side.Unit, m.Data)
		return m
	}
	x, y := deviations(&f.Source, source), deviations(&f.Target, target)
	if components == 0 || components >= source.Cols {
		return f, nil
	}
	var err error
	f.Basis, err = linalg.PrincipalAxes(sample.Matrix{Rows: x.Rows + y.Rows, Cols: x.Cols, Data: slices.Concat(x.Data, y.Data)}, components)
	if err != nil {
		return nil, err
	}
	for side, m := range map[*Side]sample.Matrix{&f.Source: x, &f.Target: y} {
		const least = 1e-12
		inside := linalg.Mul(m, linalg.Transpose(f.Basis)).Data
		kept := floats.Dot(inside, inside)
		side.Rest = side.Unit * math.Sqrt(max(float64(m.Cols)-kept, least))
		side.Unit *= math.Sqrt(max(kept, least) / float64(f.Basis.Rows))
	}
	return f, nil
}

func locate(s sample.Set) Side {
	side := Side{Centre: s.Mean(), Low: slices.Clone(s.Row(0)), High: slices.Clone(s.Row(0))}
	for i := range s.Rows {
		for k, v := range s.Row(i) {
			side.Low[k], side.High[k] = min(side.Low[k], v), max(side.High[k], v)
		}
	}
	for k, v := range side.Centre {
		side.Centre[k] = min(max(v, side.Low[k]), side.High[k]) // so that a constant column becomes exactly zero
	}
	return side
}

// Dim returns the number of working coordinates.
func (f *Frame) Dim() int { return cmp.Or(f.Basis.Rows, len(f.Source.Centre)) }

func (f *Frame) scaled(side *Side, points sample.Matrix) sample.Matrix {
	out := sample.NewMatrix(points.Rows, points.Cols)
	for i := range points.Rows {
		floats.SubTo(out.Row(i), points.Row(i), side.Centre)
		if f.Scales != nil {
			floats.Div(out.Row(i), f.Scales)
		}
	}
	return out
}

// Enter returns points of one side in working coordinates.
func (f *Frame) Enter(side *Side, points sample.Matrix) sample.Matrix {
	out := f.scaled(side, points)
	if f.Basis.Rows > 0 {
		out = linalg.Mul(out, linalg.Transpose(f.Basis))
	}
	floats.Scale(1/side.Unit, out.Data)
	return out
}

// Leave returns the images of points, given in working coordinates, in the user's. It may reuse images.
// The part of a point off the basis is carried over, scaled to the other side's deviation there.
func (f *Frame) Leave(from, to *Side, points, images sample.Matrix) sample.Matrix {
	floats.Scale(to.Unit, images.Data)
	if f.Basis.Rows > 0 {
		ratio := to.Rest / from.Rest
		floats.AddScaled(images.Data, -ratio*from.Unit, f.Enter(from, points).Data)
		images = linalg.Mul(images, f.Basis)
		floats.AddScaled(images.Data, ratio, f.scaled(from, points).Data)
	}
	for i := range images.Rows {
		if f.Scales != nil {
			floats.Mul(images.Row(i), f.Scales)
		}
		floats.Add(images.Row(i), to.Centre)
	}
	return images
}

// Into returns the map from one side's working coordinates to those of another side with the same scales and basis.
func (f *Frame) Into(side, other *Side) potential.Affine {
	return potential.Affine{Scale: side.Unit / other.Unit, Shift: f.Enter(other, potential.Vector(side.Centre)).Data}
}

// Raw returns the side whose working coordinates are the user's own, after Scales and Basis.
func (f *Frame) Raw() *Side { return &Side{Centre: make([]float64, len(f.Source.Centre)), Unit: 1} }

// SameCost reports whether two frames measure distance alike.
func (f *Frame) SameCost(other *Frame) bool {
	return slices.Equal(f.Scales, other.Scales) && slices.Equal(f.Basis.Data, other.Basis.Data)
}

// Outside reports whether a point lies beyond the sample's range, in some column, by over half of that range.
func (s *Side) Outside(point []float64) bool {
	for k, v := range point {
		margin := (s.High[k]-s.Low[k])/2 + 1e-6*math.Abs(s.High[k])
		if v < s.Low[k]-margin || v > s.High[k]+margin {
			return true
		}
	}
	return false
}

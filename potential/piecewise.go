package potential

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/sample"
)

// Piecewise sends each separated cluster of the source onto its own cluster of the target, by an affine map.
//
// It is convex only within each piece. The true potential joins the pieces in the gaps, where there are no data, so
// [Solver] looks for a target's preimage within the piece that the target belongs to.
type Piecewise struct {
	Source, Target Gate
	// In piece k the potential is Maps[k] plus Levels[k].
	Maps   []*Quadratic
	Levels []float64
}

// Dim implements [Potential].
func (p *Piecewise) Dim() int { return p.Source.Centres.Cols }

// Eval implements [Potential].
func (p *Piecewise) Eval(x sample.Matrix, value []float64, gradient sample.Matrix) {
	for k, rows := range cluster.Members(p.Source.Assign(x), len(p.Maps)) {
		if rows == nil {
			continue
		}
		values, images := make([]float64, len(rows)), sample.NewMatrix(len(rows), x.Cols)
		p.Maps[k].Eval(x.Take(rows), values, images)
		gradient.Put(rows, images)
		for at, i := range rows {
			value[i] = values[at] + p.Levels[k]
		}
	}
}

// piecewiseIn returns a piecewise term of f, or nil. All such terms of one potential must have the same gates.
func piecewiseIn(f Potential) *Piecewise {
	for _, t := range flatten(Term{1, f}) {
		if p, is := t.Potential.(*Piecewise); is {
			return p
		}
	}
	return nil
}

// within splits f, in one piece, into a convex function and a constant.
func within(f Potential, piece int) (convex Potential, level float64) {
	terms := flatten(Term{1, f})
	for k, t := range terms {
		if p, is := t.Potential.(*Piecewise); is {
			terms[k].Potential = p.Maps[piece]
			level += t.Weight * p.Levels[piece]
		}
	}
	return Sum(terms...), level
}

// solveByPiece is [Solver.Solve] for a potential with the piecewise term p.
func (s Solver) solveByPiece(ctx context.Context, f Potential, p *Piecewise, y, start sample.Matrix) (Conjugates, error) {
	solve := func(pieces []int32) (Conjugates, error) {
		out := Conjugates{Value: make([]float64, y.Rows), Gap: make([]float64, y.Rows), Point: sample.NewMatrix(y.Rows, y.Cols)}
		for k, rows := range cluster.Members(pieces, len(p.Maps)) {
			if rows == nil {
				continue
			}
			var from sample.Matrix
			if start.Rows > 0 {
				from = start.Take(rows)
			}
			convex, level := within(f, k)
			part, err := s.Solve(ctx, convex, y.Take(rows), from)
			if err != nil {
				return out, err
			}
			floats.AddConst(-level, part.Value)
			out.Evaluations += part.Evaluations
			for at, i := range rows {
				out.copyRow(i, part, at)
			}
		}
		return out, nil
	}
	own := p.Target.Assign(y)
	out, err := solve(own)
	if err != nil {
		return out, err
	}

	// A target near a gate may be the image of a point in the neighbouring piece.
	landed := p.Source.Assign(out.Point)
	for i := range landed {
		if landed[i] == own[i] {
			landed[i] = -1 // no piece, so the row is not solved again
		}
	}
	again, err := solve(landed)
	if err != nil {
		return out, err
	}
	out.Evaluations += again.Evaluations
	for i, piece := range p.Source.Assign(again.Point) {
		if piece == landed[i] {
			out.copyRow(i, again, i)
		}
	}
	return out, nil
}

func (c Conjugates) copyRow(i int, from Conjugates, at int) {
	c.Value[i], c.Gap[i] = from.Value[at], from.Gap[at]
	copy(c.Point.Row(i), from.Point.Row(at))
}

// Record implements [Recordable].
func (p *Piecewise) Record() (Record, error) {
	r := Record{Kind: "piecewise", Arrays: map[string]sample.Matrix{"levels": Vector(p.Levels)}}
	p.Source.Record(&r, "source")
	p.Target.Record(&r, "target")
	for _, q := range p.Maps {
		part, _ := q.Record() // a quadratic always has one
		r.Parts = append(r.Parts, part)
	}
	return r, nil
}

// RestorePiecewise undoes [Piecewise.Record].
func RestorePiecewise(record Record, dim int) (*Piecewise, error) {
	r := Reader{Record: record}
	p := &Piecewise{
		Source: r.Gate("source", dim),
		Target: r.Gate("target", dim),
		Levels: r.Array("levels", 1, len(r.Parts)).Data,
	}
	for _, part := range r.Parts {
		q, err := RestoreQuadratic(part, dim)
		if err != nil {
			return nil, err
		}
		p.Maps = append(p.Maps, q)
	}
	return p, r.Err
}

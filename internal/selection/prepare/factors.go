package prepare

import (
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Factors give a number to every point in working coordinates: that of its nearest cell, among the cells of its part.
type Factors struct {
	Parts potential.Gate
	// Cells has the centres of each part's cells, and Values their numbers.
	Cells  []sample.Matrix
	Values [][]float64
}

// At returns each point's factor.
func (f *Factors) At(points sample.Matrix) []float64 {
	factors := make([]float64, points.Rows)
	for part, rows := range cluster.Members(f.Parts.Assign(points), len(f.Cells)) {
		for at, cell := range cluster.Nearest(points.Take(rows), f.Cells[part]) {
			factors[rows[at]] = f.Values[part][cell]
		}
	}
	return factors
}

// FactorsKind is the kind of their record.
const FactorsKind = "growth"

// Record returns the factors as plain data.
func (f *Factors) Record() potential.Record {
	r := potential.Record{Kind: FactorsKind, Arrays: map[string]sample.Matrix{}}
	f.Parts.Record(&r, "gate")
	for part, cells := range f.Cells {
		arrays := map[string]sample.Matrix{"centres": cells, "values": potential.Vector(f.Values[part])}
		r.Parts = append(r.Parts, potential.Record{Kind: "cells", Arrays: arrays})
	}
	return r
}

// RestoreFactors undoes [Factors.Record].
func RestoreFactors(record potential.Record, dim int) (*Factors, error) {
	r := potential.Reader{Record: record}
	f := &Factors{Parts: r.Gate("gate", dim)}
	for _, part := range record.Parts {
		r.Record = part
		cells := r.Array("centres", potential.AnyLength, dim)
		f.Cells, f.Values = append(f.Cells, cells), append(f.Values, r.Array("values", 1, cells.Rows).Data)
	}
	return f, r.Err
}

package potential

import (
	"math"

	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/sample"
)

// Gate divides space into pieces, each of which is the points nearest to some of its centres.
type Gate struct {
	Centres sample.Matrix
	// Pieces has the number of each centre's piece.
	Pieces []int32
}

// Assign returns the number of each point's piece.
func (g Gate) Assign(points sample.Matrix) []int32 {
	pieces := cluster.Nearest(points, g.Centres)
	for i, centre := range pieces {
		pieces[i] = g.Pieces[centre]
	}
	return pieces
}

// Record adds the gate to a record that has a part for each piece.
func (g Gate) Record(r *Record, name string) {
	pieces := make([]float64, len(g.Pieces))
	for c, k := range g.Pieces {
		pieces[c] = float64(k)
	}
	r.Arrays[name+"_centres"], r.Arrays[name+"_pieces"] = g.Centres, Vector(pieces)
}

// Gate undoes [Gate.Record].
func (r *Reader) Gate(name string, dim int) Gate {
	g := Gate{Centres: r.Array(name+"_centres", AnyLength, dim)}
	for _, k := range r.Array(name+"_pieces", 1, g.Centres.Rows).Data {
		r.Require(k >= 0 && k < float64(len(r.Parts)) && k == math.Trunc(k), name+"_pieces")
		g.Pieces = append(g.Pieces, int32(k))
	}
	return g
}

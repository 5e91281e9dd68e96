package clusters_test

import (
	"testing"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/clusters"
	"brenier.example/brenier/family/gaussian"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// twoClusters returns points about −10 and 10 in the first column, by turns, after each cluster's scaling and shift.
func twoClusters(seed int, scales, shifts [2]float64) sample.Matrix {
	m := Normal(Rand(seed), 4000, 2)
	for i := range m.Rows {
		row, k := m.Row(i), i%2
		row[0], row[1] = float64(20*k-10)+scales[k]*row[0], shifts[k]+scales[k]*row[1]
	}
	return m
}

func problemOf(source, target sample.Matrix, targetPieces []int32) *family.Data {
	centres := sample.Matrix{Rows: 2, Cols: 2, Data: []float64{-10, 0, 10, 0}}
	pair := sample.Pair{Source: sample.Uniform(source), Target: sample.Uniform(target)}
	return &family.Data{
		Pair:     pair,
		Gaussian: Must(gaussian.Fit(pair.Source, pair.Target)),
		Gates:    []potential.Gate{{Centres: centres, Pieces: []int32{0, 1}}, {Centres: centres, Pieces: targetPieces}},
	}
}

var unchanged = [2]float64{1, 1}

func TestEachClusterGetsItsOwnMap(t *testing.T) {
	shifts := [2]float64{1, -2}
	for covariance, scales := range map[string][2]float64{"common": {1.4, 1.4}, "shrunk": {0.6, 1.4}, "full": {1.4, 0.6}} {
		data := problemOf(twoClusters(1, unchanged, [2]float64{}), twoClusters(2, scales, shifts), []int32{0, 1})
		result := Must(clusters.Family{}.Fit(t.Context(), data, family.Params{"covariance": covariance}, nil))
		_, images := Eval(result.Potential, twoClusters(3, unchanged, [2]float64{}).Slice(0, 20))
		Close(t, covariance, images.Data, twoClusters(3, scales, shifts).Slice(0, 20).Data, 0.15)
	}
}

func TestClustersThatAreWronglyPairedAreRefused(t *testing.T) {
	data := problemOf(twoClusters(1, unchanged, [2]float64{}), twoClusters(2, unchanged, [2]float64{}), []int32{1, 0})
	if _, err := (clusters.Family{}).Fit(t.Context(), data, family.Params{"covariance": "full"}, nil); err == nil {
		t.Error("a map that swaps the clusters was fitted")
	}
}

package cluster_test

import (
	"math"
	"testing"

	"brenier.example/brenier/internal/numeric/cluster"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
)

func TestSeparatedClustersAreFoundWhole(t *testing.T) {
	for seed, d := range []int{1, 2, 8, 60} {
		rng := Rand(seed)
		points := Normal(rng, 1200, d)
		kind := func(i int) int { return min(i%8, 2) }
		for i := range points.Rows {
			points.Row(i)[0] += 12 * float64(kind(i))
		}
		found := cluster.Find(points, rng)
		if found.Centres.Rows != 3 {
			t.Fatalf("d=%d: found %d clusters", d, found.Centres.Rows)
		}
		labels := potential.Gate{Centres: found.Cells, Pieces: found.ClusterOf}.Assign(points)
		for i, label := range labels {
			if label != labels[kind(i)] {
				t.Fatalf("d=%d: row %d is in the wrong cluster", d, i)
			}
		}
	}
}

func TestOneLumpIsOneCluster(t *testing.T) {
	shapes := map[string]func(float64) float64{"normal": func(v float64) float64 { return v }, "flat": math.Erf, "skewed": math.Exp}
	for name, shape := range shapes {
		for seed, d := range []int{1, 2, 8, 60} {
			rng := Rand(seed)
			points := Normal(rng, 1500, d)
			for i, v := range points.Data {
				points.Data[i] = shape(v)
			}
			if found := cluster.Find(points, rng); found.Centres.Rows != 1 {
				t.Errorf("%s, d=%d: found %d clusters", name, d, found.Centres.Rows)
			}
		}
	}
}

func TestAFewFarRowsAreACluster(t *testing.T) {
	points := Normal(Rand(1), 1000, 2)
	for i := range 5 {
		points.Row(i)[0] += 60
	}
	if found := cluster.Find(points, Rand(2)); found.Centres.Rows != 2 {
		t.Errorf("found %d clusters", found.Centres.Rows)
	}
}

// Package cluster finds the parts of a sample that nearly empty space separates.
//
// It cuts the sample into more cells than it can have clusters, and then joins the nearest two parts again and again, unless
// there is a deep valley in their density along the line between them. That is the scheme of ISO-SPLIT (Magland and Barnett 2015),
// with a plain count in place of its test of unimodality. Clusters that touch come out as one.
package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// Clustering is a division of space.
type Clustering struct {
	// Centres has the centroid of each cluster.
	Centres sample.Matrix

	// A point belongs to the nearest of Cells, and ClusterOf has the cluster of each of those.
	Cells     sample.Matrix
	ClusterOf []int32
}

// part is some cells that have been joined.
type part struct {
	cells, rows []int
	centre      []float64
}

// Find returns the separated clusters among points, which should be about centred.
func Find(points sample.Matrix, rng *rand.Rand) Clustering {
	const mostCells, rowsPerCell = 40, 20
	cells := kMeans(points, min(mostCells, points.Rows/rowsPerCell), rng)
	c := Clustering{Cells: centroids(points, cells), ClusterOf: make([]int32, len(cells))}
	var parts []*part
	for k, rows := range cells {
		parts = append(parts, &part{cells: []int{k}, rows: rows, centre: c.Cells.Row(k)})
	}

	apart := map[[2]*part]bool{}
	for {
		a, b := nearestUntried(parts, apart)
		if a == nil {
			break
		}
		if separated(points, a, b) {
			apart[[2]*part{a, b}] = true
			continue
		}
		joined := &part{cells: slices.Concat(a.cells, b.cells), rows: slices.Concat(a.rows, b.rows)}
		joined.centre = centroids(points, [][]int{joined.rows}).Data
		parts = slices.DeleteFunc(parts, func(p *part) bool { return p == a || p == b })
		parts = append(parts, joined)
	}

	c.Centres = sample.NewMatrix(len(parts), points.Cols)
	for k, p := range parts {
		copy(c.Centres.Row(k), p.centre)
		for _, cell := range p.cells {
			c.ClusterOf[cell] = int32(k)
		}
	}
	return c
}

// nearestUntried returns the nearest two parts that are not known to lie apart, or nil.
func nearestUntried(parts []*part, apart map[[2]*part]bool) (a, b *part) {
	least := math.Inf(1)
	for k, p := range parts {
		for _, q := range parts[:k] {
			square := floats.Dot(p.centre, p.centre) + floats.Dot(q.centre, q.centre) - 2*floats.Dot(p.centre, q.centre)
			if square < least && !apart[[2]*part{p, q}] {
				a, b = p, q
				least = square
			}
		}
	}
	return a, b
}

// separated reports whether the density of two parts has a deep valley on the line between their centres.
func separated(points sample.Matrix, a, b *part) bool {
	const (
		window    = 0.25 // the width in which points are counted, as a share of the line
		positions = 8
		deep      = 0.08 // the valley's greatest height, as a share of the lower peak's
		fewestTop = 15   // a lower peak cannot be told from noise by its count
		fewestFar = 3    // but this many rows are a cluster if they lie far from the other part:
		far       = 12   // by this many deviations of either
	)
	line := floats.SubTo(make([]float64, points.Cols), b.centre, a.centre)
	floats.Scale(1/floats.Dot(line, line), line)
	start := floats.Dot(line, a.centre)
	var places []float64
	for _, i := range slices.Concat(a.rows, b.rows) {
		places = append(places, floats.Dot(line, points.Row(i))-start)
	}
	around := func(middle float64) int {
		return floats.Count(func(t float64) bool { return math.Abs(t-middle) <= window/2 }, places)
	}
	peak := min(around(0), around(1))
	if peak < fewestTop {
		spread := max(deviation(places[:len(a.rows)]), deviation(places[len(a.rows):]))
		return min(len(a.rows), len(b.rows)) >= fewestFar && far*spread < 1
	}
	valley := peak
	for k := 2; k <= positions-2; k++ {
		valley = min(valley, around(float64(k)/positions))
	}
	return float64(valley) < deep*float64(peak)
}

// deviation estimates a standard deviation from the quartiles, so that one stray row does not hide a small cluster. It sorts values.
func deviation(values []float64) float64 {
	const normalQuartileRange = 1.349
	slices.Sort(values)
	return (values[3*len(values)/4] - values[len(values)/4]) / normalQuartileRange
}

package prepare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/sample"
)

// shell describes rows that lie beyond an empty shell: each is over ratio times as far from the median as every other row,
// and together they hold at most share of the mass, or are a handful among many. A long tail has no such shell.
type shell struct{ ratio, share float64 }

var (
	gross = shell{ratio: 10, share: 0.01}
	// remote is wider, so that it takes in a gross outlier's counterparts in the other sample.
	remote = shell{ratio: 3, share: 0.1}
)

// fewestInCluster is the least number of far rows, in each sample, that is a rare cluster and not a mistake.
const fewestInCluster = 3

// screen finds the gross outliers of a source and a target, and treats both alike. A far cluster that both have is kept, and
// marked as rare. Dropping it from one side only would send ordinary rows to the other side's.
func screen(source, target sample.Set) (outliers, rare [2][]bool) {
	sides := [2]radii{radiiOf(source), radiiOf(target)}
	mark := func(marks *[2][]bool, side int, rows []int) {
		for _, i := range rows {
			if marks[side] == nil {
				marks[side] = make([]bool, sides[side].Rows)
			}
			marks[side][i] = true
		}
	}
	for side, own := range sides {
		suspects, _ := own.beyond(gross)
		if suspects == nil {
			continue
		}
		other := sides[1-side]
		ownFar, ownBulk := own.beyond(remote)
		otherFar, otherBulk := other.beyond(remote)
		for _, i := range suspects {
			if outliers[side] != nil && outliers[side][i] || rare[side] != nil && rare[side][i] {
				continue
			}
			offset := own.offset(i)
			fellows := append(own.near(offset, ownFar, 1), i)
			counterparts := slices.Concat(other.near(offset, otherFar, 1), other.near(offset, otherFar, otherBulk/ownBulk))
			clusterInBoth := min(own.count(fellows), other.count(counterparts)) >= fewestInCluster
			ordinaryInOther := other.mass(counterparts) > gross.share && other.count(counterparts) > fewestInCluster
			if clusterInBoth || ordinaryInOther {
				mark(&rare, side, fellows)
				mark(&rare, 1-side, counterparts)
			} else {
				mark(&outliers, side, []int{i})
				mark(&outliers, 1-side, counterparts)
			}
		}
	}
	return outliers, rare
}

// radii is a sample with each row's distance from its median.
type radii struct {
	sample.Set
	centre, distances []float64
}

func radiiOf(s sample.Set) radii {
	r := radii{s, median(s.Matrix), make([]float64, s.Rows)}
	for i := range r.distances {
		square := 0.0
		for k, v := range s.Row(i) {
			square += (v - r.centre[k]) * (v - r.centre[k])
		}
		r.distances[i] = math.Sqrt(square)
	}
	return r
}

// beyond lists the rows outside the innermost such shell, if there is one, and gives the median distance.
func (r radii) beyond(s shell) (rows []int, bulk float64) {
	const fewestRows, handful, rounding = 20, 5, 1e-9
	// Most samples have too much mass near their edge for any shell, and need no sorting.
	inner, outerMass := floats.Max(r.distances)/s.ratio, 0.0
	for i, distance := range r.distances {
		if distance >= inner {
			outerMass += r.Weights[i]
		}
	}
	if r.Rows < fewestRows || outerMass > max(s.share, 1.0/fewestRows)+rounding {
		return nil, 0
	}
	order := make([]int, r.Rows)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(r.distances[b], r.distances[a]) })
	mass := 0.0
	for k, i := range order[:r.Rows/2] {
		mass += r.Weights[i]
		if mass > s.share+rounding && (k >= handful || mass > 1.0/fewestRows+rounding) {
			break
		}
		if next := r.distances[order[k+1]]; next > 0 && r.distances[i] > s.ratio*next {
			rows = order[:k+1]
		}
	}
	return rows, r.distances[order[r.Rows/2]]
}

func (r radii) offset(i int) []float64 {
	return floats.SubTo(make([]float64, r.Cols), r.Row(i), r.centre)
}

// near returns those of the rows that lie, from the median, within half its length of scale times an offset.
func (r radii) near(offset []float64, rows []int, scale float64) []int {
	place := floats.AddScaledTo(make([]float64, r.Cols), r.centre, scale, offset)
	reach := scale * floats.Norm(offset, 2) / 2
	return slices.DeleteFunc(slices.Clone(rows), func(i int) bool { return !(floats.Distance(r.Row(i), place, 2) <= reach) })
}

func distinct(rows []int) []int { return slices.Compact(slices.Sorted(slices.Values(rows))) }

func (r radii) count(rows []int) int { return len(distinct(rows)) }

func (r radii) mass(rows []int) float64 { return floats.Sum(sample.Pick(r.Weights, distinct(rows))) }

// median returns each column's median over a few hundred rows, picked by the golden ratio so that no pattern in their order shows.
func median(m sample.Matrix) []float64 {
	const mostRows = 255
	rows := make([]int, min(m.Rows, mostRows))
	for at := range rows {
		rows[at] = at
		if m.Rows > mostRows {
			_, place := math.Modf(float64(at) * math.Phi)
			rows[at] = int(place * float64(m.Rows))
		}
	}
	picked := m.Take(rows)
	centre := make([]float64, m.Cols)
	for k := range centre {
		column := picked.Column(k)
		slices.Sort(column)
		centre[k] = column[len(column)/2]
	}
	return centre
}

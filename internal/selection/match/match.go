// Package match pairs moved source rows with target rows, and carries labels along the pairs.
package match

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/sample"
)

// Partner is a row of the other sample, counted from 0, and its chance among a row's partners.
type Partner struct {
	Row         int
	Probability float64
}

// rowsForWidth is the number of nearest rows whose distances set the kernel's width.
const rowsForWidth = 10

// Nearest returns, for each row of from, its count likeliest partners in to, from the likeliest down. A row's chance goes with its
// weight, and falls with its distance as a normal kernel does.
// A row without weight has no partners, and is no one's.
func Nearest(ctx context.Context, from, to sample.Input, count int) ([][]Partner, error) {
	const rowsAtATime = 4096
	present := to.WeightedRows()
	points := to.Points.Take(present)
	centre := sample.Uniform(points).Mean() // distances are found from dot products, which a far origin would spoil
	subtract(points, centre)

	partners := make([][]Partner, from.Points.Rows)
	for first := 0; first < len(partners) && ctx.Err() == nil; first += rowsAtATime {
		block := from.Points.Slice(first, min(first+rowsAtATime, len(partners))).Clone()
		subtract(block, centre)
		for i, near := range pairs.Nearest(block, points, max(count, rowsForWidth)) {
			if from.WeightAt(first+i) == 0 {
				continue
			}
			own := weigh(near, count)
			for at := range own {
				own[at].Row = present[own[at].Row]
				own[at].Probability *= to.WeightAt(own[at].Row)
			}
			partners[first+i] = normalised(own)
		}
	}
	return partners, ctx.Err()
}

func subtract(points sample.Matrix, centre []float64) {
	for i := range points.Rows {
		floats.Sub(points.Row(i), centre)
	}
}

// weigh returns the first count of some neighbours, with the kernel's value at each.
func weigh(neighbours []pairs.Neighbour, count int) []Partner {
	width := math.SmallestNonzeroFloat64
	closest := neighbours[:min(rowsForWidth, len(neighbours))]
	for _, n := range closest {
		width += (n.Square - closest[0].Square) / float64(len(closest))
	}

	neighbours = neighbours[:min(count, len(neighbours))]
	partners := make([]Partner, len(neighbours))
	for at, n := range neighbours {
		partners[at] = Partner{n.Row, math.Exp(-(n.Square - neighbours[0].Square) / width)}
	}
	return partners
}

func normalised(partners []Partner) []Partner {
	total := 0.0
	for _, p := range partners {
		total += p.Probability
	}
	for at := range partners {
		partners[at].Probability /= total
	}
	slices.SortStableFunc(partners, func(a, b Partner) int { return cmp.Compare(b.Probability, a.Probability) })
	return partners
}

// Vote is the likeliest label among a row's partners, and its chance. It is empty if none of them has one.
type Vote struct {
	Label       string
	Probability float64
}

// Carry returns each row's vote, given the labels of the other sample.
func Carry(partners [][]Partner, labels []string) []Vote {
	votes := make([]Vote, len(partners))
	for i, own := range partners {
		chances := map[string]float64{}
		for _, p := range own {
			label := labels[p.Row]
			chances[label] += p.Probability
			if label != "" && chances[label] > votes[i].Probability {
				votes[i] = Vote{label, chances[label]}
			}
		}
	}
	return votes
}

// Table says where each type of the source goes.
type Table struct {
	// From and To are the types of the source and of the target, in order.
	From, To []string
	// Shares has a row for each of From, with the share of its mass that goes to each of To.
	Shares [][]float64
}

// NewTable adds up the source rows' partners by type. Rows with an empty type are left out.
func NewTable(partners [][]Partner, source sample.Input, sourceTypes, targetTypes []string) Table {
	t := Table{From: distinct(sourceTypes), To: distinct(targetTypes)}
	for range t.From {
		t.Shares = append(t.Shares, make([]float64, len(t.To)))
	}
	for i, own := range partners {
		from, known := slices.BinarySearchFunc(t.From, sourceTypes[i], sample.CompareLabels)
		for _, p := range own {
			if to, found := slices.BinarySearchFunc(t.To, targetTypes[p.Row], sample.CompareLabels); known && found {
				t.Shares[from][to] += source.WeightAt(i) * p.Probability
			}
		}
	}
	for _, row := range t.Shares {
		if total := floats.Sum(row); total > 0 {
			floats.Scale(1/total, row)
		}
	}
	return t
}

// distinct returns the different labels in order, without the empty one.
func distinct(labels []string) []string {
	seen := map[string]bool{}
	for _, label := range labels {
		seen[label] = true
	}
	delete(seen, "")
	return slices.SortedFunc(maps.Keys(seen), sample.CompareLabels)
}

// CountTypes returns the number of different labels.
func CountTypes(labels []string) int { return len(distinct(labels)) }

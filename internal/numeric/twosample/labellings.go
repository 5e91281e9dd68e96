package twosample

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// labellingCount includes the real labelling. Smaller p-values than one in that many are extrapolated.
const labellingCount = 192

// actual is the real labelling's place among them.
const actual = 0

// LeastP is the smallest p-value that is ever reported.
const LeastP = 1e-6

// labellings has a row for each row of a pool, and a column of signed weights for each way of dealing those to the two sides.
// A sum of a feature times a column is then the difference of the two sides' means of that feature.
type labellings struct {
	kernel.Mat[float32]
	leastP float64
}

// shuffle returns the real labelling, damped by the root of any inflation, and then random ones.
func (p pool) shuffle(count int, inflation float64, rng *rand.Rand) labellings {
	var l labellings
	if p.groups != nil {
		l = p.shuffleGroups(count, rng)
	} else {
		l = p.shuffleRows(count, rng)
	}
	damping := float32(1 / math.Sqrt(max(inflation, 1)))
	for i := range l.Rows {
		l.Row(i)[actual] *= damping
	}
	return l
}

// shuffleRows deals the rows to the sides. The sides lie in random order on a ring, so each turn of the ring by one place is
// a fresh shuffle, and a row's sides under many shuffles are one stretch of it. A short ring is mixed again more often.
func (p pool) shuffleRows(count int, rng *rand.Rand) labellings {
	const rowsPerTurn = 20
	turns := max(1, p.Rows/rowsPerTurn)
	ring := make([]float32, p.Rows+turns)
	relative := make([]float32, p.Rows) // each row's weight over the average on its side
	for i, weight := range p.signed {
		rows := float64(p.rows[sideOf(weight)])
		ring[i] = float32(math.Copysign(1/rows, weight))
		relative[i] = float32(math.Abs(weight) * rows)
	}
	weights := kernel.NewMat[float32](p.Rows, count)
	for first := 0; first < count; first += turns {
		if first > actual {
			rng.Shuffle(p.Rows, func(i, j int) { ring[i], ring[j] = ring[j], ring[i] })
		}
		copy(ring[p.Rows:], ring)
		for i := range p.Rows {
			copy(weights.Row(i)[first:min(first+turns, count)], ring[i:])
		}
	}
	if slices.Min(relative) < slices.Max(relative) {
		reweigh(weights, relative)
	}
	return labellings{weights, leastP(p.rows, 0)}
}

// reweigh lets each row keep its weight beside an average one, since heavy rows may be unlike light ones. Each shuffle is then
// balanced between its sides, and scaled to the noise of the real labelling.
func reweigh(weights kernel.Mat[float32], relative []float32) {
	excess := kernel.NewRow[float32](weights.Cols)
	squares := kernel.NewRow[float32](weights.Cols)
	row := kernel.NewRow[float32](weights.Cols)
	for i := range weights.Rows {
		kernel.AddScaled(excess, relative[i:], weights.Row(i))
	}
	lessShare := []float32{-1 / float32(weights.Rows)}
	for i := range weights.Rows {
		copy(row, weights.Row(i))
		kernel.AddScaled(row, lessShare, excess)
		clear(weights.Row(i))
		kernel.AddScaled(weights.Row(i), relative[i:], row)
		kernel.MultiplyAdd(squares, weights.Row(i), weights.Row(i), squares)
	}
	for k, square := range squares[:weights.Cols] {
		row[k] = squares[actual] / square
	}
	takeRoots(row)
	for i := range weights.Rows {
		kernel.Multiply(weights.Row(i), weights.Row(i), row)
	}
}

// design is how the groups lie: in both samples, or in one alone.
type design struct {
	// masses has each group's share of the two samples.
	masses [][2]float64
	paired []int32
	lone   [2][]int32
}

func designOf(groups []int32, signed []float64) design {
	d := design{masses: make([][2]float64, slices.Max(groups)+1)}
	for i, group := range groups {
		d.masses[group][sideOf(signed[i])] += math.Abs(signed[i])
	}
	for group, mass := range d.masses {
		switch {
		case mass[0] > 0 && mass[1] > 0:
			d.paired = append(d.paired, int32(group))
		case mass[0] > 0:
			d.lone[0] = append(d.lone[0], int32(group))
		case mass[1] > 0:
			d.lone[1] = append(d.lone[1], int32(group))
		}
	}
	return d
}

func sideOf(signed float64) int {
	if signed > 0 {
		return 0
	}
	return 1
}

func (d design) leastP() float64 {
	return leastP([2]int{len(d.lone[0]), len(d.lone[1])}, len(d.paired))
}

// leastP is one over the number of different labellings, given the units that each side has alone and those that both have.
// A labelling and its mirror image count as one.
func leastP(lone [2]int, paired int) float64 {
	logCount := float64(paired)*math.Ln2 + combin.LogGeneralizedBinomial(float64(lone[0]+lone[1]), float64(lone[0]))
	if lone[0] == lone[1] {
		logCount -= math.Ln2
	}
	return min(1, max(LeastP, math.Exp(-logCount)))
}

// TooFewGroups reports that the samples have groups, and so few that no shuffle of them could be significant.
func TooFewGroups(a, b sample.Set) bool {
	sides := withGroupsAlike(a, b)
	if sides[0].Groups == nil {
		return false
	}
	signs := slices.Concat(slices.Repeat([]float64{1}, a.Rows), slices.Repeat([]float64{-1}, b.Rows))
	return designOf(slices.Concat(sides[0].Groups, sides[1].Groups), signs).leastP() >= Level
}

// swaps returns different labellings, the real one first. Each has a byte for each group, which is 1 if its rows change sides.
// Few groups allow fewer labellings than were asked for.
func (d design) swaps(count int, rng *rand.Rand) [][]byte {
	const triesEach = 8
	lone := slices.Concat(d.lone[0], d.lone[1])
	mirrored := len(d.lone[0]) == len(d.lone[1])
	var found [][]byte
	seen := map[string]bool{}
	for try := 0; try < triesEach*count && len(found) < count; try++ {
		swap, mirror := make([]byte, len(d.masses)), make([]byte, len(d.masses))
		if try > actual {
			for _, group := range d.paired {
				swap[group] = byte(rng.IntN(2))
			}
			for at, k := range rng.Perm(len(lone)) {
				if (at < len(d.lone[0])) != (k < len(d.lone[0])) {
					swap[lone[k]] = 1
				}
			}
		}
		for _, group := range slices.Concat(d.paired, lone) {
			mirror[group] = 1 - swap[group]
		}
		repeated := seen[string(swap)] || mirrored && seen[string(mirror)]
		if !repeated {
			seen[string(swap)] = true
			found = append(found, swap)
		}
	}
	return found
}

// shuffleGroups deals whole groups. A row keeps its weight beside the other rows of its group, and a group beside an average one.
func (p pool) shuffleGroups(count int, rng *rand.Rand) labellings {
	d := designOf(p.groups, p.signed)
	swaps := d.swaps(count, rng)
	groupsOn := [2]float64{float64(len(d.paired) + len(d.lone[0])), float64(len(d.paired) + len(d.lone[1]))}

	// factors has a row for each group's part of each sample, which turns its rows' weights into signed ones.
	factors := kernel.NewMat[float32](2*len(d.masses), len(swaps))
	for column, swap := range swaps {
		var totals [2]float64
		for group, mass := range d.masses {
			for side := range 2 {
				totals[side^int(swap[group])] += mass[side] * groupsOn[side]
			}
		}
		for group := range d.masses {
			for side := range 2 {
				dealt := side ^ int(swap[group])
				factors.Row(2*group + side)[column] = float32(float64(1-2*dealt) * groupsOn[side] / totals[dealt])
			}
		}
	}
	weights := kernel.NewMat[float32](p.Rows, len(swaps))
	weight := make([]float32, 1)
	for i, signed := range p.signed {
		weight[0] = float32(math.Abs(signed))
		kernel.AddScaled(weights.Row(i), weight, factors.Row(2*int(p.groups[i])+sideOf(signed)))
	}
	return labellings{weights, d.leastP()}
}

// head returns the labellings of the first rows alone, each centred again, so that a constant feature still sums to zero.
func (l labellings) head(rows int) kernel.Mat[float32] {
	if rows >= l.Rows {
		return l.Mat
	}
	head := kernel.NewMat[float32](rows, l.Cols)
	excess := kernel.NewRow[float32](l.Cols)
	copy(head.All(), l.All())
	share := []float32{1 / float32(rows)}
	for i := range rows {
		kernel.AddScaled(excess, share, head.Row(i))
	}
	for i := range rows {
		kernel.AddScaled(head.Row(i), minusOne, excess)
	}
	return head
}

var minusOne = []float32{-1}

// sum adds up the weights of some rows under each labelling.
func sum(dst []float32, rows []int32, weights kernel.Mat[float32]) {
	for len(rows) > 0 {
		part := rows[:min(len(rows), len(ones))]
		kernel.Combine(dst, ones, part, weights)
		rows = rows[len(part):]
	}
}

var ones = slices.Repeat([]float32{1}, 256)

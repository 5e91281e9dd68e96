package twosample

import (
	"math"
	"slices"
	"sync"
)

// battery is statistics of one kind, such as one for each column. Each is large where the samples differ, and is on a scale on
// which chance makes it roughly normal. Members may be added from several goroutines.
type battery struct {
	// actual has each member's value under the real labelling, in standard deviations of the shuffles.
	actual []float64
	// strongest has the greatest of the members' values under each labelling, in the same units.
	strongest []float64
	// lead is a head start over the other batteries, in standard deviations, which gives it more of the false-alarm rate.
	lead float64

	mutex sync.Mutex
	// The shuffles' strongest values have this mean and deviation.
	mean, deviation float64
}

// weakest stands for no evidence, in standard deviations.
const weakest = -5

func newBattery(members, labellings int) *battery {
	return &battery{actual: make([]float64, members), strongest: slices.Repeat([]float64{weakest}, labellings)}
}

// add takes the values of some consecutive members, each under every labelling. It may change them.
func (b *battery) add(first, count int, valuesOf func(member int) []float32) {
	strongest := slices.Repeat([]float32{weakest}, len(b.strongest))
	for member := first; member < first+count; member++ {
		values := valuesOf(member)[:len(strongest)]
		mean, deviation := moments(values[actual+1:])
		centre, factor := float32(mean), float32(1/deviation)
		for k, v := range values {
			z := (v - centre) * factor
			if z > strongest[k] {
				strongest[k] = z
			}
		}
		b.actual[member] = (float64(values[actual]) - mean) / deviation
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for k, z := range strongest {
		if k != actual {
			z = float32(leftOut(float64(z), len(strongest)-1))
		}
		b.strongest[k] = max(b.strongest[k], float64(z))
	}
}

// single returns a battery of one statistic.
func single(values []float32) *battery {
	b := newBattery(1, len(values))
	b.add(0, 1, func(int) []float32 { return values })
	return b
}

// moments returns the mean and the deviation. That is infinite for values that differ only by rounding, which are no evidence.
func moments[T float32 | float64](values []T) (mean, deviation float64) {
	const singleRounding = 1e-4
	var squares float64
	for _, v := range values {
		mean += float64(v)
		squares += float64(v) * float64(v)
	}
	count := float64(len(values))
	mean /= count
	deviation = math.Sqrt(squares/count - mean*mean)
	if !(deviation > singleRounding*math.Abs(mean)) {
		deviation = math.Inf(1)
	}
	return mean, deviation
}

// leftOut turns a value's standard score among count values into its score against the others alone.
// The real labelling is measured against shuffles that it is not among, so a shuffle must be too.
func leftOut(z float64, count int) float64 {
	const leastRest = 0.01
	n := float64(count)
	return z * math.Sqrt(n/max(n-1-z*z, leastRest*n))
}

// evidence puts a member's value on the scale that all batteries share.
func (b *battery) evidence(z float64) float64 { return (z-b.mean)/b.deviation + b.lead }

// null is what chance alone makes of the strongest evidence in all batteries.
type null struct {
	actual float64
	// shuffles are in increasing order.
	shuffles []float64
	leastP   float64
}

func calibrate(batteries []*battery, l labellings) null {
	strongest := slices.Repeat([]float64{math.Inf(-1)}, l.Cols)
	for _, b := range batteries {
		b.mean, b.deviation = moments(b.strongest[actual+1:])
		if math.IsInf(b.deviation, 1) { // it has nothing to test
			continue
		}
		for k, z := range b.strongest {
			evidence := b.evidence(z)
			if k != actual {
				evidence = leftOut(evidence-b.lead, l.Cols-1) + b.lead
			}
			strongest[k] = max(strongest[k], evidence)
		}
	}
	slices.Sort(strongest[actual+1:])
	return null{strongest[actual], strongest[actual+1:], l.leastP}
}

func (n null) pOfStrongest() float64 { return n.p(n.actual) }

func (n null) pOf(b *battery, member int) float64 {
	if math.IsInf(b.deviation, 1) {
		return 1
	}
	return n.p(b.evidence(b.actual[member]))
}

// p is the share of the labellings that reach some evidence. Beyond them all it falls off as their own top tenth does.
func (n null) p(evidence float64) float64 {
	const tail, tie = 0.1, 1e-6
	count := len(n.shuffles)
	under, _ := slices.BinarySearch(n.shuffles, evidence-tie)
	p := float64(1+count-under) / float64(1+count)
	top := int(tail * float64(count))
	if under == count && top > 0 {
		edge := n.shuffles[count-1-top]
		mean, _ := moments(n.shuffles[count-top:])
		p = min(p, tail*math.Exp(-(evidence-edge)/max(mean-edge, tie)))
	}
	return max(p, n.leastP)
}

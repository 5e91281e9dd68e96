package chart

import (
	"math"
	"strconv"
)

// axis maps values, or their base-ten logarithms, from [low, high] to the pixels [start, end].
type axis struct {
	log, horizontal       bool
	low, high, start, end float64
}

func newAxis(log bool, start, end float64) *axis {
	return &axis{log: log, low: math.Inf(1), high: math.Inf(-1), start: start, end: end}
}

// level returns NaN for a value that the axis cannot show.
func (a *axis) level(v float64) float64 {
	if a.log {
		v = math.Log10(v)
	}
	if math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

func (a *axis) include(v float64) {
	v = a.level(v)
	if !math.IsNaN(v) {
		a.low, a.high = min(a.low, v), max(a.high, v)
	}
}

func (a *axis) pad() {
	const marginsInRange, rounding = 25, 1e-13
	if a.low > a.high { // nothing was included
		a.low, a.high = 0, 1
	}
	margin := (a.high - a.low) / marginsInRange
	if margin <= rounding*math.Abs(a.high) { // the values are all the same
		margin = max(math.Abs(a.high)/10, 0.5)
	}
	a.low, a.high = a.low-margin, a.high+margin
}

func equalise(x, y *axis) {
	const mostStretch = 3
	density := func(a *axis) float64 { return (a.high - a.low) / math.Abs(a.end-a.start) }
	common := max(density(x), density(y))
	for _, a := range []*axis{x, y} {
		if stretch := common / density(a); stretch < mostStretch {
			extra := (stretch - 1) * (a.high - a.low) / 2
			a.low, a.high = a.low-extra, a.high+extra
		}
	}
}

func (a *axis) place(v float64) float64 {
	return a.start + (a.level(v)-a.low)/(a.high-a.low)*(a.end-a.start)
}

type tick struct {
	value float64
	label string
}

func widest(ticks []tick) (width float64) {
	for _, t := range ticks {
		width = max(width, widthOf(t.label))
	}
	return width
}

// ticks returns as many as have room for their labels.
func (a *axis) ticks() []tick {
	const most, fewest, space = 6, 2, 6
	for count := most; ; count-- {
		ticks := a.ticksUpTo(float64(count))
		crowded := false
		for k := 1; a.horizontal && k < len(ticks); k++ {
			crowded = crowded || a.place(ticks[k].value)-a.place(ticks[k-1].value) < widest(ticks[k-1:k+1])+space
		}
		switch {
		case !crowded:
			return ticks
		case count == fewest:
			return ticks[:1]
		}
	}
}

// powersOfTen returns values for a logarithmic axis, with 2 and 5 times each if the axis is short.
func (a *axis) powersOfTen(most float64) (values []float64) {
	const fewDecades = 2.2
	decades := a.high - a.low
	multiples := []float64{1}
	if decades < fewDecades {
		multiples = []float64{1, 2, 5}
	}
	stride := math.Ceil(decades / most)
	for power := math.Floor(a.low); power <= a.high; power += stride {
		for _, m := range multiples {
			values = append(values, m*math.Pow(10, power))
		}
	}
	return values
}

// evenSteps returns values that are 1, 2 or 5 times a power of ten apart.
func (a *axis) evenSteps(most float64) (values []float64) {
	low, high := a.low, a.high
	if a.log {
		low, high = math.Pow(10, low), math.Pow(10, high)
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/most)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > most {
			step *= factor
		}
	}
	for k := range int(most) + 1 {
		values = append(values, (math.Ceil(low/step)+float64(k))*step+0) // adding zero turns −0 into 0
	}
	return values
}

func (a *axis) ticksUpTo(most float64) []tick {
	const leastDecades, labelDigits = 0.8, 12
	var values []float64
	if a.log && a.high-a.low > leastDecades {
		values = a.powersOfTen(most)
	} else {
		values = a.evenSteps(most)
	}
	var ticks []tick
	for _, v := range values {
		if level := a.level(v); level >= a.low && level <= a.high {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', labelDigits, 64), 64)
			ticks = append(ticks, tick{v, strconv.FormatFloat(rounded, 'g', -1, 64)})
		}
	}
	return ticks
}

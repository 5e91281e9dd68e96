package icnn

import (
	"cmp"
	"math"
	"time"
)

// manyRows is the size from which training changes. Under it a network overfits long before it converges, and a target's preimage
// is visited every few dozen steps. Over it the limit is the optimiser, and a preimage is stale whenever its row is drawn.
const manyRows = 16_384

// usualSteps is the longest run that is not the final one.
const usualSteps = 5000

// mostTiles is the largest batch, in tiles.
const mostTiles = 4

// spareTimeSteps is how many times the usual steps may be taken while [Settings.Until] has not come.
const spareTimeSteps = 8

// schedule is how long and how carefully networks train on samples of some size.
type schedule struct {
	Settings
	// effort is spent on a preimage at each visit. A stale one that is left unsolved biases the gradient, and training diverges.
	effort effort
	// jitter is the spread of [rows.jitter] on the source.
	jitter float64
	// stopRows limits the held-out rows, and patience is the least number of steps to wait for a better score on them.
	stopRows, patience int
	// batchRows are drawn from each side for a step. On few rows, the samples' own noise hides that of a small batch.
	batchRows int
	// anneal lowers the rate to zero over the last two thirds of the run.
	anneal bool
	start  time.Time
}

// scheduleFor fills in the settings that were left out.
func scheduleFor(s Settings, rows, dim int) schedule {
	const (
		mostJitter, jitterScale = 0.35, 1.8 // like a kernel's width, it falls with the fifth root of the rows
		rowsPerStep, mostSteps  = 8, 24_000
		slower                  = 0.7
		mostPasses              = 100 // through the rows; more only overfit
		wideFrom                = 500_000
		narrowUpTo              = 16 // columns
		fewestSteps             = 1500
		rowsPerTile             = 20_000
	)
	plan := schedule{Settings: s, jitter: min(mostJitter, jitterScale*math.Pow(float64(rows), -0.2))}
	width, depth, rate := defaultWidth, defaultDepth, recipes[s.Recipe].rate
	plan.batchRows = tileRows * min(1+rows/rowsPerTile, mostTiles)
	if dim <= narrowUpTo && plan.batchRows < mostTiles*tileRows {
		width /= 2
	}
	steps := min(max(fewestSteps, rows/2), usualSteps)
	if rows < manyRows {
		plan.effort = effort{steps: 4, tolerance: 5e-3}
		plan.stopRows = 2000
		plan.patience = 60
	} else {
		depth++
		rate *= slower
		plan.effort = effort{steps: 25, tolerance: 1e-3}
		plan.stopRows = 8000
		plan.patience = cmp.Or(s.Steps, steps) / 5
		plan.anneal = true
		if s.Thorough { // much of the gain comes as the rate falls, so this run goes on to its end
			steps = min(steps+rows/rowsPerStep, mostSteps)
			plan.patience = math.MaxInt32
		}
		if !s.Until.IsZero() { // on fewer rows, they are the limit and time buys nothing
			steps = min(spareTimeSteps*steps, max(steps, mostPasses*rows/plan.batchRows))
			if rows >= wideFrom {
				width += width / 2
			}
		}
	}
	plan.Width = cmp.Or(s.Width, width)
	plan.Depth = cmp.Or(s.Depth, depth)
	plan.Networks = cmp.Or(s.Networks, defaultNetworks)
	plan.Steps = cmp.Or(s.Steps, steps)
	plan.Rate = cmp.Or(s.Rate, rate)
	return plan
}

// finishingSchedule is half a run more, with the largest batches and a falling rate.
func finishingSchedule(s Settings, rows, dim int) schedule {
	s.Until = time.Time{}
	plan := scheduleFor(s, rows, dim)
	plan.Steps /= 2
	plan.batchRows = mostTiles * tileRows
	plan.anneal = true
	return plan
}

// progress returns the share of the run that is over after some steps: by their number or, if that is sooner, by the clock.
func (s schedule) progress(steps int) float64 {
	share := float64(steps) / float64(s.Steps)
	if !s.Until.IsZero() {
		share = max(share, float64(time.Since(s.start))/float64(max(s.Until.Sub(s.start), 1)))
	}
	return min(share, 1)
}

// ratesAt returns the learning rate of a step, counted from 0, and the rate at which units are sharpened.
func (s schedule) ratesAt(step int) (rate, sharpening float64) {
	const warmUpSteps, annealedShare = 20, 2.0 / 3
	rate = s.Rate * min(1, float64(step+1)/warmUpSteps)
	if !s.anneal {
		return rate, sharpeningRate * rate
	}
	// Noise wears a network down as it wanders, most of all by sharpening its units, so a longer run goes more slowly.
	length := float64(step+1) / s.progress(step+1)
	slower := math.Sqrt(min(1, usualSteps/length))
	rate *= slower * min(1, (1-s.progress(step))/annealedShare)
	return rate, slower * sharpeningRate * rate
}

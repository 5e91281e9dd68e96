package icnn

import "cmp"

// manyRows is the size from which training changes. Under it a network overfits long before it converges, and a target's preimage
// is visited every few dozen steps. Over it the limit is the optimiser, and a preimage is stale whenever its row is drawn.
const manyRows = 16_384

// schedule is how long and how carefully networks train on samples of some size.
type schedule struct {
	Settings
	// effort is spent on a preimage at each visit. A stale one that is left unsolved biases the gradient, and training diverges.
	effort effort
	// stopRows limits the held-out rows, and patience is the least number of steps to wait for a better score on them.
	stopRows, patience int
	// anneal lowers the rate to zero over the last two thirds of the steps.
	anneal bool
}

// scheduleFor fills in the settings that were left out.
func scheduleFor(s Settings, rows int) schedule {
	s.Width, s.Networks = cmp.Or(s.Width, defaultWidth), cmp.Or(s.Networks, defaultNetworks)
	steps, rate := min(max(1500, rows/2), 5000), recipes[s.Recipe].rate
	if rows < manyRows {
		s.Depth, s.Steps, s.Rate = cmp.Or(s.Depth, defaultDepth), cmp.Or(s.Steps, steps), cmp.Or(s.Rate, rate)
		return schedule{Settings: s, effort: effort{steps: 4, tolerance: 5e-3}, stopRows: 2000, patience: 100}
	}
	const rowsPerStep, mostSteps, slower = 8, 24_000, 0.5
	if s.Thorough {
		steps = min(steps+rows/rowsPerStep, mostSteps)
	}
	s.Depth, s.Steps, s.Rate = cmp.Or(s.Depth, defaultDepth+1), cmp.Or(s.Steps, steps), cmp.Or(s.Rate, slower*rate)
	return schedule{Settings: s, effort: effort{steps: 25, tolerance: 1e-3}, stopRows: 8000, patience: s.Steps / 5, anneal: true}
}

// rateAt returns the learning rate of a step, counted from 0.
func (s schedule) rateAt(step int) float64 {
	const warmUpSteps, annealedShare = 20, 2.0 / 3
	rate := s.Rate * min(1, float64(step+1)/warmUpSteps)
	if s.anneal {
		rate *= min(1, (1-float64(step)/float64(s.Steps))/annealedShare)
	}
	return rate
}

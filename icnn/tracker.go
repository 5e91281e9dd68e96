package icnn

import (
	"brenier.example/brenier/internal/kernel"
	"brenier.example/brenier/internal/lbfgs"
)

// curvatureFloor·|u|²/2 is added to every network trained on the semi-dual, which makes it strongly convex.
const curvatureFloor = 0.02

// tracker follows each target's preimage, the maximiser of z·y − f(z), as f is trained. The preimages move little between
// visits, so a few Barzilai–Borwein steps in single precision do what the certified solver would, at a fraction of its cost.
type tracker struct {
	targets, preimages kernel.Mat[float32]
	lengths            []float32 // each target's last step length

	// For the rows of the tile in hand: f(z) − z·y, its gradient, and that gradient's squared length.
	objectives, squares [tileRows]float32
	residuals           kernel.Mat[float32]
}

func newTracker(targets kernel.Mat[float32]) *tracker {
	t := &tracker{
		targets: targets, preimages: kernel.NewMat[float32](targets.Rows, targets.Cols),
		lengths: filled[float32](targets.Rows, 1), residuals: kernel.NewMat[float32](tileRows, targets.Cols),
	}
	copy(t.preimages.Data, targets.Data)
	return t
}

// effort is the most steps for one preimage, and the mean squared residual a coordinate at which it stops sooner.
type effort struct {
	steps     int
	tolerance float32
}

// follow improves the preimages of up to a tile of rows.
func (t *tracker) follow(p *pass[float32], n *network[float32], rows []int, care effort) {
	d := n.dim
	var storage [tileRows]int
	active := storage[:len(rows)]
	for slot := range active {
		active[slot], p.seeds.Data[slot] = slot, 1
	}
	factors := []float32{0, curvatureFloor, -1}
	for step := 0; step <= care.steps && len(active) > 0; step++ {
		for k, slot := range active {
			trial := p.x.Row(k)[:kernel.Padded[float32](d)]
			copy(trial[:d], t.preimages.Row(rows[slot]))
			if step > 0 {
				factors[0] = -t.lengths[rows[slot]]
				kernel.AddScaled(trial, factors, t.residuals.Row(slot))
			}
		}
		p.evaluate(n, len(active))
		remaining := active[:0]
		for k, slot := range active {
			i, residual := rows[slot], p.gradient.Row(k)
			trial, y := p.x.Row(k)[:len(residual)], t.targets.Row(i)
			if d < len(trial) {
				trial[d] = 0 // the bias column lies in the padding
			}
			kernel.AddScaled(residual, factors[1:], trial)
			kernel.AddScaled(residual, factors[2:], y)
			objective := p.value[k] + curvatureFloor/2*kernel.Dot(trial, trial) - kernel.Dot(trial, y)
			accepted := step == 0
			if step > 0 {
				accepted = t.judge(i, slot, objective, kernel.Dot(residual, t.residuals.Row(slot)))
			}
			if accepted {
				copy(t.preimages.Row(i), trial)
				copy(t.residuals.Row(slot), residual)
				t.objectives[slot], t.squares[slot] = objective, kernel.Dot(residual, residual)
			}
			if p.x.Row(k)[d] = 1; t.squares[slot] > care.tolerance*float32(d) {
				remaining = append(remaining, slot)
			}
		}
		active = remaining
	}
}

// judge sets a row's next step length from its trial, whose residual has the given dot product with the last.
func (t *tracker) judge(i, slot int, objective, overlap float32) (accepted bool) {
	length, square := t.lengths[i], t.squares[slot]
	if objective < t.objectives[slot] || overlap > 0 {
		t.lengths[i] = min(length*square/max(square-overlap, square/8), 1/curvatureFloor)
		return true
	}
	trial := lbfgs.Trial{Rise: float64(objective - t.objectives[slot]), StartSlope: float64(-length * square), EndSlope: float64(-length * overlap)}
	t.lengths[i] = max(length*float32(trial.Shrink()), 1e-4)
	return false
}

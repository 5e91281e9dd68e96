package icnn

import (
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/lbfgs"
)

// curvatureFloor·|u|²/2 is added to every network trained on the semi-dual, which makes it strongly convex.
const curvatureFloor = 0.02

// tracker follows each target's preimage, the maximiser of z·y − f(z), as f is trained. The preimages move little between
// visits, so a few Barzilai–Borwein steps in single precision do what the certified solver would, at a fraction of its cost.
type tracker struct {
	targets, preimages points
	lengths            []float32 // each target's last step length

	// For the rows of the tile in hand: f(z) − z·y, its gradient, and that gradient's squared length.
	objectives, squares [tileRows]float32
	residuals           kernel.Mat[float32]
}

func newTracker(targets points) *tracker {
	return &tracker{
		targets:   targets,
		preimages: points{targets.count, targets.dim, slices.Clone(targets.values)},
		lengths:   filled[float32](targets.count, 1),
		residuals: kernel.NewMat[float32](tileRows, targets.dim),
	}
}

// effort is the most steps for one preimage, and the mean squared residual a coordinate at which it stops sooner.
type effort struct {
	steps     int
	tolerance float32
}

// follow improves the preimages of up to a tile of rows.
func (t *tracker) follow(p *pass[float32], n *network[float32], rows []int, limit effort) {
	d := n.dim
	var storage [tileRows]int
	active := storage[:len(rows)]
	for slot := range active {
		active[slot] = slot
		p.seeds.Data[slot] = 1
	}
	for step := 0; step <= limit.steps && len(active) > 0; step++ {
		for k, slot := range active {
			trial := p.point(k)
			from := t.preimages.row(rows[slot])
			residual := t.residuals.Row(slot)
			if step == 0 {
				copy(trial, from)
				continue
			}
			length := t.lengths[rows[slot]]
			from, residual = from[:len(trial)], residual[:len(trial)]
			for c := range trial {
				trial[c] = from[c] - length*residual[c]
			}
		}
		p.evaluate(n, len(active))
		remaining := active[:0]
		for k, slot := range active {
			i := rows[slot]
			trial := p.point(k)
			residual := p.gradient.Row(k)[:len(trial)]
			y := t.targets.row(i)[:len(trial)]
			last := t.residuals.Row(slot)[:len(trial)]
			var objective, overlap, square float32
			for c, z := range trial {
				pull := curvatureFloor/2*z - y[c]
				r := residual[c] + pull + curvatureFloor/2*z
				residual[c] = r
				objective += z * pull
				overlap += r * last[c]
				square += r * r
			}
			objective += p.value[k]
			if step == 0 || t.adaptLength(i, slot, objective, overlap) {
				copy(t.preimages.row(i), trial)
				copy(last, residual)
				t.objectives[slot], t.squares[slot] = objective, square
			}
			if t.squares[slot] > limit.tolerance*float32(d) {
				remaining = append(remaining, slot)
			}
		}
		active = remaining
	}
}

// adaptLength sets a row's next step length from its trial, whose residual has the given dot product with the last.
func (t *tracker) adaptLength(i, slot int, objective, overlap float32) (accepted bool) {
	const mostGrowth, leastLength = 8, 1e-4
	length, square := t.lengths[i], t.squares[slot]
	if objective < t.objectives[slot] || overlap > 0 {
		t.lengths[i] = min(length*square/max(square-overlap, square/mostGrowth), 1/curvatureFloor)
		return true
	}
	trial := lbfgs.Trial{
		Rise:       float64(objective - t.objectives[slot]),
		StartSlope: float64(-length * square),
		EndSlope:   float64(-length * overlap),
	}
	t.lengths[i] = max(length*float32(trial.Shrink()), leastLength)
	return false
}

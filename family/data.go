package family

import (
	"fmt"
	"math/rand/v2"
	"sync"

	"brenier.example/brenier/internal/parallel"
	"brenier.example/brenier/internal/spatial"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Data is a training problem. Both samples are about centred, and their columns have a mean variance of about 1.
type Data struct {
	Source, Target sample.Set
	// SourceUnit and TargetUnit are what one unit here is in the user's data, in which settings are stated.
	SourceUnit, TargetUnit float64
	// Gaussian is the optimal map between the samples' Gaussian approximations.
	Gaussian *potential.Quadratic
	// Tolerance is the L1 error allowed in a coupling's marginals. Zero leaves it to the family.
	Tolerance float64
	Seed      uint64
	// Final marks a fit that will be most of the saved map, and so is worth more effort.
	Final bool

	// Note tells the user how [Data.Thin] made these samples, and is empty for whole ones.
	Note string
	// Grain is the variance that condensing hid inside the points, summed over the two sides. No finer detail can be fitted.
	Grain float64

	thinned sync.Map // from a size to a func() *Data
}

// Rows returns the size of the larger sample.
func (d *Data) Rows() int { return max(d.Source.Rows, d.Target.Rows) }

// Like returns a problem with the same settings on other samples.
func (d *Data) Like(source, target sample.Set) *Data {
	return &Data{
		Source: source, Target: target, SourceUnit: d.SourceUnit, TargetUnit: d.TargetUnit,
		Gaussian: d.Gaussian, Tolerance: d.Tolerance, Seed: d.Seed, Final: d.Final,
	}
}

// Thin returns the problem with at most the given number of points a side, or all for zero. In low dimension it merges
// neighbours into weighted points, which keeps what every row has to say; otherwise it takes a random subsample.
func (d *Data) Thin(most int) *Data {
	if most == 0 || d.Rows() <= most {
		return d
	}
	once, _ := d.thinned.LoadOrStore(most, sync.OnceValue(func() *Data { return d.thin(most) }))
	return once.(func() *Data)()
}

func (d *Data) thin(most int) *Data {
	// Past these limits merging distorts a map more than subsampling does.
	const mostColumns, mostGrain = 4, 0.05

	if d.Source.Cols <= mostColumns {
		sides, lost := [2]sample.Set{d.Source, d.Target}, [2]float64{}
		parallel.For(2, func(k int) {
			if sides[k].Rows > most {
				sides[k], lost[k] = spatial.Condense(sides[k], most)
			}
		})
		if grain := lost[0] + lost[1]; grain <= mostGrain {
			thin := d.Like(sides[0], sides[1])
			thin.Grain, thin.Note = d.Grain+grain, fmt.Sprintf("fitted on all rows, merged into %d points a side", most)
			return thin
		}
	}
	rng := rand.New(rand.NewPCG(d.Seed, uint64(most)))
	thin := d.Like(d.Source.Thin(most, rng), d.Target.Thin(most, rng))
	thin.Note = fmt.Sprintf("fitted on a subsample of %d points a side", most)
	return thin
}

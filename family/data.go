package family

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/numeric/spatial"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Partition is a pair of samples cut into parts.
type Partition interface {
	// Parts returns their number, which is at least 2.
	Parts() int
	// HoldOut returns the rows outside part k, and the rows in it.
	HoldOut(k int) (train, test sample.Pair)
}

// Splitter cuts a pair into at most the given number of parts. It keeps groups whole, and minds weights and labels.
type Splitter func(pair sample.Pair, parts int, rng *rand.Rand) (Partition, error)

// Data is a training problem. Both samples are about centred, and their columns have a mean variance of about 1.
type Data struct {
	sample.Pair
	// Split serves a family that holds rows out, as for early stopping.
	Split Splitter
	// SourceUnit and TargetUnit are what one unit here is in the user's data, in which settings are stated.
	SourceUnit, TargetUnit float64
	// Offset is the target's origin here less the source's, in the user's units.
	Offset []float64
	// Gaussian is the optimal map between the samples' Gaussian approximations.
	Gaussian *potential.Quadratic
	// Gates, unless nil, divide the source and then the target into the separated clusters that they share.
	Gates []potential.Gate
	// Tolerance is the L1 error allowed in a coupling's marginals. Zero leaves it to the family.
	Tolerance float64
	Seed      uint64
	// Fold numbers the fold that these rows train, from 1. It is zero for all the rows.
	Fold int
	// Final marks a fit that will be most of the saved map, and so is worth more effort.
	Final bool
	// Until, unless zero, is the end of the time that a budget leaves to the final fit of an elastic family.
	Until time.Time

	// Note tells the user how [Data.Thin] made these samples, and is empty for whole ones.
	Note string
	// Grain is the variance that condensing hid inside the points, summed over the two sides. No finer detail can be fitted.
	Grain float64

	shared sync.Map // from a key to a function that makes its value once
}

// Shared returns a value that all candidates on the same data need, making it at the first call with its key.
func Shared[T any](d *Data, key any, create func() T) T {
	once, _ := d.shared.LoadOrStore(key, sync.OnceValue(create))
	return once.(func() T)()
}

type thinKey int

// Rows returns the size of the larger sample.
func (d *Data) Rows() int { return max(d.Source.Rows, d.Target.Rows) }

// Like returns a problem with the same settings on other samples.
func (d *Data) Like(pair sample.Pair) *Data {
	return &Data{
		Pair: pair, Split: d.Split, SourceUnit: d.SourceUnit, TargetUnit: d.TargetUnit, Offset: d.Offset,
		Gaussian: d.Gaussian, Gates: d.Gates, Tolerance: d.Tolerance, Seed: d.Seed, Fold: d.Fold, Final: d.Final, Until: d.Until,
	}
}

// Thin returns the problem with at most the given number of points a side, or all for zero. In low dimension it merges
// neighbours into weighted points, which keeps what every row has to say; otherwise it takes a random subsample.
func (d *Data) Thin(most int) *Data {
	if most == 0 || d.Rows() <= most {
		return d
	}
	return Shared(d, thinKey(most), func() *Data { return d.thin(most) })
}

// Past these limits on the columns and on the grain, merging distorts a map more than subsampling does.
const (
	MergedUpTo = 4
	mostGrain  = 0.05
)

func (d *Data) thin(most int) *Data {
	if d.Source.Cols <= MergedUpTo {
		sides, lost := d.Sides(), [2]float64{}
		parallel.For(2, func(k int) {
			if sides[k].Rows > most {
				sides[k], lost[k] = spatial.Condense(sides[k], most)
			}
		})
		if grain := lost[0] + lost[1]; grain <= mostGrain {
			thin := d.Like(sample.Pair{Source: sides[0], Target: sides[1]})
			thin.Grain, thin.Note = d.Grain+grain, fmt.Sprintf("fitted on all rows, merged into %d points a side", most)
			return thin
		}
	}
	rng := rand.New(rand.NewPCG(d.Seed, uint64(most)))
	thin := d.Like(d.Pair.Thin(most, rng))
	thin.Note = fmt.Sprintf("fitted on a subsample of %d points a side", most)
	return thin
}

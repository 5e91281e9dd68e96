package brenier

import (
	"errors"
	"fmt"
	"math"
	"time"

	"brenier.example/brenier/internal/selection"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/split"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Options control [Fit]. The zero value is the recommended default.
type Options struct {
	// Candidates are specs such as "gaussian" or "sinkhorn:eps=0.5,0.1", with values in the data's units.
	// A bare family gets a grid derived from the data. If there are none, every family competes, and so does their "stack".
	// Without the stack, the winner is saved exactly as fitted.
	Candidates []string
	// Custom are potentials fitted elsewhere, which compete too. They must not have seen the rows that are held out,
	// so give TestSource and TestTarget with them.
	Custom []Custom

	// TestSource and TestTarget, given together, are held-out samples. The winner is then not refitted.
	TestSource, TestTarget *Sample
	// Folds is the number of folds of cross-validation, or 1 to hold out a quarter of the rows once. Zero chooses by size.
	Folds int
	// KeepOutliers keeps the gross outliers that are otherwise left out and named, and values that look like no-data codes.
	KeepOutliers bool
	// Missing are no-data codes, such as −9999. Rows that hold one are left out, and the model remembers the codes.
	Missing []float64
	// Bounds take the place of the limits that are inferred for their columns. A column is a name, a position from 1, or "*" for all.
	Bounds []Wall

	// Label names the column that the samples' Labels came from. The model remembers it, so that `brenier apply` can read it.
	Label string
	// Unbalanced lets groups of rows differ in share between the samples, so that each is moved onto its like.
	// [Model.Growth] then says how much each has grown.
	Unbalanced bool
	// Reach, if positive, implies Unbalanced and sets its strength. It is about the distance, in the data's units, beyond which
	// mass is dropped rather than moved.
	Reach float64

	// Standardize measures distance in units of each column's deviation.
	Standardize bool
	// PCA, if positive, fits the map on that many joint principal components.
	PCA int

	// Delta, if positive, scores as the paper does, with Delta·|x|²/2 added, in place of the default regulariser.
	Delta float64
	// Tolerance is the L1 error allowed in Sinkhorn's marginals, under 1. Zero means 1e-4.
	Tolerance float64

	// Curvature, if known, adds the paper's finite-sample bound to the verdict.
	Curvature *Curvature

	// Replicates, if positive, fits the winner again on both halves of that many random splits. The verdict then has the map's
	// sampling error, and [Model.Errors] that of each output. The model keeps those maps.
	Replicates int

	// Budget, if positive, limits the time. The best map found within it is returned, so results then depend on the machine.
	Budget time.Duration
	// Seed fixes the split and every other random choice.
	Seed uint64
	// Workdir, unless empty, keeps each fitted candidate as a model file, from which a rerun resumes.
	Workdir string
	// Progress, unless nil, is told how far each stage has got. Calls do not overlap.
	Progress func(stage string, done, total int)
}

// Custom is a convex potential of the user's, in the data's own coordinates.
type Custom struct {
	Name      string
	Potential potential.Potential
}

// PaperOptions returns the grids, training and criterion of Vacher and Vialard (2022): 5 Sinkhorn, 11 SSNB and 48 network candidates.
// The grids suit data of about the unit cube's scale.
func PaperOptions() Options {
	return Options{Delta: 1e-3, Tolerance: 1e-5, Folds: 1, Candidates: []string{
		"sinkhorn:eps=0.5,0.1,0.05,0.01,0.005",
		"ssnb:l=0.2,0.5,0.7,0.9:L=0.3,0.5,0.7,0.9,1.3:interpolant=smallest",
		"icnn:recipe=paper:width=64,128,256:negativity=0,0.001,0.01,0.1:moments=0,0.001,0.01,0.1",
	}}
}

func checkDelta(delta float64) error {
	if !(delta >= 0) || math.IsInf(delta, 0) {
		return fmt.Errorf("delta must be a positive number, not %v", delta)
	}
	return nil
}

const mostReplicates = 100

func (o *Options) check(dim int) error {
	switch {
	case !(o.Tolerance >= 0 && o.Tolerance < 1):
		return fmt.Errorf("the tolerance must lie between 0 and 1, not %v", o.Tolerance)
	case sample.FirstBeyond(o.Missing, MaxMagnitude) >= 0:
		return errors.New("a no-data code must be a finite number; empty and NaN cells are missing already")
	case !(o.Reach >= 0 && o.Reach <= MaxMagnitude):
		return fmt.Errorf("the reach must be a positive distance, not %v", o.Reach)
	case o.Replicates < 0 || o.Replicates > mostReplicates:
		return fmt.Errorf("the number of replicates must be from 1 to %d, not %d", mostReplicates, o.Replicates)
	case o.Budget < 0:
		return errors.New("the budget must be positive")
	case o.Curvature != nil && !(o.Curvature.Least > 0 && o.Curvature.Least <= o.Curvature.Greatest && o.Curvature.Greatest <= MaxMagnitude):
		return errors.New("the bound needs curvatures with 0 < γ ≤ M")
	case o.Folds < 0 || o.Folds > split.MostParts:
		return fmt.Errorf("the number of folds must be from 1 to %d, not %d", split.MostParts, o.Folds)
	case o.PCA < 0 || o.PCA > dim:
		return fmt.Errorf("the number of principal components must be from 1 to the %d columns, not %d", dim, o.PCA)
	case (o.TestSource == nil) != (o.TestTarget == nil):
		return errors.New("give a test source and a test target together")
	case o.TestSource != nil && o.Folds > 1:
		return errors.New("give either test samples or a number of folds")
	case len(o.Custom) > 0 && (o.Standardize || o.PCA > 0):
		return errors.New("a custom potential cannot compete after standardising or PCA, which change the cost; transform the data first")
	}
	for _, c := range o.Custom {
		if c.Name == "" || c.Potential == nil || c.Potential.Dim() != dim {
			return fmt.Errorf("custom candidate %q needs a name and a potential of dimension %d", c.Name, dim)
		}
	}
	return checkDelta(o.Delta)
}

// request checks the arguments of a fit, and starts its clock.
func (o *Options) request(source, target Sample) (selection.Request, error) {
	r := selection.Request{
		Families:   families(),
		Candidates: o.Candidates,
		Label:      o.Label,
		Prepare: prepare.Settings{
			KeepOutliers: o.KeepOutliers,
			Standardize:  o.Standardize,
			Components:   o.PCA,
			Unbalanced:   o.Unbalanced || o.Reach > 0,
			Reach:        o.Reach,
			Missing:      o.Missing,
			Seed:         o.Seed,
		},
		Split:      split.Settings{Scoring: prepare.Scoring{Delta: o.Delta, Tolerance: o.Tolerance}, Folds: o.Folds, Seed: o.Seed},
		Bounds:     o.Bounds,
		Curvature:  o.Curvature,
		Replicates: o.Replicates,
		Budget:     policy.Budget{Start: time.Now(), Length: o.Budget},
		Workdir:    o.Workdir,
		Progress:   o.Progress,
	}
	if r.Progress == nil {
		r.Progress = func(string, int, int) {}
	}
	for _, c := range o.Custom {
		r.Custom = append(r.Custom, selection.Custom(c))
	}
	inputs := []Sample{source, target}
	if o.TestSource != nil && o.TestTarget != nil {
		inputs = append(inputs, *o.TestSource, *o.TestTarget)
	}
	var err error
	if r.Inputs, err = prepare.Check(inputs, 0, nil); err != nil {
		return r, err
	}
	return r, o.check(r.Inputs[0].Points.Cols)
}

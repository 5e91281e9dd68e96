// Package clusters fits an affine map for each separated cluster. When the clusters hold the same shares of both samples
// and each stays nearest to its own, no mass crosses the gaps, and the problem falls apart into one for each.
package clusters

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/exactot"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// Family is the "clusters" family. Each cluster has its own shift. Its matrix is common to all, or its own: shrunk or full.
type Family struct{}

// Name implements [family.Family].
func (Family) Name() string { return "clusters" }

// Traits implements [family.Distinctive].
func (Family) Traits() family.Traits { return family.Traits{Structured: true} }

var covariances = []string{"common", "shrunk", "full"}

// Keys implements [family.Family].
func (Family) Keys() []family.Key { return []family.Key{{Name: "covariance", Choices: covariances}} }

const noClusters = "it needs separated clusters in both samples, with like shares"

// Unsuited implements [family.Limited].
func (Family) Unsuited(data *family.Data) string {
	if data.Gates == nil {
		return noClusters
	}
	return ""
}

// Grid implements [family.Family].
func (Family) Grid(given family.Params, data *family.Data) []family.Params {
	if len(given) > 0 || data.Gates == nil {
		return []family.Params{given}
	}
	var grid []family.Params
	for _, covariance := range covariances {
		grid = append(grid, family.Params{"covariance": covariance})
	}
	return grid
}

// Fit implements [family.Family].
func (Family) Fit(ctx context.Context, data *family.Data, params family.Params, _ potential.Potential) (family.Result, error) {
	if data.Gates == nil {
		const needs = "it needs the candidate stack beside it, and separated clusters with like shares in the two samples"
		return family.Result{}, errors.New(needs)
	}
	fits := family.Shared(data, fitsKey{}, func() fits { return fitClusters(data) })
	if fits.err != nil {
		return family.Result{}, fits.err
	}
	f := &potential.Piecewise{Source: data.Gates[0], Target: data.Gates[1], Maps: fits.maps[params.Choice("covariance")]}
	// Each piece meets the pooled potential at its centre, so that the pieces nearly join in the gaps.
	for _, q := range f.Maps {
		centre := potential.Vector(q.From)
		own, pooled := []float64{0}, []float64{0}
		q.Eval(centre, own, centre.Clone())
		data.Gaussian.Eval(centre, pooled, centre.Clone())
		f.Levels = append(f.Levels, pooled[0]-own[0])
	}
	return family.Result{Potential: f}, checkOptimal(ctx, f, data)
}

// checkOptimal refuses a map whose own images could be reached more cheaply by trading rows between clusters.
// J is taken within the pieces, so it would favour clusters that are wrongly paired.
func checkOptimal(ctx context.Context, f *potential.Piecewise, data *family.Data) error {
	const rows, mostTraded = 300, 0.03
	const thinningStream = 0
	rng := rand.New(rand.NewPCG(data.Seed, thinningStream))
	source := sample.Uniform(data.Source.Thin(rows, rng).Matrix)
	_, images, err := potential.Evaluate(ctx, f, source.Matrix)
	if err != nil {
		return err
	}
	plan, err := exactot.Solve(ctx, source, source.At(images), nil)
	if err != nil {
		return err
	}
	pieces := f.Source.Assign(source.Matrix)
	traded := 0.0
	for _, flow := range plan.Moves {
		if pieces[flow.From] != pieces[flow.To] {
			traded += flow.Mass
		}
	}
	if traded > mostTraded {
		return errors.New("moving each cluster onto its match is not the cheapest way")
	}
	return nil
}

type fitsKey struct{}

// fits has, for each kind of covariance, the map of each cluster.
type fits struct {
	maps map[string][]*potential.Quadratic
	err  error
}

func fitClusters(data *family.Data) fits {
	const fewestRows = 10 // for a matrix of its own
	parts, residuals := divide(data)
	_, common, err := fitBoth(residuals)
	if err != nil {
		return fits{err: err}
	}
	maps := map[string][]*potential.Quadratic{}
	for _, part := range parts {
		shifted := data.Gaussian // for a cluster whose rows on one side are all held out
		rows := min(part.Source.Rows, part.Target.Rows)
		if rows > 0 {
			shifted = &potential.Quadratic{A: common.A, From: part.Source.Mean(), To: part.Target.Mean()}
		}
		full, shrunk := shifted, shifted
		if rows >= fewestRows {
			if full, shrunk, err = fitBoth(part); err != nil {
				return fits{err: err}
			}
		}
		for covariance, q := range map[string]*potential.Quadratic{"common": shifted, "shrunk": shrunk, "full": full} {
			maps[covariance] = append(maps[covariance], q)
		}
	}
	return fits{maps: maps}
}

func fitBoth(pair sample.Pair) (full, shrunk *potential.Quadratic, err error) {
	if full, err = gaussian.Fit(pair.Source, pair.Target); err != nil {
		return nil, nil, err
	}
	shrunk, err = gaussian.Shrink(full, pair.Source, pair.Target)
	return full, shrunk, err
}

// divide returns the rows of each cluster, and all the rows less their clusters' means.
func divide(data *family.Data) (parts []sample.Pair, residuals sample.Pair) {
	count := int(slices.Max(data.Gates[0].Pieces)) + 1
	divideSide := func(s sample.Set, gate potential.Gate) ([]sample.Set, sample.Set) {
		rows := cluster.Members(gate.Assign(s.Matrix), count)
		clusters := make([]sample.Set, count)
		centred := s.Clone()
		for k := range clusters {
			clusters[k] = s.Subset(rows[k])
			mean := clusters[k].Mean()
			for _, i := range rows[k] {
				floats.Sub(centred.Row(i), mean)
			}
		}
		return clusters, s.At(centred)
	}
	var sources, targets []sample.Set
	sources, residuals.Source = divideSide(data.Source, data.Gates[0])
	targets, residuals.Target = divideSide(data.Target, data.Gates[1])
	for k := range count {
		parts = append(parts, sample.Pair{Source: sources[k], Target: targets[k]})
	}
	return parts, residuals
}

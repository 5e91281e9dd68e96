package sinkhorn

import (
	"context"
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/numeric/softmax"
	"brenier.example/brenier/internal/numeric/spatial"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// start is an estimate of the dual, the conjugate potential at the targets, and an ε that it suits.
type start struct {
	eps  float64
	dual []float64
	// coarse is the solution between condensed samples that it came from, if any.
	coarse *Potential
}

// start takes the dual from a coarser problem, the neighbour or the guide. scale is the product of the samples' deviations.
func (s Settings) start(ctx context.Context, source, target sample.Set, scale float64) (start, error) {
	const (
		coarsenFrom, coarsening = 2048, 8
		coarseTolerance         = 1e-3
	)
	neighbour := s.Neighbour
	if neighbour != nil && !slices.Equal(neighbour.targets.Data, target.Data) {
		neighbour = nil
	}
	if source.Cols <= softmax.SkippingDim && min(source.Rows, target.Rows) >= coarsenFrom {
		sides, lost := [2]sample.Set{source, target}, [2]float64{}
		parallel.For(2, func(k int) { sides[k], lost[k] = spatial.Condense(sides[k], sides[k].Rows/coarsening) })
		// Under the variance within a cell, the coarse plan sees only its own grain.
		s.Eps = max(s.Eps, 2*scale*(lost[0]+lost[1]))
		s.Tolerance = max(s.Tolerance, coarseTolerance)
		s.Neighbour = nil
		if neighbour == nil || neighbour.eps > s.Eps {
			if neighbour != nil {
				s.Neighbour = neighbour.coarse
			}
			return s.refine(ctx, sides[0], sides[1], target.Matrix)
		}
	}
	if neighbour != nil {
		return start{eps: neighbour.eps, dual: neighbour.dual(target.Weights)}, nil
	}
	guide := s.Guide
	if guide == nil {
		origin := make([]float64, target.Cols)
		guide = &potential.Quadratic{A: potential.ScalarForm(1), From: origin, To: origin}
	}
	dual, _, err := potential.Evaluate(ctx, guide.Conjugate(), target.Matrix)
	return start{eps: scale, dual: dual}, err
}

// refine solves between condensed samples, and extends that solution's conjugate to the given points.
func (s Settings) refine(ctx context.Context, source, target sample.Set, points sample.Matrix) (start, error) {
	fit, err := Fit(ctx, source, target, s)
	if err != nil {
		return start{}, err
	}
	source = source.Subset(softmax.SupportOrder(source.Matrix))
	bias, _, err := potential.Evaluate(ctx, fit.Potential.Fast(), source.Matrix)
	if err != nil {
		return start{}, err
	}
	for i, w := range source.Weights {
		bias[i] = math.Log(w) - bias[i]/s.Eps
	}
	dual, _, err := potential.Evaluate(ctx, New(s.Eps, source.Matrix, bias).Fast(), points)
	return start{s.Eps, dual, fit.Potential}, err
}

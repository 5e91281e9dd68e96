package softmax

import (
	"context"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// This file has the reductions for low dimension, which visit only the runs of points that a sieve cannot rule out.

var coordinateRows = []int32{0, 1, 2, 3}

// span returns the part of a padded row that a run covers. Only the last run of a support can end in padding.
func span[T kernel.Float](row []T, r run) []T { return row[r.lo:kernel.Padded[T](r.hi)] }

func (s *Support[T]) nearbyMoments(x sample.Matrix, rows []int, scale float64, bias Bias[T], out Moments) {
	features := s.byFeature()
	count := s.dim
	if out.Covariance.Cols > 0 {
		count = features.Rows
	}
	scratch := kernel.Borrow[T](3, max(s.count, features.Rows))
	defer scratch.Release()
	sums := scratch.Row(1)[:count]
	factors := make([]T, s.dim)
	const usualRuns = 32
	runs := make([]run, 0, usualRuns)
	mask := kernel.NewMask(len(s.blocks))
	ceilings := scratch.Row(2)[:kernel.Padded[T](len(s.blocks))]
	for _, i := range rows {
		toBaseTwo(factors, x.Row(i), scale)
		bias.sieve.mark(mask, ceilings, factors, negligible[T]())
		runs = appendRuns(runs[:0], mask, s.count)
		weights := scratch.Row(0)[:0]
		for _, r := range runs {
			at := len(weights)
			weights = append(weights, span(bias.row, r)...)
			kernel.Combine(weights[at:], factors, coordinateRows[:s.dim], features.Columns(r.lo, r.hi))
		}
		top := kernel.Max(weights)
		total := kernel.Exp2(weights, weights, top)
		clear(sums)
		for _, r := range runs {
			used := kernel.AddDots(sums, weights, features.Columns(r.lo, r.hi))
			weights = weights[used:]
		}
		store(out, i, top, total, sums)
	}
}

// sweepNearby gathers, for each group of rows, the points within its reach, and sweeps those.
func (c *Coupling[T]) sweepNearby(ctx context.Context, lo, hi int, rise float64, whole columns[T]) {
	d := c.support.dim
	features := c.support.byFeature()
	// The scratch rows are d coordinates, and then the biases, masses, squares and ceilings.
	scratch := kernel.Borrow[T](d+4, c.support.count)
	defer scratch.Release()
	var runs []run
	mask := kernel.NewMask(len(c.sieve.blocks))
	ceilings := scratch.Row(d + 3)[:kernel.Padded[T](len(c.sieve.blocks))]
	for lo < hi && ctx.Err() == nil {
		end := c.reach(mask, ceilings, lo, hi)
		runs = appendRuns(runs[:0], mask, c.support.count)
		width := 0
		for _, r := range runs {
			width += len(span(c.bias, r))
		}
		gathered := scratch.Columns(0, width)
		near := columns[T]{panels: kernel.Panels[T]{gathered.Slice(0, d)}, bias: gathered.Row(d), masses: gathered.Row(d + 1)}
		if whole.squares != nil {
			near.squares = gathered.Row(d + 2)
		}
		eachRun := func(move func(gathered, whole []T), near, whole []T) {
			for _, r := range runs {
				part := span(whole, r)
				move(near[:len(part)], part)
				near = near[len(part):]
			}
		}
		fetch := func(gathered, whole []T) { copy(gathered, whole) }
		put := func(gathered, whole []T) { copy(whole, gathered) }
		for k := range d {
			eachRun(fetch, gathered.Row(k), features.Row(k))
		}
		eachRun(fetch, near.bias, whole.bias)
		eachRun(fetch, near.masses, whole.masses)
		if near.squares != nil {
			eachRun(fetch, near.squares, whole.squares)
		}
		c.sweep(ctx, lo, end, rise, near)
		eachRun(put, near.masses, whole.masses)
		if near.squares != nil {
			eachRun(put, near.squares, whole.squares)
		}
		lo = end
	}
}

// reach marks the blocks within reach of the rows from lo to end. It takes as many groups of rows as reach about the same ones,
// since gathering and the first and last tiles are paid for once.
func (c *Coupling[T]) reach(all kernel.Mask, ceilings []T, lo, hi int) (end int) {
	const waste = 1.2 // the most blocks that the groups may reach together, as a multiple of the fewest that one reaches
	spare := make(kernel.Mask, 2*len(all))
	row, group := spare[:len(all)], spare[len(all):]
	least := len(c.sieve.blocks)
	clear(all)
	for end = lo; end < hi && float64(all.Count()) <= waste*float64(least); end = min(end+groupRows, hi) {
		if all.Count() == len(c.sieve.blocks) {
			return hi
		}
		clear(group)
		for i := end; i < min(end+groupRows, hi); i++ {
			c.sieve.mark(row, ceilings, c.scaled.Data[i*c.scaled.Cols:], c.depth)
			group.Add(row)
		}
		all.Add(group)
		least = min(least, group.Count())
	}
	return end
}

package softmax

import (
	"math"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/sample"
)

// Moments receives, for each row, the log-sum-exp of its logits and the moments of the support under their softmax.
type Moments struct {
	LogSum []float64
	Mean   sample.Matrix
	// Covariance has dim² columns, or none if it is not wanted.
	Covariance sample.Matrix
}

// Moments reduces the given rows of x into the same rows of out.
func (s *Support[T]) Moments(x sample.Matrix, rows []int, scale float64, bias Bias[T], out Moments) {
	if s.blocks != nil {
		s.nearbyMoments(x, rows, scale, bias, out)
		return
	}
	features := s.first()
	if out.Covariance.Cols > 0 {
		features = s.second()
	}
	// Rows with few logits that are not negligible visit only those.
	vectors := kernel.Padded[T](features.Cols) / kernel.Padded[T](1)
	sparseLimit := s.count * vectors / (8 + 3*vectors)

	tile := min(len(rows), max(s.tileRows(), 2*kernel.TileRows))
	scaled := kernel.Borrow[T](tile, s.dim)
	defer scaled.Release()
	logits := kernel.Borrow[T](tile, s.count)
	defer logits.Release()
	sums := kernel.Borrow[T](tile, features.Cols)
	defer sums.Release()
	mask := kernel.NewMask(s.count)
	const usualColumns = 256
	columns := make([]int32, 0, min(sparseLimit, usualColumns))
	var dense [mostTiles * kernel.TileRows]struct {
		row      int
		top, sum T
	}
	for ; len(rows) > 0; rows = rows[min(tile, len(rows)):] {
		batch := rows[:min(tile, len(rows))]
		for k, i := range batch {
			toBaseTwo(scaled.Row(k), x.Row(i), scale)
		}
		s.panels.Dots(logits.Slice(0, len(batch)), scaled.Mat, bias.row)
		denseRows := 0
		for k, i := range batch {
			row := logits.Row(k)
			top := kernel.Max(row)
			count := kernel.Above(mask, row, top-T(negligible[T]()))
			if count > sparseLimit || count == 0 {
				slot := &dense[denseRows]
				slot.row, slot.top = i, top
				slot.sum = kernel.Exp2(logits.Row(denseRows), row, top)
				denseRows++
				continue
			}
			columns = mask.AppendTo(columns[:0])
			kept := gather(row, columns)
			sum := kernel.Exp2(kept, kept, top)
			clear(sums.Row(0))
			kernel.Combine(sums.Row(0), kept, columns, features)
			store(out, i, top, sum, sums.Row(0))
		}
		kernel.Mul(sums.Slice(0, denseRows), logits.Mat, features, nil)
		for k, slot := range dense[:denseRows] {
			store(out, slot.row, slot.top, slot.sum, sums.Row(k))
		}
	}
}

// gather moves the given columns to the front of row, and returns them padded.
func gather[T kernel.Float](row []T, columns []int32) []T {
	for k, j := range columns {
		row[k] = row[j]
	}
	kept := row[:kernel.Padded[T](len(columns))]
	for k := len(columns); k < len(kept); k++ {
		kept[k] = kernel.Absent
	}
	return kept
}

// store writes row i of out, given its largest logit in bits, and the sums of its weights and of its weighted features.
func store[T kernel.Float](out Moments, i int, top, total T, sums []T) {
	out.LogSum[i] = float64(top)*math.Ln2 + math.Log(float64(total))
	mean := out.Mean.Row(i)
	share := 1 / float64(total)
	for k := range mean {
		mean[k] = float64(sums[k]) * share
	}
	if out.Covariance.Cols == 0 {
		return
	}
	d := len(mean)
	covariance := out.Covariance.Row(i)
	products := sums[d:]
	for a, meanA := range mean {
		for b, meanB := range mean[:a+1] {
			c := float64(products[b])*share - meanA*meanB
			covariance[a*d+b], covariance[b*d+a] = c, c
		}
		products = products[a+1:]
	}
}

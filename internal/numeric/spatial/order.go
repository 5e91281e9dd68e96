// Package spatial groups points that lie close together.
package spatial

import (
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Order lists the rows so that each run of block rows is compact, and so is each half, quarter and so on of those runs:
// the leaves of a k-d tree that halves b blocks after the first b/2.
func Order(points sample.Matrix, block int) []int {
	items := make([]item, points.Rows)
	for i := range items {
		items[i].row = i
	}
	arrange(points, items, block)
	rows := make([]int, len(items))
	for k, it := range items {
		rows[k] = it.row
	}
	return rows
}

type item struct {
	key float64
	row int
}

func arrange(points sample.Matrix, items []item, block int) {
	const probes, parallelFrom = 48, 1 << 14
	blocks := (len(items) + block - 1) / block
	if blocks < 2 {
		return
	}
	axis, widest := 0, -1.0
	for k := range points.Cols {
		var sum, squares, count float64
		first := points.Row(items[0].row)[k]
		for at := 0; at < len(items); at += 1 + len(items)/probes {
			v := points.Row(items[at].row)[k] - first
			sum += v
			squares += v * v
			count++
		}
		spread := squares - sum*sum/count
		if spread > widest {
			axis, widest = k, spread
		}
	}
	for at := range items {
		items[at].key = points.Data[items[at].row*points.Cols+axis]
	}
	cut := blocks / 2 * block
	selectLeast(items, cut)
	if len(items) < parallelFrom {
		arrange(points, items[:cut], block)
		arrange(points, items[cut:], block)
		return
	}
	halves := [2][]item{items[:cut], items[cut:]}
	parallel.For(2, func(half int) { arrange(points, halves[half], block) })
}

// selectLeast moves the count least keys to the front (Hoare's selection).
func selectLeast(items []item, count int) {
	// Pivots come from the high bits of Knuth's 64-bit linear congruential generator.
	const multiplier, increment = 6364136223846793005, 1442695040888963407
	state := uint64(len(items))
	lo, hi := 0, len(items)-1
	for lo < hi {
		state = state*multiplier + increment
		pivot := items[lo+int(state>>33)%(hi-lo+1)].key
		i, j := lo, hi
		for i <= j {
			for items[i].key < pivot {
				i++
			}
			for items[j].key > pivot {
				j--
			}
			if i <= j {
				items[i], items[j] = items[j], items[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case count <= j:
			hi = j
		case count >= i:
			lo = i
		default:
			return
		}
	}
}

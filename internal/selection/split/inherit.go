package split

import (
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/sample"
)

// Inheritance lets a problem on some of another's rows hold out the same rows in each fold. The rows are known by their values.
type Inheritance struct {
	// parts is the number of parts, of which the first kept are folds.
	parts, kept int
	partOf      [2]map[uint64]int8
}

// Inheritance returns the folds for another problem to inherit. p is the one that they were cut from.
// The result is nil if it has test samples.
func (f *Folds) Inheritance(p *prepare.Problem) *Inheritance {
	if p.Test != nil {
		return nil
	}
	h := &Inheritance{parts: f.partition.parts, kept: len(f.Kept)}
	for side, raw := range p.Raw.Sides() {
		h.partOf[side] = make(map[uint64]int8, raw.Rows)
		for i, part := range f.partition.part[side] {
			if part != shared {
				h.partOf[side][prepare.Hash(raw.Row(i))] = int8((int(part) - f.first + h.parts) % h.parts)
			}
		}
	}
	return h
}

// cut returns the partition of a problem, and those of its parts that leave enough rows on both sides to be folds.
func (h *Inheritance) cut(p *prepare.Problem, seed uint64) (partition Partition, folds []int) {
	partition = Partition{pair: p.Pair, parts: h.parts}
	rng := policy.Labels.Rand(seed, 0)
	for side, raw := range p.Raw.Sides() {
		for i := range raw.Rows {
			part, known := h.partOf[side][prepare.Hash(raw.Row(i))]
			switch {
			case raw.DrawsAt(i) > 1 && raw.Groups == nil:
				part = shared
			case !known:
				part = int8(rng.IntN(h.parts))
			}
			partition.part[side] = append(partition.part[side], part)
		}
	}
	for k := range h.kept {
		train, test := partition.HoldOut(k)
		if fewest(train) >= 2 && fewest(test) >= 1 {
			folds = append(folds, k)
		}
	}
	return partition, folds
}

func fewest(pair sample.Pair) int { return min(pair.Source.Rows, pair.Target.Rows) }

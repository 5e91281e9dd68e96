package prepare

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// balanceClusters labels the separated clusters that the samples have in common, and gives each the same share of both,
// if their shares differ by no more than chance. Otherwise a flexible map would tear the clusters to match their chance counts,
// which J hardly sees, and those counts would be most of the noise in an affine map too.
func (p *Problem) balanceClusters(rare [2][]bool, seed uint64) error {
	const mostRows = 3000
	var found [2]cluster.Clustering
	thin := p.Thin(mostRows, policy.Clusters.Rand(seed, 2))
	parallel.For(2, func(side int) {
		points, whole := thin.Sides()[side].Matrix, p.Sides()[side]
		if rare[side] != nil && points.Rows < whole.Rows { // a subsample may have missed them
			var rows []int
			for i, isRare := range rare[side] {
				if isRare && len(rows) < mostRows/10 {
					rows = append(rows, i)
				}
			}
			points = sample.Concat(points, whole.Take(rows))
		}
		found[side] = cluster.Find(points, policy.Clusters.Rand(seed, side))
	})
	if min(found[0].Centres.Rows, found[1].Centres.Rows) < 2 {
		return nil
	}
	pilot, err := gaussian.Fit(thin.Source, thin.Target)
	if err != nil {
		return err
	}
	_, moved, err := potential.Evaluate(context.Background(), pilot, found[0].Centres)
	if err != nil {
		return err
	}
	labelOf, count := matchClusters(moved, found[1].Centres)
	if count < 2 {
		return nil
	}

	labelled, gates := p.Pair, make([]potential.Gate, 2)
	for side, s := range []*sample.Set{&labelled.Source, &labelled.Target} {
		gates[side].Centres = found[side].Cells
		for _, c := range found[side].ClusterOf {
			gates[side].Pieces = append(gates[side].Pieces, labelOf[side][c])
		}
		s.Labels = gates[side].Assign(s.Matrix)
	}
	if sharesAgree(labelled, count) {
		p.Pair, p.Gates = labelled.EqualShares(), gates
		p.note("The samples have %d separated clusters whose shares differ by no more than chance, so each was given the same share of both.", count)
	}
	return nil
}

// matchClusters links each cluster to the nearest on the other side, and gives one label to all that are linked.
func matchClusters(source, target sample.Matrix) (labelOf [2][]int32, count int) {
	// The source's clusters come first, and then the target's.
	labels := make([]int32, source.Rows+target.Rows)
	for c := range labels {
		labels[c] = int32(c)
	}
	link := func(from, to int) {
		old, joined := labels[from], labels[source.Rows+to]
		for c := range labels {
			if labels[c] == old {
				labels[c] = joined
			}
		}
	}
	for from, to := range cluster.Nearest(source, target) {
		link(from, int(to))
	}
	for to, from := range cluster.Nearest(target, source) {
		link(int(from), to)
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(labels)))
	for c, label := range labels {
		labels[c] = int32(slices.Index(distinct, label))
	}
	return [2][]int32{labels[:source.Rows], labels[source.Rows:]}, len(distinct)
}

// sharesAgree tests each label's difference in share against its standard error.
func sharesAgree(labelled sample.Pair, count int) bool {
	limit := distuv.UnitNormal.Quantile(1 - policy.SharesDiffer/2/float64(count))
	plain := labelled
	plain.Source.Labels, plain.Target.Labels = nil, nil
	indicator := func(s sample.Set, label int, value float64) []float64 {
		terms := make([]float64, s.Rows)
		for i, own := range s.Labels {
			if int(own) == label {
				terms[i] = value
			}
		}
		return terms
	}
	for label := range count {
		difference := plain.Mean(indicator(labelled.Source, label, 1), indicator(labelled.Target, label, -1))
		if math.Abs(difference.Value) > limit*difference.Stderr+1e-12 {
			return false
		}
	}
	return true
}

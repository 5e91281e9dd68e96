package prepare

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier/family/gaussian"
	"brenier.example/brenier/internal/numeric/cluster"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// clusterSearch is the separated clusters of the two samples.
type clusterSearch struct {
	// rows are those that were searched.
	rows  sample.Pair
	found [2]cluster.Clustering
	// alignment lays the source's clusters on the target's, whatever their shares. It is found only when needed.
	alignment func() potential.Affine
}

func (p *Problem) findClusters(rare [2][]bool, seed uint64) clusterSearch {
	const mostRows = 3000
	c := clusterSearch{rows: p.Thin(mostRows, policy.Clusters.Rand(seed, policy.ClusterRows))}
	parallel.For(2, func(side int) {
		points, whole := c.rows.Sides()[side].Matrix, p.Sides()[side]
		if rare[side] != nil && points.Rows < whole.Rows { // a subsample may have missed them
			var rows []int
			for i, isRare := range rare[side] {
				if isRare && len(rows) < mostRows/10 {
					rows = append(rows, i)
				}
			}
			points = sample.Concat(points, whole.Take(rows))
		}
		c.found[side] = cluster.Find(points, policy.Clusters.Rand(seed, side))
	})
	c.alignment = sync.OnceValue(func() potential.Affine {
		const rowsToCheck = 500
		source, target := newClusterLayout(c.rows.Source, c.found[0]), newClusterLayout(c.rows.Target, c.found[1])
		byCentres := alignClusters(source, target, p.Frame.Into(&p.Frame.Source, &p.Frame.Target))
		few := c.rows.Thin(rowsToCheck, policy.Clusters.Rand(seed, policy.AlignmentRows))
		return betterCovering(few, byCentres, alignRanges(c.rows, byCentres.Scale))
	})
	return c
}

// parts joins the clusters that lie near each other once the source's centres are moved, and returns the gates of the parts.
func (c clusterSearch) parts(moved sample.Matrix) (gates []potential.Gate, count int) {
	labelOf, count := matchClusters(moved, c.found[1].Centres)
	for side, found := range c.found {
		gate := potential.Gate{Centres: found.Cells}
		for _, k := range found.ClusterOf {
			gate.Pieces = append(gate.Pieces, labelOf[side][k])
		}
		gates = append(gates, gate)
	}
	return gates, count
}

func (c clusterSearch) partsIgnoringShares() (gates []potential.Gate, count int) {
	return c.parts(c.alignment().Apply(c.found[0].Centres))
}

func (c clusterSearch) onePart() []potential.Gate {
	all := potential.Gate{Centres: sample.NewMatrix(1, c.rows.Source.Cols), Pieces: []int32{0}}
	return []potential.Gate{all, all}
}

// balanceClusters labels the separated clusters that the samples have in common, and gives each the same share of both,
// if their shares differ by no more than chance. Otherwise a flexible map would tear the clusters to match their chance counts,
// which J hardly sees, and those counts would be most of the noise in an affine map too.
func (p *Problem) balanceClusters(ctx context.Context, c clusterSearch) (balanced bool, err error) {
	if min(c.found[0].Centres.Rows, c.found[1].Centres.Rows) < 2 {
		return false, nil
	}
	pilot, err := gaussian.Fit(c.rows.Source, c.rows.Target)
	if err != nil {
		return false, err
	}
	_, moved, err := potential.Evaluate(ctx, pilot, c.found[0].Centres)
	if err != nil {
		return false, err
	}
	gates, count := c.parts(moved)
	if count < 2 || !sharesAgree(labelled(p.Pair, gates), count) {
		return false, nil
	}
	p.label(gates)
	// Clusters that were joined into one part may still differ in share.
	what := "separated groups of clusters"
	balanced = count == min(c.found[0].Centres.Rows, c.found[1].Centres.Rows)
	if balanced {
		what = "separated clusters"
	}
	p.note("The samples have %d %s whose shares differ by no more than chance, so each was given the same share of both.", count, what)
	return balanced, nil
}

// noteCrossing says how much mass a balanced map must carry from one cluster to another.
func (p *Problem) noteCrossing(c clusterSearch) {
	const notable = 0.01
	if min(c.found[0].Centres.Rows, c.found[1].Centres.Rows) < 2 {
		return
	}
	gates, count := c.partsIgnoringShares()
	rows := labelled(p.Pair, gates)
	if count < 2 || sharesAgree(rows, count) {
		// The clusters that have a partner agree, but one may have none.
		gates, count = c.clustersOfTheRicherSide()
		rows = labelled(p.Pair, gates)
		if sharesAgree(rows, count) {
			return
		}
	}
	excess := make([]float64, count)
	for side, sign := range []float64{1, -1} {
		s := rows.Sides()[side]
		for i, label := range s.Labels {
			excess[label] += sign * s.Weights[i]
		}
	}
	if carried := floats.Norm(excess, 1) / 2; carried >= notable {
		p.note("The samples' clusters differ in share, so the map carries about %.0f%% of the mass from one cluster to another. "+
			"If each should keep to its own, give their labels with --label, or fit with --unbalanced.", 100*carried)
	}
}

// clustersOfTheRicherSide divides both samples, once aligned, as the one with more clusters is divided.
func (c clusterSearch) clustersOfTheRicherSide() (gates []potential.Gate, count int) {
	gatesOf := func(found cluster.Clustering, inSource, inTarget sample.Matrix) ([]potential.Gate, int) {
		both := []potential.Gate{{Centres: inSource, Pieces: found.ClusterOf}, {Centres: inTarget, Pieces: found.ClusterOf}}
		return both, found.Centres.Rows
	}
	source, target := c.found[0], c.found[1]
	if source.Centres.Rows >= target.Centres.Rows {
		return gatesOf(source, source.Cells, c.alignment().Apply(source.Cells))
	}
	return gatesOf(target, c.alignment().Inverse().Apply(target.Cells), target.Cells)
}

func labelled(pair sample.Pair, gates []potential.Gate) sample.Pair {
	pair.Source.Labels, pair.Target.Labels = gates[0].Assign(pair.Source.Matrix), gates[1].Assign(pair.Target.Matrix)
	return pair
}

// label gives each piece of the gates one share of both samples, in every fold.
func (p *Problem) label(gates []potential.Gate) {
	p.Pair, p.Gates = labelled(p.Pair, gates).EqualShares(), gates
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
	const rounding = 1e-12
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
		if math.Abs(difference.Value) > limit*difference.Stderr+rounding {
			return false
		}
	}
	return true
}

package judge

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"brenier.example/brenier/internal/numeric/twosample"
)

// OfLabel is one label's verdict, and its share of the source rows. The verdict is nil if the label has too few rows for one.
type OfLabel struct {
	Name  string
	Share float64
	*Judgement
}

// CombineWith turns the pooled map's verdict into one on the model as it is saved, in which each label has its own map.
// The labels divide the false-alarm rate between them. The changes, the gains and the distances stay the pooled ones.
func (j *Judgement) CombineWith(labels []OfLabel) {
	labels = slices.DeleteFunc(slices.Clone(labels), func(l OfLabel) bool { return l.Judgement == nil })
	if len(labels) == 0 {
		return
	}
	j.matchAll(labels)

	least, apart := 1.0, false
	j.distances = [2]float64{}
	for _, l := range labels {
		least = min(least, *l.EffectP*float64(len(labels)))
		apart = apart || l.apart
		j.distances[0] += l.Share * l.distances[0]
		j.distances[1] += l.Share * l.distances[1]
	}
	if *j.EffectP > twosample.LeastP { // the pooled test and the labels' get half each
		j.EffectP = new(min(1, 2*min(least, *j.EffectP)))
	}
	j.apart = apart
	j.stateRemoved()
	j.poolColumns(labels)
}

// matchAll fails the model if one label misses beyond doubt, or if more labels fail their own tests than chance explains.
func (j *Judgement) matchAll(labels []OfLabel) {
	const singleShare = 0.8 // of the false-alarm rate
	j.Misses, j.TestedRows = nil, [2]int{}
	var tested, failed, decided float64
	var reason string
	for _, l := range labels {
		j.TestedRows[0] += l.TestedRows[0]
		j.TestedRows[1] += l.TestedRows[1]
		if l.Matches == nil {
			reason = l.Undecided
			continue
		}
		tested++
		decided += l.Share
		if !*l.Matches {
			failed++
		}
	}
	soManyFail := distuv.Binomial{N: tested, P: twosample.Level}.Survival(failed-1) / (1 - singleShare)

	couldNotFail := false
	for _, l := range labels {
		if l.Matches == nil {
			continue
		}
		couldNotFail = couldNotFail || !*l.Matches && l.leastP*tested/singleShare >= twosample.Level
		for _, miss := range l.Misses {
			miss.Label = l.Name
			miss.P = min(miss.P*tested/singleShare, max(miss.P, soManyFail))
			if miss.P < twosample.Level {
				j.Misses = append(j.Misses, miss)
			}
		}
	}
	j.conclude()

	const most = 0.5 // of the rows
	switch {
	case !*j.Matches:
	case couldNotFail:
		j.leaveUndecided(tooFewGroups)
	case decided < most && reason != "":
		j.leaveUndecided("in most labels " + reason)
	}
}

// poolColumns gives each column the labels' mean gap and sampling error, and then shortens the labels' own rankings,
// which for many labels of wide data would be most of the model.
func (j *Judgement) poolColumns(labels []OfLabel) {
	const fewestKept, mostKeptInAll = 20, 100_000
	gaps, total := make([]float64, len(j.Changes)), 0.0
	for _, l := range labels {
		total += l.Share
		for _, change := range l.Changes {
			gaps[change.Position-1] += l.Share * change.Gap
		}
		l.Changes = l.Changes[:min(len(l.Changes), max(fewestKept, mostKeptInAll/len(labels)))]
	}
	for k, change := range j.Changes {
		j.Changes[k].Gap = gaps[change.Position-1] / total
	}
	if j.SamplingError == nil {
		return
	}

	// A label without a verdict has the pooled map, and so its error.
	pooledShare := max(0, 1-total)
	variances := make([]float64, len(j.Changes))
	replicates := j.SamplingError.Replicates
	for k := range variances {
		variances[k] = pooledShare * j.variances[k]
	}
	for _, l := range labels {
		own := j
		if l.SamplingError != nil {
			own = l.Judgement
		}
		replicates = min(replicates, own.SamplingError.Replicates)
		for k, variance := range own.variances {
			variances[k] += l.Share * variance
		}
	}
	j.StateSamplingError(replicates, variances)
}

package sample

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Z95 is the half-width of a 95% interval, in standard errors.
const Z95 = 1.96

// Estimate is a statistic of random samples.
type Estimate struct {
	Value, Stderr float64
	// Freedom is the number of degrees of freedom behind Stderr.
	Freedom float64
}

// Widened returns the standard error enlarged by Student's t, so that [Z95] of it is a 95% interval however few the groups.
func (e Estimate) Widened() float64 {
	const enough, plenty = 15, 1000 // degrees of freedom
	const upperEnd = 0.975          // of a 95% interval
	switch {
	case !(e.Freedom < plenty):
		return e.Stderr
	case e.Freedom > enough: // the series of Cornish and Fisher is then good to four digits, and far faster
		const z2 = Z95 * Z95
		return e.Stderr * (1 + (z2+1)/(4*e.Freedom) + (5*z2*z2+16*z2+3)/(96*e.Freedom*e.Freedom))
	}
	return e.Stderr * e.student().Quantile(upperEnd) / Z95
}

// P returns the two-sided p-value of the true value being zero.
func (e Estimate) P() float64 {
	if e.Stderr == 0 && e.Value != 0 {
		return 0
	}
	return 2 * e.student().Survival(math.Abs(e.Value)/cmp.Or(e.Stderr, 1))
}

func (e Estimate) student() distuv.StudentsT {
	const most = 1e6
	return distuv.StudentsT{Sigma: 1, Nu: min(max(e.Freedom, 1), most)}
}

// Mean estimates the source's mean of some terms plus the target's mean of others.
//
// A group counts as one draw, across both samples; a sample that has a single group falls back on its points.
// Each residual is corrected for its own pull on the mean: a point's so that the variance is unbiased, and a group's as the
// jackknife does, which errs on the safe side where there are few. The degrees of freedom are Satterthwaite's.
// The labels' shares are taken as fixed, so only the spread within each label counts.
func (p Pair) Mean(sourceTerms, targetTerms []float64) Estimate {
	var e Estimate
	var parts []variancePart
	withinGroups := 0.0
	groupCount := max(codeCount(p.Source.Groups), codeCount(p.Target.Groups))
	groupResiduals, groupMasses := make([]float64, groupCount), make([]float64, groupCount)
	for side, s := range p.Sides() {
		terms := [2][]float64{sourceTerms, targetTerms}[side]
		e.Value += floats.Dot(s.Weights, terms)
		residuals, shares := s.residuals(terms)
		points := s.pointVariance(residuals, shares)
		if s.GroupCount() < 2 {
			parts = append(parts, points)
			continue
		}
		withinGroups += points.variance
		masses := totalsBy(s.Groups, groupCount, s.Weights)
		for g, residual := range totalsBy(s.Groups, groupCount, residuals) {
			groupResiduals[g] += residual / unexplained(masses[g])
			groupMasses[g] += masses[g]
		}
	}
	// A few groups can agree by luck. They are never taken to say more than independent points would.
	groups := groupVariance(groupResiduals, groupMasses)
	groups.variance = max(groups.variance, withinGroups)
	parts = append(parts, groups)

	variance, unsteadiness := 0.0, 0.0
	for _, part := range parts {
		variance += part.variance
		unsteadiness += part.variance * part.variance / max(part.freedom, 1)
	}
	e.Stderr = math.Sqrt(variance)
	e.Freedom = math.Inf(1)
	if unsteadiness > 0 {
		e.Freedom = variance * variance / unsteadiness
	}
	return e
}

// variancePart is an independent part of a mean's variance.
type variancePart struct{ variance, freedom float64 }

// unexplained is the share of a draw's variance that is left in its residual, when it holds the given share of the mean.
func unexplained(share float64) float64 {
	const least = 1e-3
	return max(1-share, least)
}

// residuals returns each point's weight times its term's distance from the mean of its label, and its share of that label.
func (s Set) residuals(terms []float64) (residuals, shares []float64) {
	labels := s.Labels
	if labels == nil {
		labels = make([]int32, s.Rows)
	}
	residuals = floats.MulTo(make([]float64, s.Rows), s.Weights, terms)
	shares = make([]float64, s.Rows)
	sums := totalsBy(labels, codeCount(labels), residuals)
	masses := totalsBy(labels, codeCount(labels), s.Weights)
	for i, label := range labels {
		shares[i] = s.Weights[i] / masses[label]
		residuals[i] -= shares[i] * sums[label]
	}
	return residuals, shares
}

func (s Set) pointVariance(residuals, shares []float64) variancePart {
	var variance, squares, fourths float64
	for i, residual := range residuals {
		draws := s.DrawsAt(i)
		variance += residual * residual / draws / unexplained(shares[i]/draws)
		square := s.Weights[i] * s.Weights[i] / draws
		squares += square
		fourths += square * square / draws
	}
	return variancePart{variance, squares*squares/fourths - 1}
}

func groupVariance(residuals, masses []float64) variancePart {
	var squares, fourths float64
	for _, mass := range masses {
		squares += mass * mass
		fourths += mass * mass * mass * mass
	}
	if fourths == 0 {
		return variancePart{}
	}
	return variancePart{floats.Dot(residuals, residuals), squares*squares/fourths - 1}
}

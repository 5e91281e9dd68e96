package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"brenier.example/brenier/internal/numeric/twosample"
	"brenier.example/brenier/internal/selection/policy"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// A miss in a smaller share of the rows than trifle does not matter, unless it is values that the target never has.
const trifle, impossibleTrifle = 0.02, 0.005

// fewestRows is the number of rows a side under which even a gap of a quarter of the rows would often go unseen.
const fewestRows = 50

const tooFewRows = "there are too few rows to tell; it takes about %d held-out rows of each sample, and more if their weights are uneven"

const tooFewGroups = "there are too few groups to tell a miss from the differences between groups"

// HeldOut is source rows, their images under maps that did not see them, and target rows that those maps did not see either.
// All are in the user's units.
type HeldOut struct {
	Source, Moved, Target sample.Set
	// Inflation is that of [twosample.Settings].
	Inflation float64
}

// testMatch says whether the moved rows pass for the target's. It also returns each column's gap.
func (j *Judgement) testMatch(h HeldOut, columns []string, seed uint64) (gaps []float64) {
	// With too few groups to shuffle, rows are shuffled. That errs only towards a miss, so a pass still stands.
	// A miss stands only if it is larger than any group differs from the rest of its own sample.
	fewGroups := twosample.TooFewGroups(h.Moved, h.Target)
	moved, target := h.withoutRounding(), h.Target
	if fewGroups {
		moved.Groups, target.Groups = nil, nil
	}
	result := twosample.Compare(moved, target, twosample.Settings{Inflation: h.Inflation}, policy.Verdict.Rand(seed, policy.MatchTest))
	j.TestedRows, j.leastP = result.Rows, result.LeastP

	for k, column := range result.Columns {
		gaps = append(gaps, column.Gap)
		if column.P < twosample.Level {
			j.Misses = append(j.Misses, columnMiss(column, prepare.ColumnName(columns, k)))
		}
	}
	// A failing column is enough to set the whole rows apart. Otherwise only the largest such miss is told.
	wholeRowsTold := slices.ContainsFunc(j.Misses, matters)
	slices.SortFunc(result.Relations, func(a, b twosample.Relation) int { return cmp.Compare(b.Gap, a.Gap) })
	for _, relation := range result.Relations {
		if relation.Columns != nil || !wholeRowsTold {
			j.Misses = append(j.Misses, relationMiss(relation, columns))
		}
		wholeRowsTold = wholeRowsTold || relation.Columns == nil
	}
	j.conclude()

	switch {
	case *j.Matches && 2*result.Size < fewestRows:
		j.leaveUndecided(fmt.Sprintf(tooFewRows, fewestRows))
	case !*j.Matches && fewGroups && j.Misses[0].Size < max(twosample.GroupGap(h.Source), twosample.GroupGap(h.Target)):
		j.leaveUndecided(tooFewGroups)
	}
	return gaps
}

// withoutRounding returns the moved rows. Those that miss a constant column of the target only by rounding are given its value.
func (h HeldOut) withoutRounding() sample.Set {
	const rounding = 1e-6 // a Gaussian map gets there by the root of a variance that is itself rounded
	constant := constantColumns(h.Target.Matrix)
	if constant == nil {
		return h.Moved
	}
	moved := h.Moved.At(h.Moved.Clone())
	variances := h.Source.Variances(h.Source.Mean())
	for _, k := range constant {
		value := h.Target.Row(0)[k]
		tolerance := rounding * max(math.Abs(value), math.Sqrt(variances[k]))
		for i := range moved.Rows {
			if math.Abs(moved.Row(i)[k]-value) <= tolerance {
				moved.Row(i)[k] = value
			}
		}
	}
	return moved
}

func constantColumns(points sample.Matrix) (columns []int) {
	for k, first := range points.Row(0) {
		same := 1
		for same < points.Rows && points.Row(same)[k] == first {
			same++
		}
		if same == points.Rows {
			columns = append(columns, k)
		}
	}
	return columns
}

func matters(m leaderboard.Miss) bool { return !m.Trifle }

// conclude orders the misses, and draws from them the answer and the columns that fail.
func (j *Judgement) conclude() {
	slices.SortStableFunc(j.Misses, func(a, b leaderboard.Miss) int { return cmp.Compare(b.Size, a.Size) })
	j.Matches = new(!slices.ContainsFunc(j.Misses, matters))
	j.Undecided = ""
	j.Misses = append([]leaderboard.Miss{}, j.Misses...) // so that JSON has an empty list, and no null
	j.MismatchedColumns = []string{}
	named := map[string]bool{}
	for _, miss := range j.Misses {
		inOneColumn := miss.Kind != leaderboard.Order && miss.Kind != leaderboard.Dependence
		if matters(miss) && inOneColumn && !named[miss.Columns[0]] {
			named[miss.Columns[0]] = true
			j.MismatchedColumns = append(j.MismatchedColumns, miss.Columns[0])
		}
	}
}

func (j *Judgement) leaveUndecided(reason string) {
	j.Matches, j.Undecided, j.MismatchedColumns = nil, reason, []string{}
}

// columnMiss names the plainest thing that accounts for much of a column's gap.
func columnMiss(c twosample.Column, name string) leaderboard.Miss {
	const much = 0.4
	miss := leaderboard.Miss{Kind: leaderboard.Distribution, Columns: []string{name}, Size: c.Gap, P: c.P}
	switch {
	case c.Beyond >= much*c.Gap && c.Beyond >= impossibleTrifle:
		miss.Kind, miss.Size = leaderboard.OutOfRange, c.Beyond
	case c.TieGap() >= much*c.Gap:
		miss.Kind, miss.Size = leaderboard.Ties, c.TieGap()
		miss.Shares, miss.Value = &c.TieShares, &c.Tie
	}
	miss.Trifle = max(c.Gap, c.TieGap()) < trifle && c.Beyond < impossibleTrifle
	return miss
}

func relationMiss(r twosample.Relation, columns []string) leaderboard.Miss {
	miss := leaderboard.Miss{Kind: leaderboard.Dependence, Columns: []string{}, Size: r.Gap, P: r.P, Trifle: r.Gap < trifle}
	for _, k := range r.Columns {
		miss.Columns = append(miss.Columns, prepare.ColumnName(columns, k))
	}
	if r.Order {
		miss.Kind, miss.Shares = leaderboard.Order, &r.Shares
		impossible := r.Shares[1] == 0 && r.Shares[0] >= impossibleTrifle
		miss.Trifle = miss.Trifle && !impossible
	}
	return miss
}

// measureDistances compares the discrepancy that the map leaves with the one that it started from.
// units has a deviation for each column.
func (j *Judgement) measureDistances(h HeldOut, units []float64, seed uint64) {
	before := twosample.Distance(h.Source, h.Target, units, policy.Verdict.Rand(seed, policy.Distances))
	after := twosample.Distance(h.Moved, h.Target, units, policy.Verdict.Rand(seed, policy.Distances))
	j.Distance, j.NoiseFloor = after.Distance, after.Floor
	j.distances = [2]float64{before.Distance, after.Distance}
	j.apart = before.Distance > before.Floor
}

// stateRemoved needs the effect's p-value, since the discrepancy's own floor knows nothing of groups.
func (j *Judgement) stateRemoved() {
	j.Removed = nil
	if j.apart && *j.EffectP < twosample.Level {
		j.Removed = new(1 - j.distances[1]/j.distances[0])
	}
}

// Package twosample tests whether two weighted samples come from one distribution, and says where and by how much they differ.
//
// It is a permutation test of many statistics at once. The pooled rows are dealt to the two sides again and again, each statistic
// is measured against its own values under those shuffles, and the strongest is compared with each shuffle's strongest
// (Westfall and Young 1993). So one false-alarm rate covers them all, however many they are and however they overlap.
package twosample

import (
	"math/rand/v2"

	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Level is the false-alarm rate.
const Level = 0.05

// Settings control [Compare]. The zero value works.
type Settings struct {
	// ExpectShift spends most of the false-alarm rate on a move of all the rows or of some, the usual effects of a treatment.
	ExpectShift bool
	// Inflation, if over 1, is how many times the variance of the samples' differences exceeds that of independent samples,
	// as it does when one of them has been through an estimated map.
	Inflation float64
}

// Result is what a comparison found. Each p-value allows for all the statistics that were tried.
type Result struct {
	// P is the p-value of there being no difference at all.
	P float64
	// LeastP is the smallest that P could have been, given the number of groups or rows.
	LeastP float64
	// Rows counts the rows of each sample that were compared, and Size is their effective number: n·m/(n + m).
	Rows [2]int
	Size float64

	Columns []Column
	// Relations has the clearest significant difference of each kind, among those that no failing column explains.
	Relations []Relation
}

// Compare tests two samples with the same columns. A group is shuffled whole, and one that both samples have swaps sides.
func Compare(a, b sample.Set, s Settings, rng *rand.Rand) Result {
	p := newPool(a, b, MostRows(a.Cols), rng)
	l := p.shuffle(labellingCount, s.Inflation, rng)
	result := Result{LeastP: l.leastP, Rows: p.rows, Size: p.size}
	columns := testColumns(p, l)

	var relations []relationTest
	var shift []*battery
	parallel.For(2, func(task int) {
		switch {
		case task == 0 && p.Cols > 1:
			relations = testRelations(p, l, columns.scores)
		case task == 1 && s.ExpectShift:
			shift = testShift(l, columns.scores)
		}
	})
	batteries := append([]*battery{columns.overall, columns.local}, shift...)
	for _, test := range relations {
		batteries = append(batteries, test.battery)
	}
	null := calibrate(batteries, l)

	result.P = null.pOfStrongest()
	result.Columns = columns.results(null)
	for _, test := range relations {
		if relation, found := test.clearest(p, null, result.Columns); found {
			result.Relations = append(result.Relations, relation)
		}
	}
	return result
}

// MostRows limits each side. That many rows show a gap of 3% in a column; wide data get fewer, to bound the work.
func MostRows(columns int) int {
	const most, fewest, mostValues = 6000, 300, 1 << 20
	return min(most, max(fewest, mostValues/columns))
}

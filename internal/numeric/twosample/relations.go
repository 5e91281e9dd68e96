package twosample

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/internal/numeric/pairs"
	"brenier.example/brenier/internal/numeric/parallel"
	"brenier.example/brenier/sample"
)

// Relation is a difference in how the columns go together.
type Relation struct {
	// Columns are those that it is among, or nil if it is among all.
	Columns []int
	// Order reports that it is in how often the first of two columns exceeds the second. Shares has that for each sample.
	Order  bool
	Shares [2]float64
	P      float64
	// Gap is the greatest difference in the samples' shares on one side of a boundary that the test draws.
	Gap float64
}

// relationTest is a battery whose members are features of whole rows.
type relationTest struct {
	*battery
	order bool
	// columns and feature describe a member. The feature has a value for each of the pool's first rows.
	columns func(member int) []int
	feature func(member int) []float32
}

// jointRows limits the rows of the tests whose work grows faster than the rows times the columns.
const jointRows = 2000

// testRelations is given the columns' normal scores, so that no column counts for more than another.
func testRelations(p pool, l labellings, scores kernel.Mat[float32]) []relationTest {
	// The triples of more columns would be too many. Leading axes then stand in for the columns.
	const mostColumns, axes = 32, 16
	head := l.head(jointRows)
	points := pointsOf(scores, head.Rows)
	named := p.Cols <= mostColumns
	if !named {
		basis, err := linalg.PrincipalAxes(points, axes)
		if err != nil || basis.Rows == 0 { // nothing varies
			return nil
		}
		points = linalg.Mul(points, linalg.Transpose(basis))
	}
	tests := make([]relationTest, 3)
	parallel.For(len(tests), func(k int) {
		switch k {
		case 0:
			tests[k] = testProducts(points, head, named)
		case 1:
			tests[k] = testNeighbours(points, head)
		default:
			tests[k] = testOrders(p, l)
		}
	})
	return tests
}

// clearest returns the strongest member whose columns all pass by themselves, if it is significant.
func (t relationTest) clearest(p pool, n null, columns []Column) (relation Relation, found bool) {
	fails := func(k int) bool { return columns[k].P < Level }
	best := -1
	for member, z := range t.actual {
		if (best < 0 || z > t.actual[best]) && !slices.ContainsFunc(t.columns(member), fails) {
			best = member
		}
	}
	if best < 0 || n.pOf(t.battery, best) >= Level {
		return relation, false
	}
	relation = Relation{Columns: t.columns(best), Order: t.order, P: n.pOf(t.battery, best)}

	feature := t.feature(best)
	values := make([]float64, len(feature))
	signed := balanced(slices.Clone(p.signed[:len(feature)]))
	kernel.Convert(values, feature)
	if t.order {
		for i, v := range values {
			relation.Shares[sideOf(signed[i])] += math.Abs(signed[i]) * v
		}
	}
	r := new(ranking)
	r.sort(values)
	relation.Gap = r.gap(signed)
	return relation, true
}

// testProducts compares the means of the products of two and of three coordinates. Triples find what no pair shows.
func testProducts(points sample.Matrix, weights kernel.Mat[float32], named bool) relationTest {
	const tile = 16 * kernel.TileRows
	// Bounded coordinates keep a product's mean from resting on a few rows.
	const bound = 1.5 // times a coordinate's root mean square
	bounded := kernel.Pack[float32](points.Rows, points.Cols, points.Data).Transposed()
	for k := range bounded.Rows {
		row := bounded.Row(k)
		spread := float32(math.Sqrt(float64(kernel.Dot(row, row)) / float64(points.Rows)))
		for i, v := range row {
			row[i] = max(-1, min(1, v/(bound*spread+math.SmallestNonzeroFloat32)))
		}
	}
	var factors [][]int
	for a := range points.Cols {
		for b := a; b < points.Cols; b++ {
			if a < b {
				factors = append(factors, []int{a, b})
			}
			for c := max(b, a+1); c < points.Cols; c++ {
				factors = append(factors, []int{a, b, c})
			}
		}
	}
	multiply := func(dst []float32, member int) {
		copy(dst, bounded.Row(factors[member][0]))
		for _, k := range factors[member][1:] {
			kernel.Multiply(dst, dst, bounded.Row(k))
		}
	}

	t := relationTest{battery: newBattery(len(factors), weights.Cols)}
	parallel.Ranges(len(factors), tile, func(lo, hi int) {
		features := kernel.Borrow[float32](hi-lo, points.Rows)
		defer features.Release()
		differences := kernel.NewMat[float32](hi-lo, weights.Cols)
		for member := lo; member < hi; member++ {
			multiply(features.Row(member-lo), member)
		}
		kernel.Mul(differences, features.Mat, weights, nil)
		t.add(lo, hi-lo, func(member int) []float32 { return magnitudes(differences.Row(member - lo)) })
	})
	t.columns = func(member int) []int {
		if !named {
			return nil
		}
		return slices.Compact(slices.Clone(factors[member]))
	}
	t.feature = func(member int) []float32 {
		product := kernel.NewRow[float32](points.Rows)
		multiply(product, member)
		return product[:points.Rows]
	}
	return t
}

func magnitudes(values []float32) []float32 {
	for k, v := range values {
		values[k] = float32(math.Abs(float64(v)))
	}
	return values
}

// testNeighbours asks whether each row's nearest neighbours are of its own sample too often (Schilling 1986).
func testNeighbours(points sample.Matrix, weights kernel.Mat[float32]) relationTest {
	const neighbours, rowsPerNeighbour = 12, 10
	count := 1 + min(neighbours, 1+points.Rows/rowsPerNeighbour) // a row is its own nearest
	agreement, votes := kernel.NewRow[float32](weights.Cols), kernel.NewRow[float32](weights.Cols)
	realVotes := make([]float32, points.Rows)
	for i, near := range pairs.Near(points, points, count) {
		clear(votes)
		others := slices.DeleteFunc(near, func(j int32) bool { return int(j) == i })
		sum(votes, others, weights)
		kernel.MultiplyAdd(agreement, votes, weights.Row(i), agreement)
		realVotes[i] = votes[actual]
	}
	return relationTest{
		battery: single(agreement[:weights.Cols]),
		columns: func(int) []int { return nil },
		feature: func(int) []float32 { return realVotes },
	}
}

// testOrders compares how often one column exceeds another, where it seldom does.
func testOrders(p pool, l labellings) relationTest {
	const mostColumns, mostOrders = 128, 500
	const rowsToLook, seldom = 200, 0.2
	if p.Cols > mostColumns {
		return relationTest{battery: newBattery(0, l.Cols)}
	}
	magnitude := make([]float64, p.Cols)
	for k := range magnitude {
		magnitude[k] = floats.Norm(p.Column(k), math.Inf(1))
	}
	exceeding := func(a, b, rows int) (found []int32) {
		for i := range rows {
			row := p.Row(i)
			if row[a]-row[b] > rounding*(magnitude[a]+magnitude[b]) {
				found = append(found, int32(i))
			}
		}
		return found
	}
	var orders [][]int
	var exceptions [][]int32
	for a := range p.Cols {
		for b := 0; b < p.Cols && len(orders) < mostOrders; b++ {
			looked := min(rowsToLook, p.Rows)
			if a == b || float64(len(exceeding(a, b, looked))) > seldom*float64(looked) {
				continue
			}
			rows := exceeding(a, b, p.Rows)
			if rows != nil {
				orders = append(orders, []int{a, b})
				exceptions = append(exceptions, rows)
			}
		}
	}

	t := relationTest{battery: newBattery(len(orders), l.Cols), order: true}
	differences := kernel.NewRow[float32](l.Cols)
	t.add(0, len(orders), func(member int) []float32 {
		clear(differences)
		sum(differences, exceptions[member], l.Mat)
		return magnitudes(differences)
	})
	t.columns = func(member int) []int { return orders[member] }
	t.feature = func(member int) []float32 {
		marks := make([]float32, p.Rows)
		for _, i := range exceptions[member] {
			marks[i] = 1
		}
		return marks
	}
	return t
}

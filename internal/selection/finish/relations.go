package finish

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// Curves and walls work on one column at a time, so they break what holds exactly between columns. These rules mend that.

// equationsOf finds the linear equations that every row keeps, such as shares that add up to 1, or a copied column.
// Each has a coefficient for every column, and then the total.
func equationsOf(s sample.Set) [][]float64 {
	const (
		mostColumns, rowsPerColumn = 64, 4
		exact                      = 1e-6  // the share of a column's variance that rounding in a file may leave unexplained
		constantUnder              = 1e-24 // a variance, over the squared mean, that counts as none
		negligible                 = 1e-3  // a coefficient of a standardised column that is only that rounding
	)
	if s.Cols > mostColumns || drawCount(s) < rowsPerColumn*float64(s.Cols) {
		return nil
	}
	mean := s.Mean()
	covariance := linalg.Covariance(s, mean)
	pull := func(v []float64) []float64 {
		return linalg.Mul(sample.Matrix{Rows: 1, Cols: s.Cols, Data: v}, covariance).Data
	}
	// Gram–Schmidt under the covariance: what is left of a column after the earlier ones either varies, or is an equation.
	var basis, pulls, equations [][]float64
	for k := range s.Cols {
		own := covariance.Row(k)[k]
		left := make([]float64, s.Cols)
		left[k] = 1
		for at, earlier := range basis {
			floats.AddScaled(left, -floats.Dot(left, pulls[at])/floats.Dot(earlier, pulls[at]), earlier)
		}
		pulled := pull(left)
		switch {
		case own <= constantUnder*mean[k]*mean[k]: // a constant column has its walls
		case floats.Dot(left, pulled) > exact*own:
			basis, pulls = append(basis, left), append(pulls, pulled)
		default:
			for l, coefficient := range left {
				if math.Abs(coefficient)*math.Sqrt(covariance.Row(l)[l]/own) < negligible {
					left[l] = 0
				}
			}
			equations = append(equations, append(left, floats.Dot(left, mean)))
		}
	}
	return equations
}

// balance moves a row onto the equations. unfinished is the row before the curves.
func (r *Rules) balance(row, unfinished []float64) {
	const mostSweeps, rounding = 50, 1e-13
	for range mostSweeps {
		settled := true
		for _, equation := range r.Equations {
			coefficients := equation[:len(row)]
			lack, size := equation[len(row)], math.Abs(equation[len(row)])
			whole := true
			for k, c := range coefficients {
				lack -= c * row[k]
				size += math.Abs(c * row[k])
				whole = whole && (c == 0 || r.Columns[k].Whole && row[k] == math.Round(row[k]))
			}
			switch {
			case math.Abs(lack) <= rounding*size:
			case whole:
				if r.step(row, unfinished, coefficients, lack) {
					settled = false
				}
			default:
				r.spread(row, coefficients, lack)
				settled = false
			}
		}
		if settled {
			return
		}
	}
}

// spread shares what an equation lacks among its columns, by the room that each has to its walls. So a zero stays a zero, and
// shares are rescaled. Columns of whole numbers, and those at a wall, move only if no other can.
func (r *Rules) spread(row, coefficients []float64, lack float64) {
	const reluctance = 1e-18
	freedom := func(k int) float64 {
		c, term := &r.Columns[k], math.Abs(coefficients[k])
		room := min(row[k]-c.Low, c.High-row[k], math.Abs(row[k])+math.Abs(lack)/term)
		inward := (lack*coefficients[k] > 0 && row[k] < c.High) || (lack*coefficients[k] < 0 && row[k] > c.Low)
		if !inward {
			return 0
		}
		if room == 0 || c.Whole {
			return reluctance * math.Abs(lack)
		}
		return room * term
	}
	total := 0.0
	for k, c := range coefficients {
		if c != 0 {
			total += freedom(k)
		}
	}
	for k, c := range coefficients {
		if c != 0 && total > 0 {
			row[k] = min(max(row[k]+lack*freedom(k)/total/c, r.Columns[k].Low), r.Columns[k].High)
		}
	}
}

// step changes by one the whole number that was nearest to changing anyway, and reports whether any could.
func (r *Rules) step(row, unfinished, coefficients []float64, lack float64) bool {
	best, bestPull := -1, math.Inf(-1)
	for k, c := range coefficients {
		direction := math.Copysign(1, lack*c)
		helps := c != 0 && math.Abs(c) < 2*math.Abs(lack) && row[k]+direction >= r.Columns[k].Low && row[k]+direction <= r.Columns[k].High
		if pull := direction * (unfinished[k] - row[k]); helps && pull > bestPull {
			best, bestPull = k, pull
		}
	}
	if best >= 0 {
		size := max(1, math.Floor(math.Abs(lack/coefficients[best])/float64(len(row)))) // a large lack goes in larger steps
		moved := row[best] + math.Copysign(size, lack*coefficients[best])
		row[best] = min(max(moved, r.Columns[best].Low), r.Columns[best].High)
	}
	return best >= 0
}

// Link is two columns that are at their low walls in the same rows, as the amount and the length of rain are.
type Link struct {
	Leader, Follower int
	// Least is the follower's least value off its wall.
	Least float64
}

// linksOf finds the links among the columns that have a low wall.
func linksOf(s sample.Set, columns []Column) []Link {
	const fewestRows = 20 // on the wall and off it, so that no link is chance
	var links []Link
	leaders := map[string]int{}
	for k, c := range columns {
		if !c.Coarse || math.IsInf(c.Low, 0) {
			continue
		}
		pattern := make([]byte, s.Rows)
		least := math.Inf(1)
		on := 0.0
		for i, v := range s.Column(k) {
			if v <= c.Low {
				pattern[i] = 1
				on += s.DrawsAt(i)
			} else {
				least = min(least, v)
			}
		}
		if min(on, drawCount(s)-on) < fewestRows {
			continue
		}
		if leader, found := leaders[string(pattern)]; found {
			links = append(links, Link{leader, k, least})
		} else {
			leaders[string(pattern)] = k
		}
	}
	return links
}

// follow puts each follower on its wall, or off it, as its leader is.
func (r *Rules) follow(row []float64) {
	for _, link := range r.Links {
		follower := &r.Columns[link.Follower]
		switch {
		case math.IsInf(follower.Low, 0):
		case row[link.Leader] <= r.Columns[link.Leader].Low:
			row[link.Follower] = follower.Low
		case row[link.Follower] <= follower.Low:
			row[link.Follower] = min(max(link.Least, follower.Low), follower.High)
		}
	}
}

// relate applies the rules between columns to some rows. unfinished is needed only with equations.
func (r *Rules) relate(rows, unfinished sample.Matrix) {
	scratch := make([]float64, rows.Cols)
	for i := range rows.Rows {
		row := rows.Row(i)
		r.follow(row)
		r.order(row, scratch)
		if r.Equations != nil {
			r.balance(row, unfinished.Row(i))
			r.order(row, scratch)
		}
	}
}

func drawCount(s sample.Set) float64 { return max(float64(s.Rows), floats.Sum(s.Draws)) }

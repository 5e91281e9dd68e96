package selection

import (
	"fmt"
	"math"
	"strings"

	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/sample"
)

// resolveWalls finds the column of each wall that the user declared: by name, by position from 1, or all of them for "*".
func resolveWalls(declared []leaderboard.Wall, columns []string, dim int) (finish.Walls, error) {
	if len(declared) == 0 {
		return nil, nil
	}
	walls := finish.Walls{}
	names := sample.NewNames(columns, dim)
	for _, w := range declared {
		limits := [2]float64{math.Inf(-1), math.Inf(1)}
		for end, limit := range []*float64{w.Low, w.High} {
			if limit != nil {
				limits[end] = *limit
			}
		}
		if !(limits[0] <= limits[1]) || math.IsInf(limits[0], 1) || math.IsInf(limits[1], -1) {
			return nil, fmt.Errorf("the bounds of %q leave no room: from %v to %v", w.Column, limits[0], limits[1])
		}
		word := w.Column
		if word == "*" {
			word = fmt.Sprint("1-", dim)
		}
		found, _ := names.Find(word) // a name that two columns could have finds none
		if found == nil {
			return nil, fmt.Errorf("there are bounds for %q, which is not a coordinate; give its name, or its position from 1 to %d", w.Column, dim)
		}
		for _, k := range found {
			walls[k] = limits
		}
	}
	return walls, nil
}

// describeFinishing lists a map's walls and orders on the board, and notes what else finishing did.
func describeFinishing(m *transport.Map, columns []string, board *leaderboard.Leaderboard) {
	if m.Forward == nil {
		return
	}
	name := func(k int) string { return prepare.ColumnName(columns, k) }
	var limits, curved []string
	for k, c := range m.Forward.Columns {
		wall, text := leaderboard.Wall{Column: name(k)}, name(k)
		if !math.IsInf(c.Low, 0) {
			wall.Low = &c.Low
			text = fmt.Sprintf("%.6g ≤ %s", c.Low, text)
		}
		if !math.IsInf(c.High, 0) {
			wall.High = &c.High
			text = fmt.Sprintf("%s ≤ %.6g", text, c.High)
		}
		if wall.Low != nil || wall.High != nil {
			board.Walls = append(board.Walls, wall)
			limits = append(limits, text)
		}
		if c.Curve.X != nil {
			curved = append(curved, name(k))
		}
	}
	var orders []string
	for _, o := range m.Forward.Orders {
		board.Orders = append(board.Orders, [2]string{name(o[0]), name(o[1])})
		orders = append(orders, name(o[0])+" ≤ "+name(o[1]))
	}
	note := func(format string, items []string) {
		const most = 8
		if len(items) > most {
			items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
		}
		if items != nil {
			board.Notes = append(board.Notes, fmt.Sprintf(format, strings.Join(items, ", ")))
		}
	}
	note("Outputs stay within these walls, which --bounds overrides: %s.", limits)
	note("Outputs keep these orders, as every row of both samples does: %s.", orders)
	var links, equations []string
	for _, link := range m.Forward.Links {
		links = append(links, name(link.Leader)+" with "+name(link.Follower))
	}
	for _, equation := range m.Forward.Equations {
		var names []string
		for k, coefficient := range equation[:m.Dim()] {
			if coefficient != 0 {
				names = append(names, name(k))
			}
		}
		equations = append(equations, "("+strings.Join(names, ", ")+")")
	}
	note("These columns are at their low walls together, as in every row of the target: %s.", links)
	note("Outputs keep the linear equation that ties these columns in every row of the target: %s.", equations)
	note("A last curve takes these columns to the target's quantiles and atoms: %s.", curved)
	if m.Recorrelation != nil {
		board.Notes = append(board.Notes, "A last linear map gives the columns of small scale the target's correlations.")
	}
}

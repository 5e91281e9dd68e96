package finish

import (
	"math"

	"brenier.example/brenier/internal/numeric/marginal"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// The rows of a record's "columns".
const (
	lowRow = iota
	highRow
	positiveRow
	wholeRow
	coarseRow
	rowCount
)

// curves lists a column's curves in the order of a record's parts.
func (c *Column) curves() [3]*marginal.Curve {
	return [3]*marginal.Curve{&c.Curve, &c.Ties, &c.DrawCurve}
}

// Record returns the rules as plain data. The greatest finite number stands for a missing wall.
func (r *Rules) Record() potential.Record {
	columns := sample.NewMatrix(rowCount, len(r.Columns))
	var curves [3][]marginal.Curve
	for k, c := range r.Columns {
		columns.Row(lowRow)[k], columns.Row(highRow)[k] = max(c.Low, -math.MaxFloat64), min(c.High, math.MaxFloat64)
		columns.Row(positiveRow)[k] = min(c.PositiveFrom, math.MaxFloat64)
		if c.Whole {
			columns.Row(wholeRow)[k] = 1
		}
		if c.Coarse {
			columns.Row(coarseRow)[k] = 1
		}
		for part, curve := range c.curves() {
			curves[part] = append(curves[part], *curve)
		}
	}
	record := potential.Record{Kind: "rules", Arrays: map[string]sample.Matrix{"columns": columns}}
	for _, part := range curves {
		record.Parts = append(record.Parts, potential.CurvesRecord("curves", part))
	}
	var orders, links [][]float64
	for _, o := range r.Orders {
		orders = append(orders, []float64{float64(o[0]), float64(o[1])})
	}
	for _, link := range r.Links {
		links = append(links, []float64{float64(link.Leader), float64(link.Follower), link.Least})
	}
	for name, rows := range map[string][][]float64{"orders": orders, "links": links, "equations": r.Equations} {
		if rows != nil {
			record.Arrays[name], _ = sample.FromRows(rows) // they have one length
		}
	}
	return record
}

// Restore undoes [Rules.Record], for a record that may be damaged.
func Restore(record potential.Record, dim int) (*Rules, error) {
	r := potential.Reader{Record: record}
	columns := r.Array("columns", rowCount, dim)
	r.Require(len(record.Parts) == len(new(Column).curves()), "parts")
	rowsOf := func(name string, cols int) (rows [][]float64) {
		if _, present := r.Arrays[name]; present {
			array := r.Array(name, potential.AnyLength, cols)
			for at := 0; r.Err == nil && at < array.Rows; at++ {
				rows = append(rows, array.Row(at))
			}
		}
		return rows
	}
	column := func(v float64) int {
		r.Require(v >= 0 && v < float64(dim), "column")
		return int(v)
	}
	rules := &Rules{Columns: make([]Column, dim), Equations: rowsOf("equations", dim+1)}
	for _, row := range rowsOf("orders", 2) {
		rules.Orders = append(rules.Orders, [2]int{column(row[0]), column(row[1])})
	}
	for _, row := range rowsOf("links", 3) {
		rules.Links = append(rules.Links, Link{column(row[0]), column(row[1]), row[2]})
	}
	if r.Err != nil {
		return nil, r.Err
	}
	for part, stored := range record.Parts {
		r.Record = stored
		for k, curve := range r.Curves(dim) {
			if len(curve.X) > 0 {
				*rules.Columns[k].curves()[part] = curve
			}
		}
	}
	wall := func(v float64) float64 {
		if math.Abs(v) == math.MaxFloat64 {
			return math.Inf(int(math.Copysign(1, v)))
		}
		return v
	}
	for k := range rules.Columns {
		c := &rules.Columns[k]
		c.Low, c.High = wall(columns.Row(lowRow)[k]), wall(columns.Row(highRow)[k])
		c.PositiveFrom = wall(columns.Row(positiveRow)[k])
		c.Whole, c.Coarse = columns.Row(wholeRow)[k] != 0, columns.Row(coarseRow)[k] != 0
		r.Require(c.Low <= c.High && (c.Curve.X == nil || c.Curve.Valid()) && (c.Ties.X == nil || c.DrawCurve.Valid()), "knots")
	}
	return rules, r.Err
}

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
	if r.Orders != nil {
		orders := sample.NewMatrix(len(r.Orders), 2)
		for at, o := range r.Orders {
			orders.Row(at)[0], orders.Row(at)[1] = float64(o[0]), float64(o[1])
		}
		record.Arrays["orders"] = orders
	}
	return record
}

// Restore undoes [Rules.Record], for a record that may be damaged.
func Restore(record potential.Record, dim int) (*Rules, error) {
	r := potential.Reader{Record: record}
	columns := r.Array("columns", rowCount, dim)
	r.Require(len(record.Parts) == len(new(Column).curves()), "parts")
	var orders sample.Matrix
	if _, ordered := r.Arrays["orders"]; ordered {
		orders = r.Array("orders", potential.AnyLength, 2)
	}
	if r.Err != nil {
		return nil, r.Err
	}

	rules := &Rules{Columns: make([]Column, dim)}
	for at := range orders.Rows {
		o := [2]int{int(orders.Row(at)[0]), int(orders.Row(at)[1])}
		r.Require(min(o[0], o[1]) >= 0 && max(o[0], o[1]) < dim, "orders")
		rules.Orders = append(rules.Orders, o)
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

package table

import (
	"context"
	"fmt"
	"slices"

	"brenier.example/brenier/sample"
)

// Selection says which columns of a table play which part. A part that is not wanted is −1.
type Selection struct {
	Features []int
	Weights  int
	// Texts are columns to be read as text, such as groups and labels.
	Texts       []int
	DropMissing bool
	// ByDefault reports that no one chose the features. A column that was left out for being empty must then stay so.
	ByDefault bool
}

// Contents is a whole table, as a sample.
type Contents struct {
	Points sample.Matrix
	// Weights is nil if all are equal. A dropped row stays, with no weight, so that the rows keep their numbers.
	Weights []float64
	// Texts has the cells of each of the selection's, or nil for one that is not wanted.
	Texts   [][]string
	Dropped int
	// Pixels reports that the table is a picture.
	Pixels bool
}

// Load reads the rest of the table. The pixels of an image weigh as much as they are opaque.
func (r *Reader) Load(ctx context.Context, s Selection) (Contents, error) {
	d := len(s.Features)
	columns := s.Features
	if s.Weights >= 0 {
		columns = append(slices.Clone(columns), s.Weights)
	}
	c := Contents{Points: sample.Matrix{Cols: d}, Texts: make([][]string, len(s.Texts))}
	if whole, ok := r.source.(counted); ok {
		if whole.rowCount()*d > maxValues {
			return Contents{}, fmt.Errorf("%s: %w", r.Name, errTooLarge)
		}
		c.Points.Data = make([]float64, 0, whole.rowCount()*d)
		c.Weights = make([]float64, 0, whole.rowCount())
	}
	for ctx.Err() == nil {
		b, err := r.Next()
		if err != nil {
			return c, err
		}
		if b.Values.Rows == 0 {
			break
		}
		if r.rows*d > maxValues {
			return c, fmt.Errorf("%s: %w", r.Name, errTooLarge)
		}
		if err := r.checkBlanks(&b, s); err != nil {
			return c, err
		}
		values, rows, err := r.Extract(&b, columns, s.DropMissing)
		if err != nil {
			return c, err
		}
		c.Pixels = b.opacity != nil
		points := values
		if len(rows) < b.Values.Rows || len(columns) > d {
			points = sample.NewMatrix(b.Values.Rows, d)
			for at, i := range rows {
				copy(points.Row(i), values.Row(at))
			}
		}
		c.Dropped += points.Rows - len(rows)
		c.Weights = append(c.Weights, make([]float64, points.Rows)...)
		for at, i := range rows {
			weight := &c.Weights[b.First+i]
			switch {
			case s.Weights >= 0:
				*weight = values.Row(at)[d]
			case b.opacity != nil:
				*weight = b.opacity[i]
			default:
				*weight = 1
			}
		}
		for k, column := range s.Texts {
			if column >= 0 {
				c.Texts[k] = append(c.Texts[k], b.Texts(column)...)
			}
		}
		c.Points.Data = append(c.Points.Data, points.Data...)
	}
	c.Points.Rows = r.rows
	if !slices.ContainsFunc(c.Weights, func(w float64) bool { return w != 1 }) {
		c.Weights = nil
	}
	return c, ctx.Err()
}

func (r *Reader) checkBlanks(b *Batch, s Selection) error {
	for k, c := range r.Columns {
		if !s.ByDefault || !c.blank || k == s.Weights || slices.Contains(s.Texts, k) {
			continue
		}
		for i := range b.Values.Rows {
			if finite(b.Values.Row(i)[k]) {
				const format = "%s: column %s is empty in the first rows, but has a number in row %d; choose the coordinates with --columns"
				return fmt.Errorf(format, r.Name, r.label(k), b.First+i+1)
			}
		}
	}
	return nil
}

// DropWhereEmpty drops the rows whose cell, among those of one column, is empty.
func (c *Contents) DropWhereEmpty(cells []string) {
	for i, cell := range cells {
		if cell != "" {
			continue
		}
		if c.Weights == nil {
			c.Weights = slices.Repeat([]float64{1}, len(cells))
		}
		if c.Weights[i] != 0 {
			c.Weights[i] = 0
			c.Dropped++
		}
	}
}

// Package table reads and writes the files that hold points: delimited text, NumPy, Parquet, MATLAB and images.
// Every format is read as a stream of batches with the same columns, so that one can be written as another.
package table

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

// Limits on input.
const (
	MaxColumns   = 100_000
	MaxValues    = 1 << 29 // numbers held in memory at once
	MaxPixels    = 1 << 27
	MaxLineBytes = 16 << 20
	// Compressed data may grow by MaxInflation times, or to inflationGrace bytes if that is more.
	MaxInflation   = 250
	inflationGrace = 32 << 20
)

var (
	errTooLarge = fmt.Errorf("it holds over %d values, the limit; use a sample of its rows", MaxValues)
	errInflates = fmt.Errorf("it inflates to over %d times its size, the limit; if that is right, save it uncompressed", MaxInflation)
	errTooWide  = fmt.Errorf("it has over %d columns, the limit; each row should be one point", MaxColumns)
)

func inflatesTooFar(compressed, inflated int64) bool {
	return inflated > inflationGrace && inflated/MaxInflation > compressed
}

// Column describes one column.
type Column struct {
	// Name is empty in a file without names.
	Name string
	// Numeric marks a column that is a coordinate unless the user says otherwise. Text, dates and row labels are not.
	Numeric bool
	// whole marks text that starts with only whole numbers, which may be codes such as 00123.
	whole bool
}

// indexName matches the names that pandas, R and people give to row labels.
var indexName = regexp.MustCompile(`(?i)^(unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|index|id|\.\.\.1)$`)

// Batch is a run of consecutive rows.
type Batch struct {
	// Values has every column, with NaN for a cell that is not a number.
	Values sample.Matrix
	// First is the number of rows before this batch.
	First int

	text    func(row, column int) string // a cell as it was written; nil for arrays
	lines   []int                        // where each row starts in a text file
	opacity []float64                    // of each pixel, in an image
	native  any                          // the rows in the format's own terms, for a writer of the same format
}

// Text returns a cell as text.
func (b *Batch) Text(row, column int) string {
	if b.text != nil {
		return b.text(row, column)
	}
	if v := b.Values.Row(row)[column]; !math.IsNaN(v) {
		return string(appendNumber(nil, v))
	}
	return ""
}

// Texts returns a column's cells as text, without the blanks around them. They outlast the batch.
func (b *Batch) Texts(column int) []string {
	texts, known := make([]string, b.Values.Rows), map[string]string{}
	for i := range texts {
		cell := strings.TrimSpace(b.Text(i, column))
		text, seen := known[cell]
		if !seen {
			text = strings.Clone(cell)
			known[text] = text
		}
		texts[i] = text
	}
	return texts
}

// appendNumber writes the shortest text that reads back as v.
func appendNumber(dst []byte, v float64) []byte {
	if size := math.Abs(v); size >= 1e-4 && size < 1e16 {
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'g', -1, 64)
}

// source is one format's reader.
type source interface {
	columns() []Column
	// next returns up to the given number of rows, and none at the end.
	next(rows int) (Batch, error)
}

// Reader is an open table.
type Reader struct {
	// Name is the table as the user named it.
	Name    string
	Columns []Column
	// Named reports whether the columns have names to match by.
	Named bool

	source source
	file   io.Closer
	rows   int
	byName map[string][]int
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Next returns the next batch, which has no rows at the end. A batch is valid until the next call.
func (r *Reader) Next() (Batch, error) {
	const valuesPerBatch, fewestRows = 1 << 16, 96
	var b Batch
	err := guard(func() (err error) {
		b, err = r.source.next(max(fewestRows, valuesPerBatch/len(r.Columns)))
		return err
	})
	if err != nil {
		return b, fmt.Errorf("%s: %w", r.Name, err)
	}
	b.First = r.rows
	r.rows += b.Values.Rows
	return b, nil
}

// label names a column in a message.
func (r *Reader) label(column int) string {
	if name := r.Columns[column].Name; name != "" {
		return strconv.Quote(name)
	}
	return strconv.Itoa(column + 1)
}

func numericColumns(n int) []Column {
	columns := make([]Column, n)
	for k := range columns {
		columns[k].Numeric = true
	}
	return columns
}

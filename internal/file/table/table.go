// Package table reads and writes the files that hold points: delimited text, spreadsheets, NumPy, Parquet, FCS, MATLAB and images.
// Every format is read as a stream of batches with the same columns, so that one can be written as another.
package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"

	"brenier.example/brenier/sample"
)

// Limits on input.
const (
	maxColumns   = 100_000
	maxValues    = 1 << 29 // numbers held in memory at once
	maxPixels    = 1 << 27
	maxLineBytes = 16 << 20
	// Compressed data may grow by maxInflation times, or to inflationGrace bytes if that is more.
	maxInflation   = 250
	inflationGrace = 32 << 20
)

var (
	errTooLarge = fmt.Errorf("it holds over %d values, the limit; use a sample of its rows", maxValues)
	errInflates = fmt.Errorf("it inflates to over %d times its size, the limit; if that is right, save it uncompressed", maxInflation)
	errTooWide  = fmt.Errorf("it has over %d columns, the limit; each row should be one point", maxColumns)
)

func inflatesTooFar(compressed, inflated int64) bool {
	return inflated > inflationGrace && inflated/maxInflation > compressed
}

// Batch is a run of consecutive rows.
type Batch struct {
	// Values has every column, with NaN for a cell that is not a number.
	Values sample.Matrix
	// First is the number of rows before this batch.
	First int

	text    func(row, column int) string // a cell as it was written; nil for arrays
	lines   []int                        // where each row starts in a text file
	opacity []float64                    // of each pixel, in an image
	native  []parquet.Row                // the rows of a Parquet file, for a writer of the same format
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
	texts := make([]string, b.Values.Rows)
	known := map[string]string{}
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

// source is one format's reader.
type source interface {
	columns() []Column
	// next returns up to the given number of rows, and none at the end.
	next(rows int) (Batch, error)
}

// counted is a source that knows its number of rows from the start.
type counted interface{ rowCount() int }

// Reader is an open table.
type Reader struct {
	Header

	source source
	file   io.Closer
	rows   int
}

// Close closes the file.
func (r *Reader) Close() error {
	if parts, ok := r.source.(io.Closer); ok {
		return errors.Join(parts.Close(), r.file.Close())
	}
	return r.file.Close()
}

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

// SkippedRows counts the rows of nothing but delimiters that have been left out so far.
func (r *Reader) SkippedRows() int {
	if text, ok := r.source.(*textSource); ok {
		return text.skipped
	}
	return 0
}

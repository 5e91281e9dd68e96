package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"strconv"
	"strings"

	"brenier.example/brenier/internal/file/atomicfile"
)

// CheckResultsName refuses a name that [WriteResults] cannot write.
func CheckResultsName(path string) error {
	to := destinationOf(path)
	plainText := !to.zipped && (to.kind == ".csv" || to.kind == ".tsv")
	if path != Stream && !plainText {
		return fmt.Errorf("cannot write these results to %s; end the name in .csv or .tsv", path)
	}
	return nil
}

// WriteResults writes a table of our own making as delimited text. [Stream] is standard output.
func WriteResults(path string, rows iter.Seq[[]string]) error {
	write := func(w io.Writer) error {
		out := csv.NewWriter(w)
		if destinationOf(path).kind == ".tsv" {
			out.Comma = '\t'
		}
		for row := range rows {
			if err := out.Write(row); err != nil {
				return err
			}
		}
		out.Flush()
		return out.Error()
	}
	if path == Stream {
		return write(forText(os.Stdout))
	}
	return atomicfile.Write(path, func(file *os.File) error { return write(forText(file)) })
}

// NumberCell returns a number as a cell of results.
func NumberCell(v float64) string {
	if math.IsNaN(v) {
		return "NaN"
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}

// TextCell returns users' text as a cell that a spreadsheet will not take for a formula.
func TextCell(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}

package cli

import (
	"fmt"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/file/table"
	"brenier.example/brenier/sample"
)

// sideResults are what apply can write beside the moved points, row for row.
type sideResults struct {
	growth []float64
	errors brenier.Matrix
}

// add appends some rows of a batch's results.
func (s *sideResults) add(batch sideResults, rows []int) {
	s.growth = append(s.growth, sample.Pick(batch.growth, rows)...)
	if batch.errors.Data != nil {
		s.errors.Data = append(s.errors.Data, batch.errors.Take(rows).Data...)
	}
}

func (f *applyFlags) writeSideFiles(s sideResults, model *brenier.Model) error {
	names := model.Columns
	for k := len(names); k < model.Dim(); k++ {
		names = append(names, fmt.Sprint("column ", k+1))
	}
	if err := writeNumbers(f.growth, []string{"growth"}, s.growth); err != nil {
		return err
	}
	return writeNumbers(f.errors, names, s.errors.Data)
}

// writeNumbers writes values row after row, unless path is empty.
func writeNumbers(path string, names []string, values []float64) error {
	if path == "" {
		return nil
	}
	return table.WriteResults(path, func(yield func([]string) bool) {
		header := make([]string, len(names))
		for k, name := range names {
			header[k] = table.TextCell(name)
		}
		more := yield(header)
		for ; more && len(values) > 0; values = values[len(names):] {
			cells := make([]string, len(names))
			for k := range cells {
				cells[k] = table.NumberCell(values[k])
			}
			more = yield(cells)
		}
	})
}

package cli

import (
	"slices"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/file/table"
)

// headerRef describes a table that lives in Python, so that its coordinates are chosen as a file's are.
type headerRef struct {
	Name    string
	Columns []string
	// Numbers lists the columns that hold numbers, and First has their first rows. Without it they are all coordinates.
	Numbers []int
	First   *int
	// Wanted and Dim are the names and the number of the coordinates, as far as they are known.
	Wanted []string
	Dim    int
}

// chooseColumns returns the positions of the coordinates, and of the numbers that were left out for what they hold.
func (r *request) chooseColumns() (map[string][]int, error) {
	ref := r.Header
	h := table.Header{Name: ref.Name, Named: true}
	for _, name := range ref.Columns {
		h.Columns = append(h.Columns, table.Column{Name: name})
	}
	var first brenier.Matrix
	if ref.First != nil {
		first = r.matrix(*ref.First, len(ref.Numbers))
		first = first.Slice(0, min(first.Rows, table.FirstRows(len(ref.Columns))))
	}
	var doubtful []int
	for place, k := range ref.Numbers {
		h.Columns[k].Numeric = true
		if first.Rows == 0 {
			continue
		}
		values := first.Column(place)
		h.Columns[k] = table.NumberColumn(ref.Columns[k], values)
		if !table.NumberColumn("", values).Numeric {
			doubtful = append(doubtful, k)
		}
	}
	features, err := h.Features(nil)
	if ref.Dim > 0 {
		features, err = h.FeaturesFor(ref.Wanted, ref.Dim, nil)
	}
	doubtful = slices.DeleteFunc(doubtful, func(k int) bool { return slices.Contains(features, k) })
	return map[string][]int{"positions": features, "doubtful": doubtful}, err
}

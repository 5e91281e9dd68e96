package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"brenier.example/brenier/sample"
)

// parquetSource makes a column of each top-level field, and then one of each key in the folders' names.
// A list of floats, such as an embedding, may be a column for each of its places. Any other nested field is only carried.
type parquetSource struct {
	*parquetParts
	arrow  *arrowSchema // or nil
	fields []parquetField
	// owners has the field of each leaf, and holders that of each column but the keys.
	owners, holders []int
	leafTypes       []parquet.Type
	described       []Column
	// pending are the first rows, which were read to describe the columns.
	pending []parquet.Row
	started bool
}

type parquetField struct {
	parquet.Field
	arrow arrowField
	// number converts the field's values, or is nil if they are not numbers.
	number func(parquet.Value) float64
	// categories are those of a categorical field, in their order.
	categories []parquet.Value
	// column is its first. places is the length of a list that is read as columns, and otherwise zero.
	column, places int
}

// pandasKey names the metadata in which pandas records its index and types.
const pandasKey = "pandas"

func newParquetSource(parts *parquetParts, options Options) (source, error) {
	s := &parquetSource{parquetParts: parts}
	fields := parts.first.Schema().Fields()
	if len(fields) == 0 {
		return nil, errors.New("it has no columns")
	}
	if len(fields) > maxColumns {
		return nil, errTooWide
	}
	text, _ := parts.first.Lookup(arrowKey)
	s.arrow = readArrowSchema(text, len(fields))
	for k, field := range fields {
		f := parquetField{Field: field}
		if s.arrow != nil {
			f.arrow = s.arrow.fields[k]
		}
		if field.Leaf() && !field.Repeated() {
			f.number = numberReader(field.Type(), f.arrow)
		}
		if field.Leaf() && f.arrow.coded && field.Type().Kind() == parquet.ByteArray {
			f.categories = readCategories(parts.first, len(s.owners))
		}
		for _, leaf := range leavesOf(field) {
			s.owners = append(s.owners, k)
			s.leafTypes = append(s.leafTypes, leaf.Type())
		}
		s.fields = append(s.fields, f)
	}
	var err error
	if s.pending, err = parts.read(FirstRows(len(fields))); err != nil {
		return nil, err
	}
	if err := s.layOut(options.Wanted); err != nil {
		return nil, err
	}
	return s, s.describe()
}

func leavesOf(node parquet.Node) (leaves []parquet.Node) {
	if node.Leaf() {
		return []parquet.Node{node}
	}
	for _, field := range node.Fields() {
		leaves = append(leaves, leavesOf(field)...)
	}
	return leaves
}

func isFloat(t parquet.Type) bool { return t.Kind() == parquet.Float || t.Kind() == parquet.Double }

// floatElement returns the type in a list of floats, or nil for any other field.
func floatElement(node parquet.Node) parquet.Type {
	repeats := 0
	for {
		if node.Repeated() {
			repeats++
		}
		if node.Leaf() || len(node.Fields()) != 1 {
			break
		}
		node = node.Fields()[0]
	}
	if repeats != 1 || !node.Leaf() || !isFloat(node.Type()) {
		return nil
	}
	return node.Type()
}

// layOut gives the fields their columns. A list has one for each place if it is wanted, or if the table has no other floats.
func (s *parquetSource) layOut(wanted []string) error {
	hasFloats := slices.ContainsFunc(s.fields, func(f parquetField) bool { return f.number != nil && isFloat(f.Type()) })
	for k := range s.fields {
		f := &s.fields[k]
		isWanted := slices.ContainsFunc(wanted, func(name string) bool {
			stem, _, _ := strings.Cut(name, "[")
			return strings.EqualFold(stem, f.Name())
		})
		element := floatElement(f.Field)
		if element != nil && (isWanted || !hasFloats && wanted == nil) {
			f.places = s.firstLength(k)
			if f.places > 0 {
				f.number = numberReader(element, arrowField{})
			}
		}
		f.column = len(s.holders)
		if f.column+f.places > maxColumns {
			return errTooWide
		}
		s.holders = append(s.holders, slices.Repeat([]int{k}, max(f.places, 1))...)
	}
	return nil
}

// firstLength returns the length of the first list in a field that is not empty.
func (s *parquetSource) firstLength(field int) int {
	for _, row := range s.pending {
		if cell := s.cell(row, field); !isAbsent(cell) {
			return len(cell)
		}
	}
	return 0
}

// isAbsent reports whether a cell is null, or an empty list.
func isAbsent(cell []parquet.Value) bool { return len(cell) == 1 && cell[0].IsNull() }

func (s *parquetSource) describe() error {
	var pandas struct {
		Index []any `json:"index_columns"`
	}
	if text, ok := s.first.Lookup(pandasKey); ok {
		_ = json.Unmarshal([]byte(text), &pandas) // without it, index columns are still known by name
	}
	first, err := s.numbers(s.pending)
	if err != nil {
		return err
	}
	for column, k := range s.holders {
		f := s.fields[k]
		c := Column{Name: f.Name()}
		switch {
		case f.places > 0:
			c = Column{Name: fmt.Sprintf("%s[%d]", f.Name(), column-f.column), Alias: f.Name(), Numeric: true}
		case f.number != nil && !f.arrow.coded && !slices.Contains(pandas.Index, any(f.Name())):
			c = NumberColumn(f.Name(), first.Column(column))
		}
		s.described = append(s.described, c)
	}
	for _, key := range s.keys {
		heldByParts := slices.ContainsFunc(s.fields, func(f parquetField) bool { return f.Name() == key })
		if !heldByParts {
			s.described = append(s.described, Column{Name: key})
		}
	}
	return nil
}

func (s *parquetSource) columns() []Column { return s.described }

func (s *parquetSource) numbers(rows []parquet.Row) (sample.Matrix, error) {
	width := max(len(s.holders), len(s.described))
	values := sample.Matrix{Rows: len(rows), Cols: width, Data: slices.Repeat([]float64{math.NaN()}, len(rows)*width)}
	for i, row := range rows {
		out := values.Row(i)
		for len(row) > 0 {
			k := s.owners[row[0].Column()]
			f := &s.fields[k]
			length := 1
			for length < len(row) && s.owners[row[length].Column()] == k {
				length++
			}
			cell := row[:length]
			row = row[length:]
			if f.number == nil || isAbsent(cell) {
				continue
			}
			if length != max(f.places, 1) {
				return values, fmt.Errorf("the lists in %q have %d values and %d, so they cannot be points", f.Name(), f.places, length)
			}
			for place, v := range cell {
				if !v.IsNull() {
					out[f.column+place] = f.number(v)
				}
			}
		}
	}
	return values, nil
}

func (s *parquetSource) next(limit int) (Batch, error) {
	rows := s.pending
	if s.started {
		var err error
		if rows, err = s.read(limit); err != nil {
			return Batch{}, err
		}
	}
	s.started = true
	values, err := s.numbers(rows)
	text := func(row, column int) string {
		if column >= len(s.holders) {
			return s.values[slices.Index(s.keys, s.described[column].Name)]
		}
		return s.text(rows[row], column)
	}
	return Batch{Values: values, text: text, native: rows}, err
}

func (s *parquetSource) text(row parquet.Row, column int) string {
	field := s.holders[column]
	f := s.fields[field]
	cell := s.cell(row, field)
	if isAbsent(cell) {
		return ""
	}
	if f.places > 0 {
		cell = cell[column-f.column:][:1]
	}
	parts := make([]string, len(cell))
	for k, v := range cell {
		if !v.IsNull() {
			parts[k] = valueText(v, s.leafTypes[v.Column()], f.arrow)
		}
	}
	if f.places > 0 || f.Leaf() && !f.Repeated() {
		return parts[0]
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// cell returns the values of one field in a row, whose values are in order of leaf.
func (s *parquetSource) cell(row parquet.Row, field int) []parquet.Value {
	find := func(field int) int {
		at, _ := slices.BinarySearchFunc(row, field, func(v parquet.Value, field int) int { return s.owners[v.Column()] - field })
		return at
	}
	return row[find(field):find(field+1)]
}

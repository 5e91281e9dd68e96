package table

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"brenier.example/brenier/sample"
)

// parquetSink writes features as doubles. Other columns keep their types if they came from Parquet, and are otherwise text, or doubles if they hold fractions.
type parquetSink struct {
	w       *parquet.GenericWriter[any]
	slots   []int
	native  *parquetSource
	numeric []bool
	leaves  []int // the first leaf column of each field
}

// orderedGroup keeps the input's order of columns, where a plain group would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetSink(w io.Writer, from *Reader, features []int) *parquetSink {
	const valuesPerGroup = 1 << 21
	s := &parquetSink{slots: slots(from, features)}
	s.native, _ = from.source.(*parquetSource)
	root, leaf := orderedGroup{Group: parquet.Group{}}, 0
	for k, c := range from.Columns {
		name, node := c.Name, parquet.String()
		switch {
		case s.slots[k] >= 0:
			node = parquet.Leaf(parquet.DoubleType)
		case s.native != nil:
			node = s.native.file.Schema().Fields()[k]
		case c.Numeric && !c.whole:
			node = parquet.Leaf(parquet.DoubleType)
		}
		for name == "" || root.Group[name] != nil {
			name = fmt.Sprintf("%scolumn%d", name, k+1)
		}
		root.Group[name], root.fields = node, append(root.fields, parquet.Group{name: node}.Fields()[0])
		s.numeric, s.leaves = append(s.numeric, c.Numeric && !c.whole), append(s.leaves, leaf)
		leaf += countLeaves(node)
	}
	s.w = parquet.NewGenericWriter[any](w, parquet.NewSchema("points", root), parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(int64(max(1024, valuesPerGroup/len(from.Columns)))))
	s.keepPandasIndex(from)
	return s
}

// keepPandasIndex copies pandas' metadata, less the types of the features, which have changed.
func (s *parquetSink) keepPandasIndex(from *Reader) {
	if s.native == nil {
		return
	}
	var metadata map[string]any
	if text, _ := s.native.file.Lookup(pandasKey); json.Unmarshal([]byte(text), &metadata) != nil || metadata == nil {
		return
	}
	columns, _ := metadata["columns"].([]any)
	for _, column := range columns {
		entry, _ := column.(map[string]any)
		if k := slices.IndexFunc(from.Columns, func(c Column) bool { return c.Name == entry["field_name"] }); k >= 0 && s.slots[k] >= 0 {
			entry["pandas_type"], entry["numpy_type"], entry["metadata"] = "float64", "float64", nil
		}
	}
	if text, err := json.Marshal(metadata); err == nil {
		s.w.SetKeyValueMetadata(pandasKey, string(text))
	}
}

func (s *parquetSink) write(b *Batch, rows []int, points sample.Matrix) error {
	out, values := make([]parquet.Row, len(rows)), make([]parquet.Value, 0, len(rows)*len(s.slots))
	for at, i := range rows {
		start := len(values)
		for k, slot := range s.slots {
			switch {
			case slot >= 0:
				values = append(values, parquet.DoubleValue(points.Row(at)[slot]).Level(0, 0, s.leaves[k]))
			case s.native != nil:
				values = append(values, s.native.cell(b.native.([]parquet.Row)[i], k)...)
			case s.numeric[k]:
				v := b.Values.Row(i)[k]
				if math.IsNaN(v) && classify(b.Text(i, k)) != cellMissing {
					return fmt.Errorf("row %d, column %d holds %q among numbers, which Parquet cannot carry; write .csv", b.First+i+1, k+1, b.Text(i, k))
				}
				values = append(values, parquet.DoubleValue(v).Level(0, 0, s.leaves[k]))
			default:
				values = append(values, parquet.ByteArrayValue([]byte(b.Text(i, k))).Level(0, 0, s.leaves[k]))
			}
		}
		out[at] = values[start:]
	}
	_, err := s.w.WriteRows(out)
	return err
}

func (s *parquetSink) finish() error { return s.w.Close() }

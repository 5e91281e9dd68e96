package table

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"brenier.example/brenier/sample"
)

// parquetSink writes features as doubles, or back into their list. Other columns keep their types if they came from Parquet.
// From another format they are doubles if they hold fractions, and otherwise text.
type parquetSink struct {
	w      *parquet.GenericWriter[any]
	slots  []int
	native *parquetSource // or nil

	root   orderedGroup
	leaves int
	fields []fieldWriter
	arrow  *arrowEditor // or nil
}

// fieldWriter appends one field of row i of a batch, whose features are point.
type fieldWriter func(dst parquet.Row, b *Batch, i int, point []float64) (parquet.Row, error)

// orderedGroup keeps the input's order of columns, where a plain group would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetSink(w io.Writer, o Output) *parquetSink {
	const valuesPerGroup, leastGroupRows = 1 << 21, 1024
	s := &parquetSink{slots: o.From.slots(o.Features), root: orderedGroup{Group: parquet.Group{}}}
	s.native, _ = o.From.source.(*parquetSource)
	if s.native != nil && s.native.arrow != nil {
		s.arrow = s.native.arrow.edit()
	}
	for k, c := range o.From.Columns {
		s.addColumn(k, c)
	}
	var metadata map[string]string
	if s.native != nil {
		metadata = s.carryMetadata(o)
	}
	s.w = parquet.NewGenericWriter[any](w, parquet.NewSchema("points", s.root), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), // which every reader knows
		parquet.MaxRowsPerRowGroup(int64(max(leastGroupRows, valuesPerGroup/len(o.From.Columns)))))
	for _, key := range carriedKeys {
		if value, found := metadata[key]; found {
			s.w.SetKeyValueMetadata(key, value)
		}
	}
	if s.arrow != nil {
		s.w.SetKeyValueMetadata(arrowKey, s.arrow.finish(metadata))
	}
	return s
}

func (s *parquetSink) addColumn(k int, c Column) {
	if s.native != nil && k < len(s.native.holders) {
		f := s.native.fields[s.native.holders[k]]
		if f.places > 0 || s.slots[k] < 0 {
			if k == f.column {
				s.carry(s.native.holders[k])
			}
			return
		}
	}
	switch {
	case s.slots[k] >= 0:
		s.addNew(c.Name, arrowFloat, func(_ *Batch, _ int, point []float64) (parquet.Value, error) {
			return parquet.DoubleValue(point[s.slots[k]]), nil
		})
	case c.Numeric && !c.whole:
		s.addNew(c.Name, arrowFloat, func(b *Batch, i int, _ []float64) (parquet.Value, error) {
			v := b.Values.Row(i)[k]
			if math.IsNaN(v) && classify(b.Text(i, k)) != cellMissing {
				const format = "row %d, column %d holds %q among numbers, which Parquet cannot carry; write .csv"
				return parquet.Value{}, fmt.Errorf(format, b.First+i+1, k+1, b.Text(i, k))
			}
			return parquet.DoubleValue(v), nil
		})
	default:
		s.addNew(c.Name, arrowText, func(b *Batch, i int, _ []float64) (parquet.Value, error) {
			return parquet.ByteArrayValue([]byte(b.Text(i, k))), nil
		})
	}
}

// add appends a field, and returns its name, which is changed if it is empty or taken.
func (s *parquetSink) add(name string, node parquet.Node, write fieldWriter) string {
	for name == "" || s.root.Group[name] != nil {
		name = fmt.Sprintf("%scolumn%d", name, len(s.fields)+1)
	}
	s.root.Group[name] = node
	s.root.fields = append(s.root.fields, parquet.Group{name: node}.Fields()[0])
	s.fields = append(s.fields, write)
	s.leaves += len(leavesOf(node))
	return name
}

// addNew appends a field of the given Arrow kind.
func (s *parquetSink) addNew(name string, kind byte, value func(b *Batch, i int, point []float64) (parquet.Value, error)) string {
	var node parquet.Node
	switch kind {
	case arrowFloat:
		node = parquet.Leaf(parquet.DoubleType)
	case arrowInt:
		node = parquet.Int(64)
	case arrowText:
		node = parquet.String()
	}
	leaf := s.leaves
	name = s.add(name, node, func(dst parquet.Row, b *Batch, i int, point []float64) (parquet.Row, error) {
		v, err := value(b, i, point)
		return append(dst, v.Level(0, 0, leaf)), err
	})
	if s.arrow != nil {
		s.arrow.add(name, kind)
	}
	return name
}

// carry appends a field of the input as it is, but for any features among a list's places.
func (s *parquetSink) carry(field int) {
	f := s.native.fields[field]
	slots := s.slots[f.column:][:f.places]
	var node parquet.Node = reencoded{f.Field}
	if f.categories != nil {
		node = categorical{reencoded{f.Field}, f.categories}
	}
	s.add(f.Name(), node, func(dst parquet.Row, b *Batch, i int, point []float64) (parquet.Row, error) {
		cell := s.native.cell(b.native[i], field)
		dst = append(dst, cell...)
		for place, v := range cell {
			if place >= len(slots) || slots[place] < 0 || v.IsNull() {
				continue
			}
			moved := parquet.DoubleValue(point[slots[place]])
			if v.Kind() == parquet.Float {
				moved = parquet.FloatValue(float32(point[slots[place]]))
			}
			dst[len(dst)-len(cell)+place] = moved.Level(v.RepetitionLevel(), v.DefinitionLevel(), v.Column())
		}
		return dst, nil
	})
	if s.arrow != nil {
		s.arrow.keep(f.arrow)
	}
}

func (s *parquetSink) write(b *Batch, rows []int, points sample.Matrix) (err error) {
	out := make([]parquet.Row, len(rows))
	values := make(parquet.Row, 0, len(rows)*len(s.slots))
	for at, i := range rows {
		start := len(values)
		for _, write := range s.fields {
			if values, err = write(values, b, i, points.Row(at)); err != nil {
				return err
			}
		}
		out[at] = slices.Clip(values[start:])
	}
	_, err = s.w.WriteRows(out)
	return err
}

func (s *parquetSink) finish() error { return s.w.Close() }

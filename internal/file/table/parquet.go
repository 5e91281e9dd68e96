package table

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"brenier.example/brenier/sample"
)

// parquetSource reads a Parquet file. Each top-level field is a column; a nested one is carried, and is never a feature.
type parquetSource struct {
	file    *parquet.File
	fields  []Column
	owner   []int // the field of each leaf column
	numbers []func(parquet.Value) float64
	groups  []parquet.RowGroup
	rows    parquet.Rows
	buffer  []parquet.Row
}

// pandasKey names the metadata in which pandas records its index.
const pandasKey = "pandas"

func openParquet(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	var tail [8]byte
	if _, err := whole.ReadAt(tail[:], max(0, whole.Size()-8)); err != nil || int64(binary.LittleEndian.Uint32(tail[:])) > whole.Size() {
		return nil, errDamaged
	}
	file, err := parquet.OpenFile(whole, whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	s := &parquetSource{file: file, groups: file.RowGroups()}
	var pandas struct {
		Index []any `json:"index_columns"`
	}
	if text, ok := file.Lookup(pandasKey); ok {
		_ = json.Unmarshal([]byte(text), &pandas) // without it, index columns are still known by name
	}
	for k, field := range file.Schema().Fields() {
		var number func(parquet.Value) float64
		if field.Leaf() && !field.Repeated() {
			number = numberReader(field.Type())
		}
		whole := number != nil && field.Type().Kind() != parquet.Float && field.Type().Kind() != parquet.Double
		label := slices.Contains(pandas.Index, any(field.Name())) || whole && indexName.MatchString(field.Name())
		s.fields, s.numbers = append(s.fields, Column{Name: field.Name(), Numeric: number != nil && !label}), append(s.numbers, number)
		s.owner = append(s.owner, slices.Repeat([]int{k}, countLeaves(field))...)
	}
	var inflated int64
	for _, group := range file.Metadata().RowGroups {
		inflated += group.TotalByteSize
	}
	switch {
	case len(s.fields) == 0:
		return nil, errors.New("it has no columns")
	case len(s.fields) > MaxColumns:
		return nil, errTooWide
	case inflatesTooFar(whole.Size(), max(inflated, file.NumRows()*int64(len(s.fields)))):
		return nil, errInflates
	}
	return s, nil
}

func countLeaves(node parquet.Node) int {
	if node.Leaf() {
		return 1
	}
	count := 0
	for _, field := range node.Fields() {
		count += countLeaves(field)
	}
	return count
}

func logicalType(t parquet.Type) any {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// numberReader returns the conversion of a numeric type, or nil for any other.
func numberReader(t parquet.Type) func(parquet.Value) float64 {
	plain := map[parquet.Kind]func(parquet.Value) float64{
		parquet.Int32:  func(v parquet.Value) float64 { return float64(v.Int32()) },
		parquet.Int64:  func(v parquet.Value) float64 { return float64(v.Int64()) },
		parquet.Float:  func(v parquet.Value) float64 { return float64(v.Float()) },
		parquet.Double: parquet.Value.Double,
	}[t.Kind()]
	switch logical := logicalType(t).(type) {
	case nil:
		return plain
	case *format.IntType:
		if logical.IsSigned {
			return plain
		}
		return func(v parquet.Value) float64 {
			return float64(v.Uint64() << (64 - logical.BitWidth) >> (64 - logical.BitWidth))
		}
	case *format.Float16Type:
		return func(v parquet.Value) float64 { return halfFloat(binary.LittleEndian.Uint16(v.ByteArray())) }
	case *format.DecimalType:
		if plain == nil {
			plain = bigEndianInteger
		}
		return func(v parquet.Value) float64 { return plain(v) / math.Pow10(int(logical.Scale)) }
	}
	return nil
}

func bigEndianInteger(v parquet.Value) float64 {
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	f, _ := n.Float64()
	return f
}

func (s *parquetSource) columns() []Column { return s.fields }

func (s *parquetSource) readRows(limit int) ([]parquet.Row, error) {
	s.buffer = slices.Grow(s.buffer[:0], limit)[:limit]
	for {
		if s.rows == nil && len(s.groups) == 0 {
			return nil, nil
		}
		if s.rows == nil {
			s.rows, s.groups = s.groups[0].Rows(), s.groups[1:]
		}
		n, err := s.rows.ReadRows(s.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w (%w)", errDamaged, err)
		}
		if n > 0 {
			return s.buffer[:n], nil
		}
		if err := s.rows.Close(); err != nil {
			return nil, err
		}
		s.rows = nil
	}
}

func (s *parquetSource) next(limit int) (Batch, error) {
	rows, err := s.readRows(limit)
	values := sample.Matrix{Rows: len(rows), Cols: len(s.fields), Data: slices.Repeat([]float64{math.NaN()}, len(rows)*len(s.fields))}
	for i, row := range rows {
		for _, v := range row {
			if k := s.owner[v.Column()]; s.numbers[k] != nil && !v.IsNull() {
				values.Data[i*values.Cols+k] = s.numbers[k](v)
			}
		}
	}
	fields := s.file.Schema().Fields()
	text := func(row, column int) string {
		var parts []string
		for _, v := range s.cell(rows[row], column) {
			switch node := fields[column]; {
			case v.IsNull():
			case s.numbers[column] != nil && (v.Kind() != parquet.Int64 || isDecimal(node.Type())):
				parts = append(parts, string(appendNumber(nil, s.numbers[column](v))))
			case node.Leaf():
				parts = append(parts, formatValue(v, node.Type()))
			default:
				parts = append(parts, v.String())
			}
		}
		return strings.Join(parts, " ")
	}
	return Batch{Values: values, text: text, native: rows}, err
}

func isDecimal(t parquet.Type) bool {
	_, decimal := logicalType(t).(*format.DecimalType)
	return decimal
}

// cell returns the values of one field in a row, whose values are in order of column.
func (s *parquetSource) cell(row parquet.Row, field int) []parquet.Value {
	find := func(field int) int {
		at, _ := slices.BinarySearchFunc(row, field, func(v parquet.Value, field int) int { return s.owner[v.Column()] - field })
		return at
	}
	return row[find(field):find(field+1)]
}

func formatValue(v parquet.Value, t parquet.Type) string {
	const julianDayOfEpoch, layout = 2440588, "2006-01-02 15:04:05.999999999"
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		return time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly)
	case *format.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		moment := time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC().Format(layout)
		if logical.IsAdjustedToUTC {
			moment += "Z"
		}
		return moment
	case *format.IntType:
		if !logical.IsSigned {
			return fmt.Sprint(v.Uint64())
		}
	}
	if v.Kind() == parquet.Int96 {
		words := v.Int96()
		return time.Unix((int64(words[2])-julianDayOfEpoch)*86400, int64(words[1])<<32|int64(words[0])).UTC().Format(layout)
	}
	return v.String()
}

package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

func logicalType(t parquet.Type) any {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// numberReader returns the conversion of a numeric type, or nil for any other.
func numberReader(t parquet.Type, arrow arrowField) func(parquet.Value) float64 {
	var plain func(parquet.Value) float64
	switch t.Kind() {
	case parquet.Int32:
		plain = func(v parquet.Value) float64 { return float64(v.Int32()) }
	case parquet.Int64:
		plain = func(v parquet.Value) float64 { return float64(v.Int64()) }
	case parquet.Float:
		plain = func(v parquet.Value) float64 { return float64(v.Float()) }
	case parquet.Double:
		plain = parquet.Value.Double
	}
	if arrow.kind == arrowDuration {
		return nil
	}
	switch logical := logicalType(t).(type) {
	case nil:
		return plain
	case *format.IntType:
		if logical.IsSigned {
			return plain
		}
		return func(v parquet.Value) float64 { return float64(unsigned(v, logical)) }
	case *format.Float16Type:
		return func(v parquet.Value) float64 { return halfFloat(binary.LittleEndian.Uint16(v.ByteArray())) }
	case *format.DecimalType:
		return func(v parquet.Value) float64 {
			digits, _ := integer(v).Float64()
			return digits / math.Pow10(int(logical.Scale))
		}
	}
	return nil
}

func unsigned(v parquet.Value, t *format.IntType) uint64 {
	return v.Uint64() << (64 - t.BitWidth) >> (64 - t.BitWidth)
}

// integer returns a signed integer of any width. Bytes hold one in big-endian two's complement.
func integer(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// decimalText writes an integer with a point before its last digits.
func decimalText(n *big.Int, digits int) string {
	const mostDigits = 76 // of Arrow's widest decimal
	digits = min(max(digits, 0), mostDigits)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	return new(big.Rat).SetFrac(n, power).FloatString(digits)
}

const (
	secondsPerDay = 24 * 60 * 60
	clockLayout   = "15:04:05.999999999"
	momentLayout  = time.DateOnly + " " + clockLayout
)

func sinceEpoch(v parquet.Value, unit time.Duration) time.Time {
	count, perSecond := integer(v).Int64(), int64(time.Second/unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

// valueText returns a value as it is usually written, with nothing lost.
func valueText(v parquet.Value, t parquet.Type, arrow arrowField) string {
	if arrow.kind == arrowDuration {
		return decimalText(integer(v), arrow.digits) + "s"
	}
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case *format.TimeType:
		return sinceEpoch(v, logical.Unit.Value.Duration()).Format(clockLayout)
	case *format.TimestampType:
		moment := sinceEpoch(v, logical.Unit.Value.Duration()).Format(momentLayout)
		if logical.IsAdjustedToUTC {
			moment += "Z"
		}
		return moment
	case *format.IntType:
		if !logical.IsSigned {
			return strconv.FormatUint(unsigned(v, logical), 10)
		}
	case *format.DecimalType:
		return decimalText(integer(v), int(logical.Scale))
	case *format.Float16Type:
		return string(appendNumber(nil, halfFloat(binary.LittleEndian.Uint16(v.ByteArray()))))
	case *format.UUIDType:
		id := v.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	return physicalText(v, arrow)
}

func physicalText(v parquet.Value, arrow arrowField) string {
	switch v.Kind() {
	case parquet.Float:
		return strconv.FormatFloat(float64(v.Float()), 'g', -1, 32)
	case parquet.Double:
		return string(appendNumber(nil, v.Double()))
	case parquet.Int96: // Impala's timestamp: nanoseconds, and then the Julian day
		const julianDayOfEpoch = 2440588
		words := v.Int96()
		days := int64(words[2]) - julianDayOfEpoch
		nanoseconds := int64(words[1])<<32 | int64(words[0])
		return time.Unix(days*secondsPerDay, nanoseconds).UTC().Format(momentLayout)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		data := v.ByteArray()
		if arrow.kind == arrowInt { // Polars' 128 bits, which are little-endian
			data = slices.Clone(data)
			slices.Reverse(data)
			return integer(parquet.FixedLenByteArrayValue(data)).String()
		}
		if !utf8.Valid(data) || strings.ContainsRune(string(data), 0) {
			return `\x` + hex.EncodeToString(data)
		}
	}
	return v.String()
}

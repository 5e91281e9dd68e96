package prepare

import (
	"fmt"
	"math"
	"slices"

	"brenier.example/brenier/sample"
)

// usualCodes are the sizes of the numbers that files put where there is no data: runs of nines, the ends of integer and
// floating types, and the fill values of netCDF and of climate archives.
var usualCodes = []float64{
	99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999, 99999999, 999999999,
	32767, 32768, 65535, 2147483647, 2147483648, 1e20, 1e30, 1e36, 9.96921e36, math.MaxFloat32,
}

// LooksLikeCode reports whether v is a usual no-data code that lies apart from a column's other values, which span low to high:
// far outside them, or negative where they are not.
func LooksLikeCode(v, low, high float64) bool {
	// A positive code is also a plausible price or score, so it must be far larger than the other values too.
	const apart, larger, digits = 0.5, 8, 1e-5
	usual := slices.ContainsFunc(usualCodes, func(code float64) bool {
		return math.Abs(v) == code || code != math.Trunc(code) && sample.IsCode(math.Abs(v), []float64{code}) ||
			code > math.MaxInt64 && math.Abs(math.Abs(v)/code-1) < digits
	})
	under := v < 0 && (low >= 0 || v < low-apart*(high-low))
	over := v > high+apart*(high-low) && v > larger*high
	return usual && low < high && (under || over)
}

// WithoutCodes gives no weight to the rows that hold a declared no-data code, and says how many there were.
func WithoutCodes(inputs []sample.Input, codes []float64) (cleared []sample.Input, notes []string, err error) {
	if codes == nil {
		return inputs, nil, nil
	}
	for _, input := range inputs {
		weights, dropped := slices.Clone(input.Weights), 0
		if weights == nil {
			weights = slices.Repeat([]float64{1}, input.Points.Rows)
		}
		for i := range weights {
			if slices.ContainsFunc(input.Points.Row(i), func(v float64) bool { return sample.IsCode(v, codes) }) {
				weights[i] = 0
				dropped++
			}
		}
		if slices.Max(weights) == 0 {
			return nil, nil, fmt.Errorf("every row of %s holds a no-data code; leave out the column that has no data", input.Name)
		}
		if dropped > 0 {
			input.Weights = weights
			notes = append(notes, fmt.Sprintf("Rows of %s with a no-data code were left out: %d of %d.", input.Name, dropped, len(weights)))
		}
		cleared = append(cleared, input)
	}
	return cleared, notes, nil
}

// checkCodes refuses a column whose least or greatest value is a no-data code. It would be transported like any other, and
// drag the ordinary rows with it.
func checkCodes(s sample.Set, name string, columns []string) error {
	side := locate(s)
	for k := range s.Cols {
		for _, end := range []float64{side.Low[k], side.High[k]} {
			if !LooksLikeCode(end, 0, 1) { // a quick look, which spares most columns a second pass
				continue
			}
			low, high, share := math.Inf(1), math.Inf(-1), 0.0
			for i, v := range s.Column(k) {
				if v == end {
					share += s.Weights[i]
				} else if v != -end && (math.Abs(v) < math.Abs(end) || !LooksLikeCode(v, 0, 1)) {
					low, high = min(low, v), max(high, v)
				}
			}
			if LooksLikeCode(end, low, high) {
				return fmt.Errorf(
					"%s: %s holds %v in %.2g%% of the rows, apart from its other values (%.4g to %.4g), which looks like a no-data code; "+
						"declare it with --missing %[3]v, or fit it as a value with --keep-outliers",
					name,
					ColumnName(columns, k),
					end,
					100*share,
					low,
					high,
				)
			}
		}
	}
	return nil
}

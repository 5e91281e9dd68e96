package sample

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Input is one side of a transport problem, as a user gives it. Only Points is required.
type Input struct {
	Points Matrix
	// Weights has a mass for each row, in any unit. Whole numbers count as repetitions.
	Weights []float64
	// Groups has a name for each row, such as a donor or a year. A group is never split between training and testing.
	Groups []string
	// Labels has each row's kind, such as its cell type, month, batch or drug. If either sample has them, each gets a map of its own.
	Labels []string
	// Columns has a name for each column. Where two samples both have names, columns are matched by name.
	Columns []string
	// Pixels marks the rows of a picture. Neighbours among them are alike, which needs no warning.
	Pixels bool
	// Name stands for the sample in messages.
	Name string
}

// Limits on input. Magnitudes are limited so that fourth powers stay finite.
const (
	MaxDim       = 100_000
	MaxMagnitude = 1e70
)

// Checked validates s and puts its columns in the order of columns, which may be nil. dim is their number, or zero for any.
// name is used if s has none.
func (s Input) Checked(name string, dim int, columns []string) (Input, error) {
	s.Name = cmp.Or(s.Name, name)
	p := s.Points
	switch {
	case p.Rows < 0 || p.Cols < 0 || len(p.Data) != p.Rows*p.Cols:
		return s, fmt.Errorf("%s: %d values do not make %d rows of %d", s.Name, len(p.Data), p.Rows, p.Cols)
	case len(p.Data) == 0:
		return s, fmt.Errorf("%s has no points", s.Name)
	case p.Cols > MaxDim:
		return s, fmt.Errorf("%s has %d columns, over the limit of %d; each row should be one point", s.Name, p.Cols, MaxDim)
	case s.Labels != nil && len(s.Labels) != p.Rows:
		return s, fmt.Errorf("%s has %d rows, but %d labels", s.Name, p.Rows, len(s.Labels))
	case s.Weights != nil && len(s.Weights) != p.Rows,
		s.Groups != nil && len(s.Groups) != p.Rows,
		s.Columns != nil && len(s.Columns) != p.Cols:
		return s, fmt.Errorf("%s: give one weight and one group for each of its %d rows, and one name for each of its %d columns",
			s.Name, p.Rows, p.Cols)
	}
	if err := cmp.Or(checkValues(p, s.Columns), checkWeights(s.Weights)); err != nil {
		return s, fmt.Errorf("%s: %w", s.Name, err)
	}
	if err := CheckDistinct(s.Columns); err != nil {
		return s, fmt.Errorf("%s %w", s.Name, err)
	}
	if s.Columns != nil && columns != nil && !slices.Equal(s.Columns, columns) {
		return s.reordered(columns)
	}
	if dim > 0 && p.Cols != dim {
		return s, fmt.Errorf("%s has %d columns where %d are expected; both sides of a map need the same columns", s.Name, p.Cols, dim)
	}
	return s, nil
}

// FirstBeyond returns the place of the first value that is NaN or beyond ±limit, or −1.
func FirstBeyond(values []float64, limit float64) int {
	for at, v := range values {
		// With the sign shifted out, the bits compare as the magnitudes do, and those of NaN are the greatest.
		if math.Float64bits(v)<<1 > math.Float64bits(limit)<<1 {
			return at
		}
	}
	return -1
}

func checkValues(p Matrix, columns []string) error {
	at := FirstBeyond(p.Data, MaxMagnitude)
	if at < 0 {
		return nil
	}
	column := strconv.Itoa(at%p.Cols + 1)
	if columns != nil {
		column = strconv.Quote(columns[at%p.Cols])
	}
	return fmt.Errorf("row %d, column %s is %v; values must be finite and within ±%v", at/p.Cols+1, column, p.Data[at], MaxMagnitude)
}

func checkWeights(weights []float64) error {
	at := slices.IndexFunc(weights, func(w float64) bool { return !(w >= 0 && w <= MaxMagnitude) })
	if at >= 0 {
		return fmt.Errorf("row %d has the weight %v; weights must be finite and not negative", at+1, weights[at])
	}
	if weights != nil && slices.Max(weights) == 0 {
		return fmt.Errorf("every weight is zero; give some rows a positive weight")
	}
	return nil
}

func (s Input) reordered(columns []string) (Input, error) {
	own := NewNames(s.Columns, len(s.Columns))
	taken := make([]bool, len(s.Columns))
	order := make([]int, len(columns))
	for k, name := range columns {
		at, err := own.Place(name)
		if err != nil {
			return s, fmt.Errorf("%s %w", s.Name, err)
		}
		if at < 0 || taken[at] || len(columns) != len(s.Columns) {
			return s, fmt.Errorf("%s has the columns %s where %s are expected; rename them, or choose only the columns in common",
				s.Name, listNames(s.Columns, columns), listNames(columns, s.Columns))
		}
		order[k] = at
		taken[at] = true
	}
	points := NewMatrix(s.Points.Rows, len(order))
	for i := range points.Rows {
		from, to := s.Points.Row(i), points.Row(i)
		for k, at := range order {
			to[k] = from[at]
		}
	}
	s.Points, s.Columns = points, columns
	return s, nil
}

// listNames shows a few names, first those that are not among others.
func listNames(names, others []string) string {
	const most = 8
	shared := map[string]int{}
	for _, name := range others {
		shared[name] = 1
	}
	shown := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return shared[a] - shared[b] })
	if len(shown) > most {
		shown = append(shown[:most], "…")
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

// IsCode reports whether a value is one of some no-data codes, even if it has passed through single precision.
func IsCode(v float64, codes []float64) bool {
	for _, code := range codes {
		if v == code || v == float64(float32(code)) {
			return true
		}
	}
	return false
}

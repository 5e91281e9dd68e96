package sample

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var wholeNumber = regexp.MustCompile(`^(-?)0*(\d+?)(?:[.,]0+)?$`)

// Label returns the one spelling of a label. Files and frames write the same month as 1, 01 and 1.0, and an accent in two ways.
func Label(text string) string {
	text = norm.NFC.String(strings.TrimSpace(text))
	if text == "" || text[len(text)-1] < '0' || text[len(text)-1] > '9' {
		return text
	}
	return wholeNumber.ReplaceAllString(text, "$1$2")
}

// Labels returns [Label] of each text, or nil for nil.
func Labels(texts []string) []string {
	if texts == nil {
		return nil
	}
	labels := make([]string, len(texts))
	known := map[string]string{}
	for i, text := range texts {
		label, seen := known[text]
		if !seen {
			label = Label(text)
			known[text] = label
		}
		labels[i] = label
	}
	return labels
}

// CompareLabels puts numbers first, in their order, and then text.
func CompareLabels(a, b string) int {
	x, aErr := strconv.ParseFloat(a, 64)
	y, bErr := strconv.ParseFloat(b, 64)
	switch {
	case aErr == nil && bErr == nil:
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	case aErr == nil:
		return -1
	case bErr == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

// Rows returns the input's given rows.
func (s Input) Rows(rows []int) Input {
	s.Points = s.Points.Take(rows)
	s.Weights = Pick(s.Weights, rows)
	s.Groups = Pick(s.Groups, rows)
	s.Labels = Pick(s.Labels, rows)
	return s
}

// WeightedRows lists the rows that have mass.
func (s Input) WeightedRows() (rows []int) {
	for i := range s.Points.Rows {
		if s.WeightAt(i) > 0 {
			rows = append(rows, i)
		}
	}
	return rows
}

// WeightAt returns the mass of row i.
func (s Input) WeightAt(i int) float64 {
	if s.Weights == nil {
		return 1
	}
	return s.Weights[i]
}

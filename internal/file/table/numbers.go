package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// numberStyle is how a file writes numbers.
type numberStyle struct {
	decimal rune
	// sure reports that the user or the numbers themselves gave the decimal mark, so that the other one can group thousands.
	sure bool
	// wary refuses a number that could be read both ways, where nothing has given the decimal mark.
	wary bool
}

// parse returns NaN for a cell that is not a number.
func (s numberStyle) parse(cell string) float64 {
	cell = strings.TrimSpace(cell)
	// Words would cost an error value each.
	isWord := cell == "" || cell[0] > '9' && cell[0] < 0x80 && !strings.EqualFold(cell, "inf")
	if isWord || s.wary && eitherWay.MatchString(cell) {
		return math.NaN()
	}
	if s.decimal != ',' || !strings.Contains(cell, ".") {
		if v := s.parsePlain(cell); !math.IsNaN(v) {
			return v
		}
	}

	cell = strings.ReplaceAll(cell, "−", "-")
	if grouped[s.decimal].MatchString(cell) && (s.sure || !eitherWay.MatchString(cell)) {
		cell = strings.Map(func(r rune) rune {
			if r == s.decimal || r == '-' || r >= '0' && r <= '9' {
				return r
			}
			return -1
		}, cell)
	}
	if s.decimal == ',' && strings.Contains(cell, ".") {
		return math.NaN()
	}
	return s.parsePlain(cell)
}

func (s numberStyle) parsePlain(cell string) float64 {
	if s.decimal == ',' {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	v, err := strconv.ParseFloat(cell, 64)
	unsigned := strings.TrimLeft(cell, "+-")
	isHexadecimal := len(unsigned) > 1 && (unsigned[1] == 'x' || unsigned[1] == 'X') // Go's own spelling, and an ID in a table
	if isHexadecimal || err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return v
}

var pointStyle = numberStyle{decimal: '.'}

const otherGroupMarks = `'’ \x{a0}\x{202f}\x{2009}`

var (
	// grouped matches a number with thousands separators, by its decimal mark. India groups by twos above the first thousand.
	grouped = map[rune]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?[1-9](\d{0,2}([,` + otherGroupMarks + `]\d{3})+|\d?(,\d\d)+,\d{3})(\.\d+)?$`),
		',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.` + otherGroupMarks + `]\d{3})+(,\d+)?$`),
	}
	// eitherWay matches a number whose one mark could be a decimal one or a thousands separator.
	eitherWay    = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	commaDecimal = regexp.MustCompile(`^[-+−]?\d*,\d+([eE][-+]?\d+)?$`)

	missingCell = regexp.MustCompile(`(?i)^(|[-+]?nan|[-+]?inf(inity)?|na|n/a|<na>|null|none|missing|#[a-z/0]+[!?]?|[-.?–—])$`)
	dateCell    = regexp.MustCompile(`^(\d{1,2}\.\d{1,2}\.\d{2}|\d{1,2}\.\d{1,2}\.\d{4}|\d{4}\.\d{1,2}\.\d{1,2})$`)
	// numberCell also matches numbers in forms that we do not read, such as $5, so that their column gives an error and is not taken for text.
	numberCell = regexp.MustCompile(`^['=<>~($€£¥]{0,2}\s?[-+−]?[$€£¥]?[.,]?\d[\d.,` + otherGroupMarks + `]*` +
		`([eEdD][-+−]?\d+)?[\s\x{a0}]?[-%)€$£]?$`)
)

type cellKind int

const (
	cellMissing cellKind = iota
	cellWhole
	cellFraction
	cellText
	cellKinds
)

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func classify(cell string) cellKind {
	cell = strings.TrimSpace(cell)
	isNumber := finite(pointStyle.parse(cell))
	switch {
	case isNumber && !strings.ContainsAny(cell, ".eE"):
		return cellWhole
	case isNumber:
		return cellFraction
	case missingCell.MatchString(cell):
		return cellMissing
	case numberCell.MatchString(cell) && !dateCell.MatchString(cell):
		return cellFraction
	}
	return cellText
}

// appendNumber writes the shortest text that reads back as v.
func appendNumber(dst []byte, v float64) []byte {
	const leastPlain, plainUnder = 1e-4, 1e16 // other sizes get an exponent
	if size := math.Abs(v); size >= leastPlain && size < plainUnder {
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'g', -1, 64)
}

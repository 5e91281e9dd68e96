package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// parseNumber reads a cell written with the given decimal mark. It returns NaN for anything else.
func parseNumber(cell string, decimal rune) float64 {
	if decimal == ',' {
		if strings.Contains(cell, ".") {
			return math.NaN()
		}
		cell = strings.Replace(cell, ",", ".", 1)
	}
	// Words would cost an error value each, and ParseFloat would take hexadecimal for a number.
	if cell = strings.TrimSpace(cell); cell == "" || cell[0] > '9' && cell[0] < 0x80 && !strings.EqualFold(cell, "inf") || len(cell) > 1 && cell[1]|0x20 == 'x' {
		return math.NaN()
	}
	v, err := strconv.ParseFloat(cell, 64)
	if err != nil && strings.Contains(cell, "−") {
		v, err = strconv.ParseFloat(strings.ReplaceAll(cell, "−", "-"), 64)
	}
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return v
}

var (
	missingCell = regexp.MustCompile(`(?i)^(|[-+]?nan|[-+]?inf(inity)?|na|n/a|<na>|null|none|missing|#[a-z/0]+[!?]?|[-.?–—])$`)
	dateCell    = regexp.MustCompile(`^(\d{1,2}\.\d{1,2}\.\d{2}|\d{1,2}\.\d{1,2}\.\d{4}|\d{4}\.\d{1,2}\.\d{1,2})$`)
	// numberCell also matches numbers in dress that we do not read, so that their column gives an error and is not taken for text.
	numberCell = regexp.MustCompile(`^['=<>~($€£¥]{0,2}\s?[-+−]?[$€£¥]?[.,]?\d[\d.,'’ \x{a0}\x{202f}]*([eEdD][-+−]?\d+)?[\s\x{a0}]?[-%)€$£]?$`)

	totalCell = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum|mean|average):?\s*$`)

	commaDecimal   = regexp.MustCompile(`^[-+−]?\d*,\d+([eE][-+]?\d+)?$`)
	pointDecimal   = regexp.MustCompile(`^[-+−]?\d*\.\d+([eE][-+]?\d+)?$`)
	commaThousands = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2},\d{3}$`)
	compactDate    = regexp.MustCompile(`^(1[89]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$`)
)

type cellKind int

const (
	cellMissing cellKind = iota
	cellWhole
	cellFraction
	cellText
)

func classify(cell string) cellKind {
	cell = strings.TrimSpace(cell)
	v := parseNumber(cell, '.')
	switch {
	case !math.IsNaN(v-v) && !strings.ContainsAny(cell, ".eE"):
		return cellWhole
	case !math.IsNaN(v - v):
		return cellFraction
	case missingCell.MatchString(cell):
		return cellMissing
	case numberCell.MatchString(cell) && !dateCell.MatchString(cell):
		return cellFraction
	}
	return cellText
}

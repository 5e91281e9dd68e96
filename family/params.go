package family

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Params are a candidate's settings. Each value is a float64, or a string for a [Key] with choices.
type Params map[string]any

// Number returns a numeric setting, or zero if it is absent.
func (p Params) Number(key string) float64 {
	v, _ := p[key].(float64)
	return v
}

// Choice returns a named setting, or "" if it is absent.
func (p Params) Choice(key string) string {
	v, _ := p[key].(string)
	return v
}

// Over returns defaults with p's settings in place of theirs.
func (p Params) Over(defaults Params) Params {
	merged := Params{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, p)
	return merged
}

// Key describes one setting.
type Key struct {
	Name string
	// Choices lists the values of a named setting. Without it the setting is a positive number.
	Choices []string
	// Max, if positive, makes the setting a whole number up to Max.
	Max int
	// AllowZero admits zero too.
	AllowZero bool
}

// Parse reads a value of the setting.
func (k Key) Parse(text string) (any, error) {
	if k.Choices != nil {
		if !slices.Contains(k.Choices, text) {
			return nil, fmt.Errorf("%s must be one of %s, not %q", k.Name, strings.Join(k.Choices, ", "), text)
		}
		return text, nil
	}
	v, err := strconv.ParseFloat(text, 64)
	valid := err == nil && !math.IsInf(v, 0) && (v > 0 || v == 0 && k.AllowZero)
	switch {
	case k.Max > 0 && (!valid || v != math.Trunc(v) || v > float64(k.Max)):
		return nil, fmt.Errorf("%s must be a whole number from 1 to %d, not %q", k.Name, k.Max, text)
	case !valid && k.AllowZero:
		return nil, fmt.Errorf("%s must be zero or a positive number, not %q", k.Name, text)
	case !valid:
		return nil, fmt.Errorf("%s must be a positive number, not %q", k.Name, text)
	}
	return v, nil
}

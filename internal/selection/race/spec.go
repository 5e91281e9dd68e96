package race

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brenier.example/brenier/family"
)

// maxCandidates limits the size of a grid.
const maxCandidates = 1000

// Spec is a family with the settings that a user gave for it.
type Spec struct {
	Text   string
	Family family.Family
	// Given has every combination of the values given. For a bare family it has one, which is empty.
	Given []family.Params
}

// ParseSpec reads family[:key=v1,v2]... otherNames are listed with the families' if there is no such family.
func ParseSpec(text string, families []family.Family, otherNames ...string) (Spec, error) {
	parts := strings.Split(text, ":")
	spec := Spec{Text: text, Given: []family.Params{{}}}
	var names []string
	for _, f := range families {
		names = append(names, f.Name())
		if f.Name() == strings.TrimSpace(parts[0]) {
			spec.Family = f
		}
	}
	if spec.Family == nil {
		return spec, fmt.Errorf("candidate %q: there is no such family; choose from %s", text, strings.Join(append(names, otherNames...), ", "))
	}
	for _, part := range parts[1:] {
		if err := spec.expand(part); err != nil {
			return spec, fmt.Errorf("candidate %q: %w", text, err)
		}
	}
	return spec, nil
}

func (s *Spec) expand(setting string) error {
	name, list, found := strings.Cut(setting, "=")
	name = strings.TrimSpace(name)
	keys := s.Family.Keys()
	at := slices.IndexFunc(keys, func(k family.Key) bool { return k.Name == name })
	if at < 0 || !found {
		names := []string{}
		for _, k := range keys {
			names = append(names, k.Name)
		}
		return fmt.Errorf("expected key=value, where the keys of %s are [%s], but found %q", s.Family.Name(), strings.Join(names, ", "), setting)
	}
	if _, twice := s.Given[0][name]; twice {
		return fmt.Errorf("%s is given twice; list its values with commas", name)
	}
	values := strings.Split(list, ",")
	if len(values)*len(s.Given) > maxCandidates {
		return errGridTooLarge
	}
	var grid []family.Params
	for _, given := range s.Given {
		for _, text := range values {
			value, err := keys[at].Parse(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			grid = append(grid, family.Params{name: value}.Over(given))
		}
	}
	s.Given = grid
	return nil
}

var errGridTooLarge = fmt.Errorf("the grid has over %d candidates; give fewer values", maxCandidates)

// identify names a candidate, in characters that are safe in a file name. Derived values are cut to three digits.
func identify(f family.Family, params, given family.Params) string {
	id := f.Name()
	for _, key := range f.Keys() {
		switch value := params[key.Name].(type) {
		case string:
			id += "-" + value
		case float64:
			_, exact := given[key.Name]
			if !exact && key.Max > 0 {
				continue // a size that the family chose is not worth a longer name
			}
			if !exact {
				value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
			}
			id += "-" + key.Name + strings.ReplaceAll(strconv.FormatFloat(value, 'g', -1, 64), "+", "")
		}
	}
	return id
}

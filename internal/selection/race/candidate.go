package race

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"brenier.example/brenier/family"
)

// Candidate is a family with its settings. It does not change once it is entered.
type Candidate struct {
	ID     string
	Family family.Family
	Params family.Params
	// Pinned marks a candidate whose settings the user gave: it is always fitted and scored in full.
	Pinned bool
	// Hidden keeps a candidate off the leaderboard. It is there for the stack or the verdict.
	Hidden bool
	// Transient keeps a candidate's fits out of the work directory.
	Transient bool
	// Unsuited, unless empty, says why the candidate is not run on these data.
	Unsuited string
}

// NewCandidate names a candidate. given are those of its settings that the user chose.
func NewCandidate(f family.Family, params, given family.Params) Candidate {
	c := Candidate{ID: identify(f, params, given), Family: f, Params: params, Pinned: len(given) > 0}
	if ladder, ok := f.(family.Ladder); ok {
		_, c.Pinned = given[ladder.Rung()]
	}
	return c
}

// SameFamily reports whether two candidates are of one family.
func (c Candidate) SameFamily(other Candidate) bool { return c.Family.Name() == other.Family.Name() }

// Same reports whether two candidates are of one family and have the same settings.
func (c Candidate) Same(other Candidate) bool {
	return c.SameFamily(other) && maps.Equal(c.Params, other.Params)
}

func (c Candidate) instant() bool { return family.TraitsOf(c.Family).Instant }

// Enter expands the specs into distinct candidates.
func Enter(specs []Spec, data *family.Data) ([]Candidate, error) {
	var candidates []Candidate
	for _, spec := range specs {
		found := false
		for _, given := range spec.Given {
			for _, params := range spec.Family.Grid(given, data) {
				if err := check(spec.Family, params, data); err != nil {
					return nil, fmt.Errorf("candidate %q: %w", spec.Text, err)
				}
				found = true
				candidates, _ = Add(candidates, NewCandidate(spec.Family, params, given))
			}
			if len(candidates) > maxCandidates {
				return nil, errGridTooLarge
			}
		}
		if !found {
			advice := cmp.Or(family.TraitsOf(spec.Family).GridAdvice, "give other values")
			return nil, fmt.Errorf("candidate %q: no combination of these values is valid; %s", spec.Text, advice)
		}
	}
	return candidates, nil
}

func check(f family.Family, params family.Params, data *family.Data) error {
	if checked, ok := f.(family.Checked); ok {
		return checked.Check(params, data)
	}
	return nil
}

// Add appends c unless it is there already, and returns its ID, which it makes distinct.
func Add(candidates []Candidate, c Candidate) ([]Candidate, string) {
	if at := slices.IndexFunc(candidates, c.Same); at >= 0 {
		candidates[at].Pinned = candidates[at].Pinned || c.Pinned
		return candidates, candidates[at].ID
	}
	c.ID = Distinct(c.ID, func(id string) bool {
		return slices.ContainsFunc(candidates, func(other Candidate) bool { return other.ID == id })
	})
	return append(candidates, c), c.ID
}

// Distinct returns id, with a number after it if that is taken.
func Distinct(id string, taken func(id string) bool) string {
	for stem, k := id, 2; taken(id); k++ {
		id = fmt.Sprintf("%s~%d", stem, k)
	}
	return id
}

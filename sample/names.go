package sample

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Names finds columns. Every interface matches names through it.
type Names struct {
	names []string
	count int
	// places lists the columns under each name's folded form.
	places map[string][]int
}

// NewNames indexes count columns. names may be nil.
func NewNames(names []string, count int) Names {
	n := Names{names, count, make(map[string][]int, len(names))}
	for k, name := range names {
		key := fold(name)
		n.places[key] = append(n.places[key], k)
	}
	return n
}

// fold gives one form to the spellings of a name: in either case, with blanks around it, and with its accents composed or not.
func fold(name string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(name))) }

// Place returns the column of a name, or −1. Spelling matters only where it tells columns apart.
func (n Names) Place(name string) (int, error) {
	found := n.places[fold(name)]
	if len(found) > 1 {
		found = slices.DeleteFunc(slices.Clone(found), func(k int) bool { return n.names[k] != name })
		if len(found) != 1 {
			return -1, fmt.Errorf("has the column %q twice; rename one", name)
		}
	}
	if len(found) == 0 {
		return -1, nil
	}
	return found[0], nil
}

var positionRange = regexp.MustCompile(`^(\d+)(?:-(\d+))?$`)

// Find returns the columns that a user's word stands for: a name, a position counted from 1, or a range of positions such as 2-5.
// It returns none if there is no such column.
func (n Names) Find(word string) ([]int, error) {
	place, err := n.Place(word)
	if place >= 0 {
		return []int{place}, nil
	}
	bounds := positionRange.FindStringSubmatch(word)
	if err != nil || bounds == nil {
		return nil, err
	}
	first, _ := strconv.Atoi(bounds[1])
	last, _ := strconv.Atoi(cmp.Or(bounds[2], bounds[1]))
	var found []int
	for position := first; first >= 1 && last <= n.count && position <= last; position++ {
		found = append(found, position-1)
	}
	return found, nil
}

// CheckDistinct refuses names of which two are the same. Matching by name could then swap those columns.
func CheckDistinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] && name != "" {
			return fmt.Errorf("has the column %q twice; rename one", name)
		}
		seen[name] = true
	}
	return nil
}

package contest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brenier.example/brenier/family"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/stack"
)

// Stack is the family whose one candidate combines the others. A [Round] fits it after them.
type Stack struct{}

// Name implements [family.Family].
func (Stack) Name() string { return "stack" }

// Keys implements [family.Family].
func (Stack) Keys() []family.Key { return nil }

// Grid implements [family.Family].
func (Stack) Grid(family.Params, *family.Data) []family.Params { return []family.Params{{}} }

// Fit implements [family.Family], but a stack needs held-out rows and other candidates.
func (Stack) Fit(context.Context, *family.Data, family.Params, potential.Potential) (family.Result, error) {
	return family.Result{}, errors.New("a stack is fitted by a round")
}

// Member is a candidate's part in a stack. The Gaussian map, which is always one, has no entry.
type Member struct {
	Entry  *Entry
	Weight float64
}

// IsStack reports whether the entry is the stack.
func (e *Entry) IsStack() bool {
	_, is := e.Family.(Stack)
	return is
}

// Combine returns the stack's potential, given the Gaussian and the potential to use for each other member.
func (e *Entry) Combine(gaussian potential.Potential, of func(*Entry) potential.Potential) potential.Potential {
	var terms []potential.Term
	for _, m := range e.Members {
		if m.Entry == nil {
			terms = append(terms, potential.Term{Weight: m.Weight, Potential: gaussian})
		} else {
			terms = append(terms, potential.Term{Weight: m.Weight, Potential: of(m.Entry)})
		}
	}
	return potential.Sum(terms...)
}

// shortlist returns the best few entries, and the best of each family. They are all that a stack is likely to want.
func (r *Round) shortlist() []*Entry {
	const most = 10
	var list []*Entry
	for _, e := range slices.SortedStableFunc(slices.Values(r.Entries), func(a, b *Entry) int { return cmp.Compare(a.upper(), b.upper()) }) {
		if e.Status != OK || e.Solo || e.IsStack() || e.instant() && e.Params.Choice("covariance") == "full" {
			continue
		}
		if len(list) < most || !slices.ContainsFunc(list, func(other *Entry) bool { return other.Family.Name() == e.Family.Name() }) {
			list = append(list, e)
		}
	}
	return list
}

func (r *Round) playStack(ctx context.Context, e *Entry) {
	r.advance(0, len(r.Folds), nil)
	defer r.advance(len(r.Folds), 0, nil)
	members, panels := append([]*Entry{nil}, r.shortlist()...), make([]stack.Panel, len(r.Folds))
	for k, fold := range r.Folds {
		panels[k] = stack.Panel{Members: []potential.Potential{fold.Train.Gaussian}, Criterion: fold.Test}
		for _, m := range members[1:] {
			panels[k].Members = append(panels[k].Members, m.Fits[k])
		}
	}
	result, err := stack.Fit(ctx, panels, min(1, len(members)-1))
	if err != nil {
		e.conclude([]outcome{{err: err}})
		return
	}
	e.Members, e.Params = nil, family.Params{}
	var parts []string
	for k, w := range result.Weights {
		if id := "gaussian-full"; w > 0 {
			if k > 0 {
				id = members[k].ID
			}
			e.Members, e.Params[id], parts = append(e.Members, Member{members[k], w}), w, append(parts, fmt.Sprintf("%.2f %s", w, id))
		}
	}
	outcomes := make([]outcome, len(r.Folds))
	for k, fold := range r.Folds {
		f := e.Combine(fold.Train.Gaussian, func(m *Entry) potential.Potential { return m.Fits[k] })
		outcomes[k] = outcome{Result: family.Result{Potential: f, Note: strings.Join(parts, " + ")}, score: result.Scores[k]}
		if r.Store != nil {
			r.advance(0, 0, r.Store.Save(e, fold, outcomes[k].Result))
		}
	}
	e.conclude(outcomes)
}

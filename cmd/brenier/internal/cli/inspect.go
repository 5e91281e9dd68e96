package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/answers"
)

func inspectCommand() *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Say what a saved map is, what it was fitted on, and how it ranked",
		Args:  arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			model, err := brenier.Load(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return sayJSON(summarise(model))
			}
			return say(describe(model))
		},
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

// summary is a model as JSON.
type summary struct {
	brenier.Description
	Dim          int  `json:"dim"`
	Standardized bool `json:"standardized"`
	PCA          int  `json:"pca,omitempty"`
}

func summarise(m *brenier.Model) summary {
	return summary{m.Description, m.Dim(), m.Standardized(), m.Components()}
}

func describe(m *brenier.Model) string {
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(m.Params)) {
		settings = append(settings, fmt.Sprintf("%s=%v", key, m.Params[key]))
	}
	rows := [][]string{{"map", m.ID}, {"family", m.Family}, {"dimension", fmt.Sprint(m.Dim())}}
	add := func(wanted bool, label, text string) {
		if wanted {
			rows = append(rows, []string{label, text})
		}
	}
	add(settings != nil, "settings", strings.Join(settings, " "))
	add(m.Columns != nil, "columns", strings.Join(m.Columns, ", "))
	if m.Label != nil {
		add(true, "labels", fmt.Sprintf("%d, from the column %q", len(m.Leaderboard.Labels), m.Label.Column))
	}
	add(m.Standardized(), "standardized", "yes")
	add(m.Components() > 0, "components", fmt.Sprint(m.Components()))
	add(m.Missing != nil, "no-data codes", strings.Trim(fmt.Sprint(m.Missing), "[]"))
	add(m.Unconverged != "", "unconverged", m.Unconverged)
	if m.Leaderboard == nil {
		return align(rows)
	}
	sampleRoles := []string{"source", "target", "test source", "test target"}
	for i, s := range m.Leaderboard.Samples[:min(len(sampleRoles), len(m.Leaderboard.Samples))] {
		text := fmt.Sprintf("%s: %s, %d distinct", s.Name, answers.Count(s.Rows, "row"), s.Distinct)
		if s.Outliers != nil {
			text += "; outliers left out: " + listRows(s.Outliers)
		}
		add(true, sampleRoles[i], text)
	}
	add(true, "seed", fmt.Sprint(m.Leaderboard.Seed))
	add(m.Leaderboard.Delta > 0, "delta", fmt.Sprint(m.Leaderboard.Delta))
	return align(rows) + "\n" + formatBoard(m.Leaderboard, nil)
}

package leaderboard

import "brenier.example/brenier/family"

// Description is what a model says about itself.
type Description struct {
	// ID, Family and Params identify the candidate.
	ID     string        `json:"id"`
	Family string        `json:"family"`
	Params family.Params `json:"params"`
	// Columns names the coordinates, or is nil.
	Columns []string `json:"columns,omitempty"`
	// Label is nil unless the model has a map for each label. The rest then describes the pooled map, and Leaderboard lists the labels.
	Label *Labelling `json:"label,omitempty"`
	// Missing are the no-data codes that were declared.
	Missing []float64 `json:"missing,omitempty"`
	// Annotations are saved with the model for the program that fitted it. The Python package keeps AnnData's keys and xarray's units here.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Leaderboard is the ranking that chose the model. It is nil for a candidate from a work directory.
	Leaderboard *Leaderboard `json:"leaderboard,omitempty"`

	// Fingerprint, in a work directory, identifies the rows and settings that a candidate was fitted with.
	// Unconverged and Note are its fit's remarks.
	Fingerprint string `json:"fingerprint,omitempty"`
	Unconverged string `json:"unconverged,omitempty"`
	Note        string `json:"note,omitempty"`
}

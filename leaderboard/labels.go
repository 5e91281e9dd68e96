package leaderboard

// Labelling says how a model with a map for each label chooses among them.
type Labelling struct {
	// Column names the column that holds the labels, or is empty.
	Column string `json:"column,omitempty"`
	// InSource and InTarget say which samples had labels. Points from such a sample bring their own.
	InSource bool `json:"in_source"`
	InTarget bool `json:"in_target"`
}

// Label is one label's line of a [Leaderboard].
type Label struct {
	Name string `json:"label"`
	// SourceRows and TargetRows count its rows. A sample without labels counts in full.
	SourceRows int `json:"source_rows"`
	TargetRows int `json:"target_rows"`
	// Growth is its share of the target over its share of the source. It is 1 unless both samples have labels and the source has this one.
	Growth float64 `json:"growth"`
	// Selected is the ID of its map, which is [Pooled] for the map of all labels together.
	Selected string `json:"selected"`
	// Borrowed is the pooled map's share of its map.
	Borrowed float64 `json:"borrowed"`
	// Note lists the members of its map, or says why it has none of its own.
	Note string `json:"note,omitempty"`
	// Leaderboard is the ranking on its own rows, or nil if there was none.
	Leaderboard *Leaderboard `json:"leaderboard,omitempty"`
}

// Pooled is what the map of all labels together is called among one label's candidates.
const Pooled = "pooled"

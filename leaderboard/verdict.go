package leaderboard

// Verdict answers what a ranking leaves open: whether the map worked, whether there was anything to move, what changed, and how
// sure the map is. With labels it speaks for all of them. A model of format 1 has only the gains, the distances and the bound.
type Verdict struct {
	// Matches says whether held-out source rows, once moved, pass for target rows. It is nil if the rows cannot tell, and
	// Undecided then says why. A right map fails at most one time in twenty.
	Matches   *bool  `json:"matches"`
	Undecided string `json:"undecided,omitempty"`
	// MismatchedColumns names the columns that fail by themselves, from the worst down.
	MismatchedColumns []string `json:"mismatched_columns"`
	// Misses has every difference that is more than chance, from the largest down. Trifles are among them, and fail nothing.
	Misses []Miss `json:"misses"`
	// TestedRows counts the held-out source and target rows that were compared.
	TestedRows [2]int `json:"tested_rows,omitzero"`

	// EffectP is the p-value of the two samples coming from one distribution, before transport. It is never under 1e-6.
	EffectP *float64 `json:"effect_p,omitempty"`
	// Groups is the number of groups that EffectP rests on, or zero if it rests on rows.
	Groups int `json:"groups,omitempty"`
	// Removed is the share of the samples' maximum mean discrepancy that the map removes. Chance keeps it under 1.
	// It is negative if the map adds to the discrepancy, and nil if that is within chance to begin with.
	Removed *float64 `json:"removed,omitempty"`

	// Changes ranks the columns, from the most changed down.
	Changes []Change `json:"changes,omitempty"`
	// SamplingError is present if replicates were asked for.
	SamplingError *SamplingError `json:"sampling_error,omitempty"`

	// The gains are those maps' scores less the winner's. A model of format 1 has no gain over a shift.
	GainOverGaussian  Estimate  `json:"gain_over_gaussian"`
	GainOverIsotropic Estimate  `json:"gain_over_isotropic"`
	GainOverShift     *Estimate `json:"gain_over_shift,omitempty"`
	// W2Squared estimates the squared Wasserstein distance between the two distributions, from below.
	W2Squared Estimate `json:"w2_squared"`
	// Distance is the maximum mean discrepancy between the transported source and the target.
	// Independent rows from one distribution exceed NoiseFloor one time in twenty.
	Distance   float64 `json:"distance"`
	NoiseFloor float64 `json:"noise_floor"`
	// Bound is present if a [Curvature] was given.
	Bound *Bound `json:"bound,omitempty"`
}

// MissKind says how moved rows differ from target rows.
type MissKind string

// The kinds of miss. The first three are in one column.
const (
	// OutOfRange is too many moved values beyond all of the target's.
	OutOfRange MissKind = "range"
	// Ties is a repeated value, such as a dry day's zero, in the wrong share.
	Ties MissKind = "ties"
	// Distribution is any other difference in a column.
	Distribution MissKind = "distribution"
	// Order is the first of two columns exceeding the second in the wrong share of rows.
	Order MissKind = "order"
	// Dependence is any other difference in how columns go together.
	Dependence MissKind = "dependence"
)

// Miss is a difference between the moved source and the target that is more than chance.
type Miss struct {
	Kind MissKind `json:"kind"`
	// Columns is empty for a dependence among all of them.
	Columns []string `json:"columns"`
	// Label is the label whose map misses, if there are labels.
	Label string `json:"label,omitempty"`
	// Size is the share of the rows that is out of place. P allows for everything that was tested.
	Size float64 `json:"size"`
	P    float64 `json:"p"`
	// Trifle marks a miss too small to matter.
	Trifle bool `json:"trifle"`
	// Shares has, for ties and orders, the share of the moved rows and that of the target's. Value is the tied value.
	Shares *[2]float64 `json:"shares,omitempty"`
	Value  *float64    `json:"value,omitempty"`
}

// Change is how one column differs between the samples.
type Change struct {
	Column string `json:"column"`
	// Position counts the model's columns from 1.
	Position int `json:"position"`
	// Mean and Deviation are the target's less the source's, in the column's own units.
	Mean      Estimate `json:"mean"`
	Deviation Estimate `json:"deviation"`
	// Size is the root of the sum of their squares, over the root of the two samples' mean variance.
	Size float64 `json:"size"`
	// Gap is what the map leaves: the greatest difference between the moved rows' and the target's shares under any value.
	Gap float64 `json:"gap"`
	// SamplingError is the root mean square of this column's outputs' sampling errors, if replicates were asked for.
	SamplingError *float64 `json:"sampling_error,omitempty"`
}

// SamplingError is how far the map would move if the samples were drawn again. It leaves out bias: whatever error every such
// map would share, as one that is too smooth does.
type SamplingError struct {
	Replicates int `json:"replicates"`
	// MeanSquare is the mean squared distance, in the data's units, and Share is that over the target's total variance.
	MeanSquare float64 `json:"mean_square"`
	Share      float64 `json:"share"`
}

// Estimate is a value with its standard error, which is widened where it rests on few groups or few heavy rows.
type Estimate struct {
	Value  float64 `json:"value"`
	Stderr float64 `json:"stderr"`
}

// Curvature states that every candidate, as scored, is Least-strongly convex and Greatest-smooth, in the data's units.
type Curvature struct{ Least, Greatest float64 }

// Bound is the finite-sample guarantee of Vacher and Vialard: with probability Confidence,
// the winner's mean squared error is at most Factor times the best candidate's, plus Additive.
type Bound struct {
	Confidence float64 `json:"confidence"`
	Factor     float64 `json:"factor"`
	Additive   float64 `json:"additive"`
}

package leaderboard

// Verdict says how good the winner is, where the scores only say which is best. It is measured on held-out rows.
type Verdict struct {
	// The gains are those maps' scores less the winner's. A model of format 1 has no gain over a shift.
	GainOverGaussian  Estimate  `json:"gain_over_gaussian"`
	GainOverIsotropic Estimate  `json:"gain_over_isotropic"`
	GainOverShift     *Estimate `json:"gain_over_shift,omitempty"`
	// W2Squared estimates the squared Wasserstein distance between the two distributions, from below.
	W2Squared Estimate `json:"w2_squared"`
	// Distance is the maximum mean discrepancy between the transported source and the target.
	// Samples of this size from one distribution exceed NoiseFloor one time in twenty.
	Distance   float64 `json:"distance"`
	NoiseFloor float64 `json:"noise_floor"`
	// Bound is present if a [Curvature] was given.
	Bound *Bound `json:"bound,omitempty"`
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

package transport

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/selection/finish"
	"brenier.example/brenier/internal/selection/prepare"
	"brenier.example/brenier/leaderboard"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

const mapKind = "model"

// The parts of a map's record. Growth factors come after them all, and then the halves.
const (
	sourcePart = iota
	targetPart
	gaussianPart
	potentialPart
	forwardPart // this and the later ones are optional
	backwardPart
	recorrelationPart
	partCount
)

// Record returns the map as plain data. It fails if the potential is not [potential.Recordable].
func (m *Map) Record() (potential.Record, error) {
	root := potential.Record{Kind: mapKind, Arrays: map[string]sample.Matrix{}, Numbers: map[string]float64{}}
	flags := map[string]bool{"lifted": m.Frame.Lifted, "reduced": m.Frame.Reduced, "calibrated": m.Calibrated, "parts_ties": m.PartsTies}
	for name, set := range flags {
		if set {
			root.Numbers[name] = 1
		}
	}
	if m.Frame.Scales != nil {
		root.Arrays["scales"] = potential.Vector(m.Frame.Scales)
	}
	if m.Frame.Basis.Rows > 0 {
		root.Arrays["basis"] = m.Frame.Basis
	}
	root.Parts = []potential.Record{recordSide(m.Frame.Source), recordSide(m.Frame.Target)}
	for _, f := range []potential.Potential{m.Gaussian, m.Potential} {
		record, err := potential.ToRecord(f)
		if err != nil {
			return root, err
		}
		root.Parts = append(root.Parts, record)
	}
	if m.Forward != nil {
		root.Parts = append(root.Parts, m.Forward.Record(), m.Backward.Record())
	}
	if m.Recorrelation != nil {
		record, _ := m.Recorrelation.Record() // a quadratic always has one
		root.Parts = append(root.Parts, record)
	}
	if m.Growth != nil {
		root.Parts = append(root.Parts, m.Growth.Record())
	}
	for _, half := range m.Halves {
		record, err := half.Record()
		if err != nil {
			return root, err
		}
		root.Parts = append(root.Parts, record)
	}
	return root, nil
}

func recordSide(s prepare.Side) potential.Record {
	return potential.Record{
		Kind:    "side",
		Numbers: map[string]float64{"unit": s.Unit, "rest": s.Rest},
		Arrays:  map[string]sample.Matrix{"centre": potential.Vector(s.Centre), "low": potential.Vector(s.Low), "high": potential.Vector(s.High)},
	}
}

// restorer undoes [Map.Record], for a record that may be damaged.
type restorer struct {
	// families restore the potentials of their own kinds.
	families []family.Family
	// pooled is nil, but for a label's map.
	pooled *Map
}

func (r restorer) restore(root potential.Record) (*Map, error) {
	own := len(root.Parts)
	for own > 0 && root.Parts[own-1].Kind == mapKind {
		own--
	}
	halves := root.Parts[own:]
	root.Parts = root.Parts[:own]
	m, err := r.restoreAlone(root)
	if err != nil {
		return nil, err
	}
	for k, record := range halves {
		forHalf := restorer{families: r.families}
		if r.pooled != nil && k < len(r.pooled.Halves) { // a label's half borrows the pooled map's
			forHalf.pooled = r.pooled.Halves[k]
		}
		half, err := forHalf.restoreAlone(record)
		if err != nil {
			return nil, err
		}
		if half.Dim() != m.Dim() || len(halves)%2 != 0 {
			return nil, errors.New("its replicates do not match its map")
		}
		m.Halves = append(m.Halves, half)
	}
	return m, nil
}

// restoreAlone takes a record without halves.
func (r restorer) restoreAlone(root potential.Record) (*Map, error) {
	var growth *potential.Record
	if last := len(root.Parts) - 1; last >= 0 && root.Parts[last].Kind == prepare.FactorsKind {
		growth, root.Parts = &root.Parts[last], root.Parts[:last]
	}
	frame, err := restoreFrame(root)
	if err != nil {
		return nil, err
	}
	m := &Map{Frame: frame}
	if m.Gaussian, err = potential.RestoreQuadratic(root.Parts[gaussianPart], frame.Dim()); err != nil {
		return nil, err
	}
	if m.Potential, err = r.potential(root.Parts[potentialPart], frame.Dim()); err != nil {
		return nil, err
	}
	if len(root.Parts) > backwardPart {
		m.Calibrated, m.PartsTies = root.Numbers["calibrated"] != 0, root.Numbers["parts_ties"] != 0
		if m.Forward, err = finish.Restore(root.Parts[forwardPart], m.Dim()); err != nil {
			return nil, err
		}
		m.Backward, err = finish.Restore(root.Parts[backwardPart], m.Dim())
	}
	if len(root.Parts) > recorrelationPart && err == nil {
		m.Recorrelation, err = potential.RestoreQuadratic(root.Parts[recorrelationPart], frame.Dim())
	}
	if growth != nil && err == nil {
		m.Growth, err = prepare.RestoreFactors(*growth, frame.Dim())
	}
	return m, err
}

func restoreFrame(root potential.Record) (*prepare.Frame, error) {
	r := potential.Reader{Record: root}
	frame := new(prepare.Frame)
	r.Require(len(root.Parts) == forwardPart || len(root.Parts) > backwardPart && len(root.Parts) <= partCount, "parts")
	if r.Err != nil {
		return nil, r.Err
	}
	dim := root.Parts[sourcePart].Arrays["centre"].Cols
	if _, ok := root.Arrays["scales"]; ok {
		frame.Scales = r.Array("scales", 1, dim).Data
		frame.Lifted = r.Numbers["lifted"] != 0
		r.Require(r.Err == nil && floats.Min(frame.Scales) > 0, "scales")
	}
	if _, ok := root.Arrays["basis"]; ok {
		frame.Basis = r.Array("basis", potential.AnyLength, dim)
		frame.Reduced = r.Numbers["reduced"] != 0
	}
	for part, side := range []*prepare.Side{sourcePart: &frame.Source, targetPart: &frame.Target} {
		r.Record = root.Parts[part]
		side.Centre = r.Array("centre", 1, dim).Data
		side.Low, side.High = r.Array("low", 1, dim).Data, r.Array("high", 1, dim).Data
		side.Unit = r.Positive("unit")
		if frame.Basis.Rows > 0 {
			side.Rest = r.Positive("rest")
		}
	}
	return frame, r.Err
}

func (r restorer) potential(record potential.Record, dim int) (potential.Potential, error) {
	inner := func(part potential.Record) (potential.Potential, error) { return r.potential(part, dim) }
	switch record.Kind {
	case "quadratic":
		return potential.RestoreQuadratic(record, dim)
	case "columnwise":
		return potential.RestoreColumnWise(record, dim)
	case "subspace":
		return potential.RestoreAlongAxes(record, dim)
	case "piecewise":
		return potential.RestorePiecewise(record, dim)
	case leaderboard.Pooled:
		if r.pooled == nil || r.pooled.Potential.Dim() != dim {
			return nil, errors.New("it refers to a pooled map that it does not hold")
		}
		return Pooled{r.pooled.Potential}, nil
	case "sum":
		return potential.RestoreSum(record, inner)
	case "reframed":
		return potential.RestoreReframed(record, dim, inner)
	}
	for _, f := range r.families {
		if own, ok := f.(family.Restorer); ok && f.Name() == record.Kind {
			return own.Restore(record, dim)
		}
	}
	return nil, &unknownKindError{record.Kind}
}

// unknownKindError reports a sound record that no family at hand can restore.
type unknownKindError struct{ Kind string }

func (e *unknownKindError) Error() string {
	return fmt.Sprintf("the model holds a potential of the family %q, which this program has not registered", e.Kind)
}

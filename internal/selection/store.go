package selection

import (
	"errors"
	"fmt"
	"sync"
	"weak"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/file/workdir"
	"brenier.example/brenier/internal/selection/race"
	"brenier.example/brenier/internal/selection/transport"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

// fitRevision is part of every fingerprint. Raise it when a family's fit changes, so that old work is not resumed.
const fitRevision = 4

// store keeps each fit in the work directory, as a model file.
type store struct {
	*job
	dir workdir.Dir
	// digests spares hashing a fold's rows for each candidate. Its keys are weak, so that it keeps no fold in memory.
	digests sync.Map
}

// fingerprint covers everything that a fit depends on.
func (s *store) fingerprint(t race.Task) string {
	data := t.Fold.Train
	rows, known := s.digests.Load(weak.Make(data))
	if !known {
		frame := s.problem.Frame
		values := []any{
			frame.Source.Centre, frame.Target.Centre, frame.Scales, frame.Basis.Data,
			[]float64{data.SourceUnit, data.TargetUnit, data.Tolerance},
		}
		for _, side := range data.Sides() {
			values = append(values, side.Data, side.Weights, side.Draws, side.Groups, side.Labels)
		}
		rows = workdir.Digest(values...)
		s.digests.Store(weak.Make(data), rows)
	}
	// A fit that used spare time is never resumed, since another budget would buy another map.
	effort := fmt.Sprint(data.Final, data.Until.Unix())
	settings := fmt.Appendln(nil, fitRevision, rows, data.Seed, effort, s.problem.Columns, t.Candidate.Family.Name(), t.Candidate.Params)
	return workdir.Digest(settings, builtOn(t))
}

// builtOn identifies the folds' fits that a refit starts from, by their values at a few rows.
func builtOn(t race.Task) (values []float64) {
	const probes = 8
	if _, builds := t.Candidate.Family.(family.Refitter); !builds {
		return nil
	}
	source := t.Fold.Train.Source
	rows := source.Slice(0, min(probes, source.Rows))
	for _, fit := range t.OnFolds {
		own := make([]float64, rows.Rows)
		fit.Eval(rows, own, sample.NewMatrix(rows.Rows, rows.Cols))
		values = append(values, own...)
	}
	return values
}

// Load implements [race.Store].
func (s *store) Load(t race.Task) (family.Result, bool) {
	data, err := s.dir.Read(t.Fold.Name, t.Candidate.ID)
	if err != nil {
		return family.Result{}, false
	}
	m, err := transport.Decode(data, s.Families)
	if err != nil || m.Fingerprint != s.fingerprint(t) {
		return family.Result{}, false
	}
	return family.Result{Potential: m.Potential, Unconverged: m.Unconverged, Note: m.Note}, true
}

// Save implements [race.Store]. A potential that exists only as code is passed over.
func (s *store) Save(t race.Task, result family.Result) error {
	m := s.model(entryOf(&race.Result{Candidate: t.Candidate}), result.Potential, t.Fold.Train)
	m.Fingerprint, m.Unconverged, m.Note = s.fingerprint(t), result.Unconverged, result.Note
	if err := s.dir.Write(t.Fold.Name, m.ID, m.Write); !errors.Is(err, potential.ErrNotRecordable) {
		return err
	}
	return nil
}

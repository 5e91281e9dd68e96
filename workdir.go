package brenier

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"brenier.example/brenier/family"
	"brenier.example/brenier/internal/contest"
)

// workdir keeps each fit as a model file: DIR/ID.safetensors for the main fold, and DIR/FOLD/ID.safetensors for the others.
type workdir struct {
	job    *job
	hashes sync.Map // from *family.Data to its hash
}

// fitRevision is part of every fingerprint. Raise it when a family's fit changes, so that old work is not resumed.
const fitRevision = 1

func newWorkdir(j *job) (*workdir, error) {
	if err := os.MkdirAll(j.options.Workdir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot use the work directory: %w", err)
	}
	return &workdir{job: j}, nil
}

func (w *workdir) path(e *contest.Entry, fold contest.Fold) string {
	return filepath.Join(w.job.options.Workdir, fold.Name, e.ID+".safetensors")
}

// fingerprint covers everything that a fit depends on.
func (w *workdir) fingerprint(e *contest.Entry, data *family.Data) string {
	sum, known := w.hashes.Load(data)
	if !known {
		frame, hash := w.job.frame, sha256.New()
		for _, values := range [][]float64{
			data.Source.Data, data.Source.Weights, data.Source.Draws, data.Target.Data, data.Target.Weights, data.Target.Draws,
			frame.Source.Centre, frame.Target.Centre, frame.Scales, frame.Basis.Data, {data.SourceUnit, data.TargetUnit, data.Tolerance},
		} {
			// A hash never fails to write.
			_, _ = binary.Write(hash, binary.LittleEndian, int64(len(values))), binary.Write(hash, binary.LittleEndian, values)
		}
		sum, _ = w.hashes.LoadOrStore(data, hash.Sum(nil))
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, fitRevision, sum, data.Seed, data.Final, w.job.columns, e.Family.Name(), e.Params)))
}

func (w *workdir) Load(e *contest.Entry, fold contest.Fold) (family.Result, bool) {
	if _, given := e.Family.(fitted); given {
		return family.Result{}, false
	}
	m, err := Load(w.path(e, fold))
	if err != nil || m.Fingerprint != w.fingerprint(e, fold.Train) {
		return family.Result{}, false
	}
	return family.Result{Potential: m.f, Unconverged: m.Unconverged, Note: m.Note}, true
}

func (w *workdir) Save(e *contest.Entry, fold contest.Fold, result family.Result) error {
	if _, given := e.Family.(fitted); given {
		return nil
	}
	m, path := w.job.model(e, result.Potential, fold.Train), w.path(e, fold)
	m.Fingerprint, m.Unconverged, m.Note = w.fingerprint(e, fold.Train), result.Unconverged, result.Note
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return m.Save(path)
}

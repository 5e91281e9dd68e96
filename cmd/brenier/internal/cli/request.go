package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/wire"
	"brenier.example/brenier/family/sinkhorn"
	"brenier.example/brenier/potential"
)

// request is one call from the Python package. Arrays are given by their place among the blobs.
type request struct {
	Op          string
	Threads     int
	Samples     []sampleRef
	Potentials  []potentialRef
	Options     brenier.Options
	Preset      string
	Annotations map[string]string
	Header      headerRef
	// Slot holds the model to work on. Model, if present, replaces it first.
	Slot  int
	Model *int

	Shard, Shards int
	Apply         brenier.ApplyOptions
	Match         brenier.MatchOptions
	Time          float64
	Displacement  bool
	Path, Command string

	server *server
	blobs  [][]byte
}

type sampleRef struct {
	Points, Cols            int
	Weights                 *int
	Groups, Labels, Columns []string
	Name                    string
}

// potentialRef is another library's dual, with its targets, or else a function in Python.
type potentialRef struct {
	Name          string
	Eps           float64
	Targets, Dual *int
	Cols          int
}

func (r *request) matrix(blob, cols int) brenier.Matrix {
	data := wire.Floats(r.blobs[blob])
	return brenier.Matrix{Rows: len(data) / max(cols, 1), Cols: cols, Data: data}
}

func (r *request) sample(k int) brenier.Sample {
	ref := r.Samples[k]
	s := brenier.Sample{
		Points:  r.matrix(ref.Points, ref.Cols),
		Groups:  ref.Groups,
		Labels:  ref.Labels,
		Columns: ref.Columns,
		Name:    ref.Name,
	}
	if ref.Weights != nil {
		s.Weights = wire.Floats(r.blobs[*ref.Weights])
	}
	return s
}

func (r *request) do(ctx context.Context) (any, [][]byte, error) {
	if r.Threads > 0 {
		previous := setThreads(r.Threads)
		defer runtime.GOMAXPROCS(previous)
	}
	switch r.Op {
	case "fit", "pending", "shard":
		return r.doFit(ctx)
	case "columns":
		chosen, err := r.chooseColumns()
		return chosen, nil, err
	case "load":
		model, err := brenier.Load(r.Path)
		if err != nil {
			return nil, nil, err
		}
		return describeToClient(model, -1)
	}
	model, err := r.model()
	if err != nil {
		return nil, nil, err
	}
	switch r.Op {
	case "apply":
		return r.apply(ctx, model)
	case "growth":
		growth, err := model.Growth(r.sample(0).Points, r.Apply)
		return nil, [][]byte{wire.Bytes(growth)}, err
	case "errors":
		errors, err := model.Errors(ctx, r.sample(0).Points, r.Apply)
		return nil, [][]byte{wire.Bytes(errors.Data)}, err
	case "match":
		return r.match(ctx, model)
	case "score":
		options := brenier.ScoreOptions{Delta: r.Options.Delta, KeepOutliers: r.Options.KeepOutliers}
		board, err := brenier.Score(ctx, r.sample(0), r.sample(1), []*brenier.Model{model}, options)
		return board, nil, err
	case "save":
		return nil, nil, model.Save(r.Path)
	case "report":
		return nil, nil, writeReport(ctx, r.Path, r.Command, model, r.sample(0), r.sample(1))
	}
	return nil, nil, fmt.Errorf("there is no operation %q", r.Op)
}

func (r *request) model() (*brenier.Model, error) {
	if r.Model != nil {
		model := new(brenier.Model)
		if err := model.UnmarshalBinary(r.blobs[*r.Model]); err != nil {
			return nil, err
		}
		if len(r.Potentials) > 0 {
			model = model.WithPotential(remote{r.server, 0, model.Dim()})
		}
		r.server.models[r.Slot] = model
	}
	return r.server.models[r.Slot], nil
}

func (r *request) doFit(ctx context.Context) (any, [][]byte, error) {
	source, target := r.sample(0), r.sample(1)
	o := &r.Options
	if len(r.Samples) > 2 {
		o.TestSource, o.TestTarget = new(r.sample(2)), new(r.sample(3))
	}
	if err := applyPreset(o, r.Preset); err != nil {
		return nil, nil, err
	}
	switch r.Op {
	case "pending":
		pending, shards, err := brenier.PendingShards(source, target, *o)
		return map[string]any{"pending": pending, "shards": shards}, nil, err
	case "shard":
		done, err := brenier.FitShard(ctx, source, target, *o, r.Shard, r.Shards)
		return done, nil, err
	}
	for k, ref := range r.Potentials {
		var f potential.Potential = remote{r.server, k, source.Points.Cols}
		if ref.Targets != nil {
			var err error
			f, err = sinkhorn.FromDual(ref.Eps, r.matrix(*ref.Targets, ref.Cols), wire.Floats(r.blobs[*ref.Dual]))
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", ref.Name, err)
			}
		}
		o.Custom = append(o.Custom, brenier.Custom{Name: ref.Name, Potential: f})
	}
	o.Progress = func(stage string, done, total int) {
		_ = r.server.send(map[string]any{"stage": stage, "done": done, "total": total}) // the result will meet the same error
	}
	model, err := brenier.Fit(ctx, source, target, *o)
	if err != nil {
		return nil, nil, err
	}
	model.Annotations = r.Annotations
	function := slices.IndexFunc(r.Potentials, func(ref potentialRef) bool { return ref.Targets == nil && ref.Name == model.ID })
	if function >= 0 { // the function stays in Python, and a quadratic keeps its place in the bytes
		origin := make([]float64, model.Dim())
		model = model.WithPotential(&potential.Quadratic{A: potential.ScalarForm(1), From: origin, To: origin})
	}
	return describeToClient(model, function)
}

func describeToClient(model *brenier.Model, function int) (any, [][]byte, error) {
	result := map[string]any{"model": summarise(model), "function": function}
	if model.Leaderboard != nil {
		result["text"] = formatBoard(model.Leaderboard, nil)
	}
	data, err := model.MarshalBinary()
	return result, [][]byte{data}, err
}

func (r *request) apply(ctx context.Context, model *brenier.Model) (any, [][]byte, error) {
	points := r.sample(0).Points
	if points.Cols != model.Dim() {
		return nil, nil, fmt.Errorf("the input has %d columns, but the map takes %d", points.Cols, model.Dim())
	}
	moved, err := model.Transport(ctx, points, r.Apply)
	if err != nil {
		return nil, nil, err
	}
	moved.Points = brenier.Interpolate(points, moved.Points, r.Time)
	if r.Displacement {
		moved.Points = brenier.Displacement(points, moved.Points)
	}
	flagged := map[string][]int{"extrapolated": moved.Extrapolated, "regularised": moved.Regularised}
	return flagged, [][]byte{wire.Bytes(moved.Points.Data)}, nil
}

// match sends the partners' rows and chances as two matrices, padded with −1 and 0.
func (r *request) match(ctx context.Context, model *brenier.Model) (any, [][]byte, error) {
	matches, err := model.Match(ctx, r.sample(0), r.sample(1), r.Match)
	if err != nil {
		return nil, nil, err
	}
	width := min(r.Match.Count, r.sample(1).Points.Rows)
	rows := slices.Repeat([]float64{-1}, width*len(matches.Partners))
	chances := make([]float64, len(rows))
	for i, partners := range matches.Partners {
		for rank, p := range partners {
			rows[i*width+rank] = float64(p.Row)
			chances[i*width+rank] = p.Probability
		}
	}
	matches.Partners = nil
	return matches, [][]byte{wire.Bytes(rows), wire.Bytes(chances)}, nil
}

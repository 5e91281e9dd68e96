package brenier_test

import (
	"context"
	"math"
	"path/filepath"
	"testing"

	"brenier.example/brenier"
	"brenier.example/brenier/family"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/problem"
)

// cubic is a user's family: the map x ↦ slope·(x + x³) of each coordinate, with the slope that gives the target's spread.
type cubic struct{ slope float64 }

const cubicDim = 7 // it stands aside on any other data, so that the other tests do not meet it

func (cubic) Name() string                                     { return "cubic" }
func (cubic) Keys() []family.Key                               { return nil }
func (cubic) Grid(family.Params, *family.Data) []family.Params { return []family.Params{{}} }
func (cubic) Dim() int                                         { return cubicDim }

func (cubic) Unsuited(data *family.Data) string {
	if data.Source.Cols != cubicDim {
		return "it is for another dimension"
	}
	return ""
}

func (cubic) Fit(_ context.Context, data *family.Data, _ family.Params, _ potential.Potential) (family.Result, error) {
	_, images := Eval(cubic{1}, data.Source.Matrix)
	origin := Affine(images, 0, 0)
	return family.Result{Potential: cubic{math.Sqrt(cubicDim / problem.Error(images, origin))}}, nil
}

func (c cubic) Eval(x brenier.Matrix, value []float64, gradient brenier.Matrix) {
	clear(value)
	for i, v := range x.Data {
		value[i/cubicDim] += c.slope * (v*v/2 + v*v*v*v/4)
		gradient.Data[i] = c.slope * (v + v*v*v)
	}
}

func (c cubic) Record() (potential.Record, error) {
	return potential.Record{Kind: c.Name(), Numbers: map[string]float64{"slope": c.slope}}, nil
}

func (cubic) Restore(record potential.Record, _ int) (potential.Potential, error) {
	r := potential.Reader{Record: record}
	slope := r.Positive("slope")
	return cubic{slope}, r.Err
}

func init() { Must(0, brenier.Register(cubic{})) }

func TestARegisteredFamilyIsStackedSavedAndLoaded(t *testing.T) {
	x := Normal(Rand(1), 500, cubicDim)
	_, y := Eval(cubic{1}, Normal(Rand(2), 500, cubicDim))
	model := fit(t, x, y, brenier.Options{Candidates: []string{"cubic", "sinkhorn", "stack"}})
	if model.Params.Number("cubic") < 0.5 {
		t.Errorf("the stack is %v", model.Params)
	}
	path := filepath.Join(t.TempDir(), "map")
	Must(0, model.Save(path))
	Close(t, "the loaded map", apply(t, Must(brenier.Load(path)), x).Data, apply(t, model, x).Data, 0)
	if brenier.Register(cubic{}) == nil {
		t.Error("a name was registered twice")
	}
}

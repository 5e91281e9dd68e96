package brenier_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"brenier.example/brenier"
	"brenier.example/brenier/internal/file/modelfile"
	"brenier.example/brenier/internal/numeric/linalg"
	. "brenier.example/brenier/internal/testkit"
)

var oneOfEach = []string{
	"gaussian:covariance=full",
	"sinkhorn:eps=0.3",
	"ssnb:l=0.2:L=4",
	"icnn:recipe=sharp:steps=60",
	"icnn:recipe=paper:width=8:epochs=2:rate=0.01",
}

func TestSavedModelsAreWholeAndInvertible(t *testing.T) {
	x, y, fresh, _ := known("skewed", 200, 3, 1)
	fresh = fresh.Slice(0, 200)
	for _, spec := range oneOfEach {
		for _, options := range []brenier.Options{{}, {Standardize: true, PCA: 2}} {
			options.Candidates, options.Folds = []string{spec}, 1
			model, path := fit(t, x, y, options), filepath.Join(t.TempDir(), "map")
			if err := model.Save(path); err != nil {
				t.Fatal(err)
			}
			loaded, images := Must(brenier.Load(path)), apply(t, model, fresh)
			if !reflect.DeepEqual(loaded.Description, model.Description) {
				t.Errorf("%s: the description became %+v", spec, loaded.Description)
			}
			Close(t, spec+": images after loading", apply(t, loaded, fresh).Data, images.Data, 0)
			Close(t, spec+": a row alone", apply(t, loaded, fresh.Slice(77, 78)).Data, images.Row(77), 0)
			back := Must(loaded.Invert(t.Context(), images))
			if len(back.Regularised) > 0 {
				t.Errorf("%s: the images %v were not inverted exactly", spec, back.Regularised)
			}
			Close(t, spec+": there, back and there", apply(t, loaded, back.Points).Data, images.Data, 1e-4)
			Close(t, spec+": there and back", back.Points.Data, fresh.Data, 0.02)
		}
	}
}

func TestFarPointsAreFiniteAndReported(t *testing.T) {
	x, y := blobs()
	model := fit(t, x, y, brenier.Options{Candidates: []string{"sinkhorn:eps=0.2"}})
	points := brenier.Matrix{Rows: 3, Cols: 2, Data: []float64{0.5, 0.5, 40, 0, 0, -1e12}}
	forward, backward := Must(model.Apply(t.Context(), points)), Must(model.Invert(t.Context(), points))
	for _, rows := range [][]int{forward.Extrapolated, backward.Extrapolated, backward.Regularised} {
		if !slices.Equal(rows, []int{1, 2}) {
			t.Errorf("the rows reported are %v", rows)
		}
	}
}

func TestDamagedModelsAreRefusedOrUnchanged(t *testing.T) {
	x, y := blobs()
	model, path := fit(t, x, y, brenier.Options{Candidates: []string{"sinkhorn:eps=1"}}), filepath.Join(t.TempDir(), "map")
	if err := model.Save(path); err != nil {
		t.Fatal(err)
	}
	whole, rng := Must(os.ReadFile(path)), Rand(1)
	for trial := range 1500 {
		damaged := slices.Clone(whole)
		if at := rng.IntN(len(whole)); trial%5 == 0 {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= 1 << rng.IntN(8)
		}
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if loaded, err := brenier.Load(path); err == nil {
			Close(t, "a damaged model that loaded", apply(t, loaded, x).Data, apply(t, model, x).Data, 0)
		}
	}
}

// Each fixture was saved by the release that introduced its format, with some points and their images side by side.
// Never remake one: it stands for the files that users have.
func TestModelsOfEveryFormatVersionStillOpen(t *testing.T) {
	for version := 1; version <= modelfile.Version; version++ {
		paths := Must(filepath.Glob(fmt.Sprintf("testdata/format%d/*.safetensors", version)))
		if len(paths) == 0 {
			t.Errorf("format %d has no fixture", version)
		}
		for _, path := range paths {
			model, pairs := Must(brenier.Load(path)), linalg.Transpose(readCSV(strings.TrimSuffix(path, "safetensors")+"csv"))
			points, images := linalg.Transpose(pairs.Slice(0, model.Dim())), linalg.Transpose(pairs.Slice(model.Dim(), pairs.Rows))
			var options brenier.ApplyOptions
			if model.Label != nil {
				options.To = model.Leaderboard.Labels[0].Name
			}
			Close(t, path, Must(model.Transport(t.Context(), points, options)).Points.Data, images.Data, 1e-4)
			if board := model.Leaderboard; board.Selected != model.ID || board.Verdict.W2Squared.Stderr <= 0 || board.Samples[0].Rows == 0 {
				t.Errorf("%s: its leaderboard became %+v", path, board)
			}
		}
	}
}

// The Gaussian map between a sample and its image under a symmetric matrix is that matrix.
func TestAPlainGaussianMapIsExactInBothDirections(t *testing.T) {
	for _, dim := range []int{3, 8, 21} {
		rng := Rand(dim)
		root := Normal(rng, 2*dim, dim)
		truth := func(points brenier.Matrix) brenier.Matrix {
			return Affine(linalg.Mul(points, linalg.Cross(root, root)), 0.1, -7)
		}
		x, fresh := Affine(Normal(rng, 40*dim, dim), 3, 100), Affine(Normal(rng, 7000, dim), 3, 100)
		model := fit(t, x, truth(x), brenier.Options{Candidates: []string{"gaussian:covariance=full"}})
		Close(t, "the images", Must(model.Apply(t.Context(), fresh)).Points.Data, truth(fresh).Data, 1e-8)
		Close(t, "the preimages", Must(model.Invert(t.Context(), truth(fresh))).Points.Data, fresh.Data, 1e-8)

		want := Must(model.Apply(t.Context(), fresh)).Extrapolated
		want = append(want, 6500)
		slices.Sort(want)
		fresh.Row(6500)[1] = 1000
		outside := Must(model.Apply(t.Context(), fresh)).Extrapolated
		if !slices.Equal(outside, want) {
			t.Errorf("the rows %v are said to lie outside, and not %v", outside, want)
		}
		fresh.Row(6800)[2] = math.NaN()
		if _, err := model.Apply(t.Context(), fresh); err == nil || !strings.Contains(err.Error(), "row 6801, column 3") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheLimitOnValuesHoldsNearTheSample(t *testing.T) {
	x := Table(Rand(1), 100, 1, func(z []float64) []float64 { return []float64{brenier.MaxMagnitude * math.Tanh(z[0])} })
	model := fit(t, x, Affine(x, 0.5, 0), brenier.Options{Candidates: []string{"gaussian:covariance=full"}})
	_, err := model.Apply(t.Context(), brenier.Matrix{Rows: 1, Cols: 1, Data: []float64{1.1 * brenier.MaxMagnitude}})
	if err == nil || !strings.Contains(err.Error(), "within") {
		t.Errorf("got %v", err)
	}
}

package brenier_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "brenier.example/brenier/internal/testkit"
)

// layers lists the folders of docs/architecture.md from the bottom up. The root package is ".".
var layers = [][]string{
	{"sample"},
	{"internal/numeric"},
	{"potential", "semidual", "problem"},
	{"family"},
	{"leaderboard", "internal/file"},
	{"internal/selection", "internal/testkit"},
	{"."},
	{"cmd", "bench"},
}

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(top string) bool { return strings.HasPrefix(folder+"/", top+"/") })
	})
}

func TestNoImportGoesUp(t *testing.T) {
	Must(0, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path != "." && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		own := layerOf(filepath.ToSlash(filepath.Dir(path)))
		for _, spec := range Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)).Imports {
			folder, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "brenier.example/brenier")
			if ours && layerOf(filepath.ToSlash(filepath.Join(".", folder))) > own {
				t.Errorf("%s imports %s", path, spec.Path.Value)
			}
		}
		return nil
	}))
}

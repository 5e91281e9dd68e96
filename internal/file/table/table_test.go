package table_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"brenier.example/brenier/internal/file/table"
	. "brenier.example/brenier/internal/testkit"
	"brenier.example/brenier/sample"
)

func write(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, path string) (points sample.Matrix, names []string, err error) {
	r, err := table.Open(path, table.Options{})
	if err != nil {
		return points, nil, err
	}
	defer r.Close()
	features, err := r.Features(nil)
	if err != nil {
		return points, nil, err
	}
	c, err := r.Load(t.Context(), table.Selection{Features: features, Weights: -1})
	return c.Points, r.Names(features), err
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	Must(w.Write([]byte(text)))
	Must(0, w.Close())
	return b.String()
}

func wide(text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

const clean = "a,b\n1.5,-2.25\n3.125,400.5\n0.001,7.75\n"

var cleanValues = []float64{1.5, -2.25, 3.125, 400.5, 0.001, 7.75}

func TestTextAsPeopleSaveIt(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean": clean, "tabs": swap(",", "\t"), "decimal commas": swap(",", ";", ".", ","), "CRLF and BOM": "\ufeff" + swap("\n", "\r\n"),
		"blank rows": "\n" + swap("\n", "\n\n,\n"), "title": "Survey of 2020, final\n\n" + clean, "padded title": "Survey,\n,\n" + clean,
		"no last newline": strings.TrimSpace(clean), "spaces": swap(",", " , "), "gzip": gzipped(clean), "UTF-16": wide(swap(",", "\t")),
		"NumPy": "# " + swap(",", " "), "trailing delimiter": swap("\n", ",\n"), "minus sign": swap("-", "−"),
		"sep line":              "sep=;\n" + swap(",", ";"),
		"quoted decimal commas": "\"a\",\"b\"\n\"1,5\",\"-2,25\"\n\"3,125\",\"400,5\"\n\"0,001\",\"7,75\"\n",
		"pandas index":          ",a,b\n0,1.5,-2.25\n1,3.125,400.5\n2,0.001,7.75\n",
		"R row names":           "\"a\" \"b\"\n\"1\" 1.5 -2.25\n\"2\" 3.125 400.5\n\"3\" 0.001 7.75\n",
		"text and dates": "when,a,who,b,day\n01.02.2024,1.5,12,-2.25,20240201\n02.02.2024,3.125,\"x, y\",400.5,20240202\n" +
			"2024-02-03,0.001,z,7.75,20240203\n",
		"bare CR":            swap("\n", "\r"),
		"units":              swap("a,b\n", "a,b\nmm,°C\n"),
		"an empty column":    swap("a,b", "a,note,b", ",", ",,"),
		"bars in text":       "a,b,genes\n1.5,-2.25,x|y|z|w\n3.125,400.5,p|q|r|s\n0.001,7.75,k|l|m|n\n",
		"semicolons in text": "a,b,tags\n1.5,-2.25,x;1;2;3\n3.125,400.5,y;4;5;6\n0.001,7.75,z;7;8;9\n",
		"R escapes":          "\"a\" \"b\" \"s\"\n\"1\" 1.5 -2.25 \"5\\\" disk\"\n\"2\" 3.125 400.5 \"\"\n\"3\" 0.001 7.75 \"x\"\n",
		"unnamed: no header": clean[4:], "unnamed: numbered": swap("a,b", "0,1"),
	} {
		points, names, err := load(t, write(t, "table", []byte(text)))
		want := []string{"a", "b"}
		if strings.HasPrefix(name, "unnamed") {
			want = nil
		}
		if err != nil || !slices.Equal(points.Data, cleanValues) || !slices.Equal(names, want) {
			t.Errorf("%s: got %v %v, %v", name, names, points.Data, err)
		}
	}
}

func TestTextThatCanBeReadOnlyOneWay(t *testing.T) {
	for _, c := range []struct {
		text, name string
		values     []float64
	}{
		{"a\tb\n1,234.5\t1\n12,000\t2\n", "a", []float64{1234.5, 1, 12000, 2}},
		{"a;b\n1.234,5;1\n12.000;2\n", "a", []float64{1234.5, 1, 12000, 2}},
		{"a;b\n1.234.567;1\n12.000;2\n", "a", []float64{1234567, 1, 12000, 2}},
		{"T \xb0C,b\n1.5,1\n2.5,2\n", "T °C", []float64{1.5, 1, 2.5, 2}},
		{"\"x\"\n\"1\" 0.5\n\"2\" 0.25\n", "x", []float64{0.5, 0.25}},
		{"a,id\n1,-0x1p3\n2,+0X1p4\n", "a", []float64{1, 2}},
	} {
		points, names, err := load(t, write(t, "table", []byte(c.text)))
		if err != nil || !slices.Equal(points.Data, c.values) || names[0] != c.name {
			t.Errorf("%q: got %v %v, %v", c.text, names, points.Data, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	npy := func(description string) string {
		return "\x93NUMPY\x01\x00" + string([]byte{byte(len(description)), 0}) + description + "12345678"
	}
	for text, want := range map[string]string{
		"":                            "empty",
		clean + "1,\n":                `row 4 (line 5), column "b" is empty`,
		clean + "NaN,1\n":             `row 4 (line 5), column "a" is missing`,
		clean + "1,-inf\n":            "infinite",
		"k,a\nx,1\ny,2\nTotal,3\n":    "looks like a summary",
		clean + "1,2,3\n":             "line 5 has 3 fields",
		clean + "\"1,23.5\",2\n":      "not a plain number",
		"a,b\n5%,1\n7%,2\n":           "not a plain number",
		"1.5,oops\n2.5,3\n4,5\n6,7\n": `row 1 (line 1), column 2 holds "oops"`,
		"a,b\nNA,NA\n1,2\n3,4\n":      "row 1 (line 2)",
		"a\n1.5\n\"\"\n2\n":           "row 2 (line 3)",
		"a\n1,5\n2,25\n":              "decimal comma",
		"a\tb\n1,234\t5\n7,000\t6\n":  "thousands separator",
		"a,a\n1,2\n3,4\n":             "twice",
		clean + "\"1,2\n":             "line 5 has a stray or unclosed quote",
		"0,1,2\n3,0,5\n1,1,2\n":       "--header yes or --header no",
		"a;b\n581;1\n58.052;2\n":      "thousands separator",
		"\x89HDF\r\n":                 "xarray.open_dataset",
		"MATLAB 7.3 MAT-file":         "-v7",
		gzipped(clean)[:30]:           "cut short",
		strings.Repeat("1,", 200_000): "columns, the limit",
		gzipped(clean + strings.Repeat("1,2\n", 1e7)):                                "inflates",
		npy("{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999, 9), }"): "promises",
		npy("{'descr': '<c8', 'fortran_order': False, 'shape': (1,), }"):             "complex",
		npy("{'descr': '|u1', 'fortran_order': False, 'shape': (2, 2, 2), }"):        "reshape",
	} {
		_, _, err := load(t, write(t, "table", []byte(text)))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "table") {
			t.Errorf("%.40q: wanted %q, got %v", text, want, err)
		}
	}
}

// The files were written by NumPy, SciPy and pandas: see testdata/make.py.
func TestFilesFromOtherLibraries(t *testing.T) {
	paths := Must(filepath.Glob("testdata/*.*[^y]"))
	paths = append(paths, Must(filepath.Glob("testdata/*.npy"))...)
	for _, path := range paths {
		if strings.Contains(path, "several") {
			if _, _, err := load(t, path); err == nil || !strings.Contains(err.Error(), "several arrays") {
				t.Errorf("%s: got %v", path, err)
			}
			path += ":wanted"
		}
		if points, _, err := load(t, path); err != nil || points.Cols != 2 || !slices.Equal(points.Data, []float64{1, -2, 3, 0, 100, 6}) {
			t.Errorf("%s: got %v, %v", path, points, err)
		}
	}
	if len(paths) < 10 {
		t.Errorf("only %d files", len(paths))
	}
}

// rewrite copies a table to another format, doubling its features.
func rewrite(t *testing.T, from, name string) string {
	r, path := Must(table.Open(from, table.Options{})), filepath.Join(t.TempDir(), name)
	defer r.Close()
	features := Must(r.Features(nil))
	Must(0, table.Output{Path: path, From: r, Features: features}.Write(func(write table.WriteFunc) error {
		for b := Must(r.Next()); b.Values.Rows > 0; b = Must(r.Next()) {
			points, rows, err := r.Extract(&b, features, false)
			Must(0, err)
			Must(0, write(&b, rows, Affine(points, 2, 0)))
		}
		return nil
	}))
	return path
}

func TestEveryOutputReadsBackExactly(t *testing.T) {
	var text []byte
	want := Normal(Rand(1), 70_000, 2) // more than one batch
	for i := range want.Rows {
		want.Row(i)[1] *= math.Pow(10, float64(i%60-30))
		text = fmt.Appendf(text, "%v,%v\n", want.Row(i)[0], want.Row(i)[1])
	}
	source := write(t, "in.csv", text)
	for _, name := range []string{"a.csv", "a.tsv.gz", "a.npy", "a.npz", "a.mat", "a.parquet"} {
		if got, _, err := load(t, rewrite(t, source, name)); err != nil || !slices.Equal(got.Data, Affine(want, 2, 0).Data) {
			t.Errorf("%s differs: %v", name, err)
		}
	}
}

func TestASheetKeepsFifteenDigits(t *testing.T) {
	got, names, err := load(t, rewrite(t, write(t, "in.csv", []byte(clean+"0.1234567890123456,1e-30\n")), "a.xlsx"))
	Close(t, "cells", got.Data[6:], []float64{0.2469135780246912, 2e-30}, 1e-15)
	if err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestOtherColumnsAreCarriedUnchanged(t *testing.T) {
	source := write(t, "in.csv", []byte(";who;a\n007;\"x;\"\"y\"\"\";1,25\n008;é;3\n009;z;4\n"))
	if got := string(Must(os.ReadFile(rewrite(t, source, "a.csv")))); got != ";who;a\n007;\"x;\"\"y\"\"\";2,5\n008;é;6\n009;z;8\n" {
		t.Errorf("got %q", got)
	}
	const spaced = "s,a\n\"  x\",1\n\"y\r\nz\",2\n"
	if got := string(
		Must(os.ReadFile(rewrite(t, write(t, "in.csv", []byte(spaced)), "a.csv"))),
	); got != strings.NewReplacer("1", "2", "2", "4").
		Replace(spaced) {
		t.Errorf("got %q", got)
	}
	const want = "label,a,when,b,key\nx,4,2024-01-02 03:04:05,-8,10\n,12,2024-01-03 00:00:00,0,20\nz,400,,24,30\n"
	if got := string(Must(os.ReadFile(rewrite(t, rewrite(t, "testdata/frame.parquet", "a.parquet"), "a.csv")))); got != want {
		t.Errorf("got %q", got)
	}
}

func TestImagesKeepTheirShapeAndOpacity(t *testing.T) {
	picture := image.NewNRGBA(image.Rect(0, 0, 3, 2))
	picture.SetNRGBA(2, 1, color.NRGBA{10, 100, 200, 128})
	var encoded bytes.Buffer
	Must(0, png.Encode(&encoded, picture))
	got := Must(png.Decode(bytes.NewReader(Must(os.ReadFile(rewrite(t, write(t, "in.png", encoded.Bytes()), "a.png"))))))
	if got.Bounds() != picture.Bounds() || got.At(2, 1) != (color.NRGBA{20, 200, 255, 128}) || got.At(0, 0) != (color.NRGBA{}) {
		t.Errorf("got %v", got)
	}
}

func samples() (files [][]byte) {
	for _, path := range Must(filepath.Glob("testdata/*.*")) {
		files = append(files, Must(os.ReadFile(path)))
	}
	return append(files, oldFCS, []byte(clean), []byte("t\n;a;b\nx;1,5;\"2\"\n"))
}

// readAnything must not panic, and must not have to be rescued from a panic in a parser of ours.
func readAnything(t *testing.T, data []byte) {
	points, _, err := load(t, write(t, "table", data))
	if err == nil && len(points.Data) != points.Rows*points.Cols ||
		err != nil && strings.Contains(err.Error(), "runtime error") && !bytes.HasPrefix(data, []byte("PAR1")) {
		t.Fatalf("%q: %v", data, err)
	}
}

func TestDamageGivesErrors(t *testing.T) {
	rng := Rand(1)
	for _, whole := range samples() {
		for trial := range 150 {
			data := slices.Clone(whole)
			if at := rng.IntN(len(data)); trial%4 == 0 {
				data = data[:at]
			} else {
				data[at] = byte(rng.IntN(256))
			}
			readAnything(t, data)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range samples() {
		f.Add(data)
	}
	f.Fuzz(readAnything)
}

package table

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brenier.example/brenier/internal/atomicfile"
	"brenier.example/brenier/sample"
)

// sink is one format's writer.
type sink interface {
	// write writes the given rows of a batch, with points in place of their features.
	write(b *Batch, rows []int, points sample.Matrix) error
	finish() error
}

// WriteFunc writes the given rows of a batch, with points in place of their features.
type WriteFunc func(b *Batch, rows []int, points sample.Matrix) error

// KeepsOtherColumns reports whether the format that path names can hold columns other than the features.
func KeepsOtherColumns(path string) bool {
	return !slices.Contains([]string{".npy", ".npz", ".mat"}, strings.ToLower(filepath.Ext(path)))
}

// Write makes the file path, in the format that its extension names, from the batches of from that produce passes on.
// The file appears only if everything succeeds. [Stream] is standard output, as text.
func Write(path string, from *Reader, features []int, produce func(WriteFunc) error) error {
	fill := func(s sink) error {
		if err := produce(s.write); err != nil {
			return err
		}
		return s.finish()
	}
	fillNew := func(s sink, err error) error {
		if err != nil {
			return err
		}
		return fill(s)
	}
	if path == Stream {
		return fillNew(newTextSink(os.Stdout, from, features, nil))
	}
	stem, zipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	extension := filepath.Ext(stem)
	tabs, isText := map[string]*bool{".csv": new(false), ".tsv": new(true), ".tab": new(true), ".txt": nil, ".dat": nil, "": nil}[extension]
	return atomicfile.Write(path, func(file *os.File) error {
		switch {
		case isText && zipped:
			return compress(file, func(w io.Writer) error { return fillNew(newTextSink(w, from, features, tabs)) })
		case isText:
			return fillNew(newTextSink(file, from, features, tabs))
		case zipped:
		case extension == ".npy":
			return fillNew(newNpySink(file, len(features)))
		case extension == ".npz":
			return writeNpz(file, len(features), fill)
		case extension == ".mat":
			return fill(&matSink{file, sample.Matrix{Cols: len(features)}})
		case extension == ".parquet", extension == ".pq":
			return fill(newParquetSink(file, from, features))
		case extension == ".png", extension == ".jpg", extension == ".jpeg":
			return fillNew(newImageSink(file, from, features, extension != ".png"))
		}
		return fmt.Errorf("cannot tell what to write in %s; end the name in .csv, .tsv, .csv.gz, .tsv.gz, .npy, .npz, .parquet, .mat, .png or .jpg", path)
	})
}

func compress(w io.Writer, fill func(io.Writer) error) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // digits gain little from more effort
	if err := fill(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

// slots gives each column its place among the features, or −1.
func slots(from *Reader, features []int) []int {
	places := slices.Repeat([]int{-1}, len(from.Columns))
	for place, k := range features {
		places[k] = place
	}
	return places
}

package table

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"brenier.example/brenier/internal/atomicfile"
	"brenier.example/brenier/sample"
)

// sink is one format's writer.
type sink interface {
	// write writes the given rows of a batch, with points in place of their features.
	write(b *Batch, rows []int, points sample.Matrix) error
	finish() error
}

// WriteFunc writes the given rows of a batch, with points in place of their features. It keeps its arguments.
type WriteFunc func(b *Batch, rows []int, points sample.Matrix) error

// KeepsOtherColumns reports whether the format that path names can hold columns other than the features.
func KeepsOtherColumns(path string) bool {
	return !slices.Contains([]string{".npy", ".npz", ".mat"}, strings.ToLower(filepath.Ext(path)))
}

// Write makes the file path, in the format that its extension names, from the batches of from that produce passes on.
// The file appears only if everything succeeds. [Stream] is standard output, as text.
func Write(path string, from *Reader, features []int, produce func(WriteFunc) error) error {
	fill := func(s sink) error {
		if err := overlap(s, produce); err != nil {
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

// overlap writes each batch while the next is being produced.
func overlap(s sink, produce func(WriteFunc) error) error {
	written := make(chan error, 1)
	written <- nil
	err := produce(func(b *Batch, rows []int, points sample.Matrix) error {
		err := <-written
		if err == nil && b.native != nil { // its reader is about to reuse the rows
			err = s.write(b, rows, points)
		}
		if err != nil || b.native != nil {
			written <- err
		} else {
			go func() { written <- s.write(b, rows, points) }()
		}
		return err
	})
	return cmp.Or(err, <-written)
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

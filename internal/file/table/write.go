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

	"brenier.example/brenier/internal/file/atomicfile"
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

// destination is what a name's extension asks for.
type destination struct {
	kind   string // the usual extension of the format, or empty for none
	zipped bool
}

func destinationOf(path string) destination {
	stem, zipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	extension := filepath.Ext(stem)
	kind := cmp.Or(map[string]string{".tab": ".tsv", ".dat": ".txt", ".pq": ".parquet", ".jpeg": ".jpg"}[extension], extension)
	if slices.Contains([]string{".csv", ".tsv", ".txt"}, kind) || !zipped && slices.Contains([]string{".npy", ".npz", ".mat", ".parquet", ".png", ".jpg"}, kind) {
		return destination{kind, zipped}
	}
	return destination{}
}

// NamesData reports whether path has the extension of a format of points.
func NamesData(path string) bool { return destinationOf(path).kind != "" }

// NamesImage reports whether path has the extension of a picture.
func NamesImage(path string) bool {
	return slices.Contains([]string{".png", ".jpg"}, destinationOf(path).kind)
}

// KeepsOtherColumns reports whether the format that path names can hold columns other than the features.
func KeepsOtherColumns(path string) bool {
	return !slices.Contains([]string{".npy", ".npz", ".mat"}, destinationOf(path).kind)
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
		return fillNew(newTextSink(os.Stdout, from, features, ""))
	}
	to := destinationOf(path)
	if to.kind == "" && filepath.Ext(path) != "" {
		return fmt.Errorf("cannot tell what to write in %s; end the name in .csv, .tsv, .csv.gz, .tsv.gz, .npy, .npz, .parquet, .mat, .png or .jpg", path)
	}
	return atomicfile.Write(path, func(file *os.File) error {
		switch to.kind {
		case ".npy":
			return fillNew(newNpySink(file, len(features)))
		case ".npz":
			return writeNpz(file, len(features), fill)
		case ".mat":
			return fill(&matSink{file, sample.Matrix{Cols: len(features)}})
		case ".parquet":
			return fill(newParquetSink(file, from, features))
		case ".png", ".jpg":
			return fillNew(newImageSink(file, from, features, to.kind == ".jpg"))
		}
		text := func(w io.Writer) error { return fillNew(newTextSink(w, from, features, to.kind)) }
		if to.zipped {
			return compress(file, text)
		}
		return text(file)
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

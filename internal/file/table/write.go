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

var binaryKinds = []string{".npy", ".npz", ".mat", ".parquet", ".xlsx", ".fcs", ".png", ".jpg"}

func destinationOf(path string) destination {
	stem, zipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	kind := filepath.Ext(stem)
	switch kind {
	case ".tab":
		kind = ".tsv"
	case ".dat":
		kind = ".txt"
	case ".pq":
		kind = ".parquet"
	case ".jpeg":
		kind = ".jpg"
	}
	if slices.Contains([]string{".csv", ".tsv", ".txt"}, kind) || !zipped && slices.Contains(binaryKinds, kind) {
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

// KeepsOtherColumns reports whether the format that path names can hold this table's columns other than the features.
func (r *Reader) KeepsOtherColumns(path string) bool {
	kind := destinationOf(path).kind
	if kind == ".fcs" {
		_, isFCS := r.source.(*fcsSource)
		return isFCS
	}
	return !slices.Contains([]string{".npy", ".npz", ".mat"}, kind)
}

// Output is a table to be written.
type Output struct {
	// Path names the format by its extension. [Stream] is standard output, as text.
	Path string
	// Features are the columns of From that get new values.
	From     *Reader
	Features []int
	// DropsRows reports that some rows may be left out.
	DropsRows bool
}

// Write makes the file from the batches that produce passes on. It appears only if everything succeeds.
func (o Output) Write(produce func(WriteFunc) error) error {
	fill := func(s sink, err error) error {
		if err != nil {
			return err
		}
		if closer, ok := s.(io.Closer); ok {
			defer closer.Close()
		}
		if err := overlap(s, produce); err != nil {
			return err
		}
		return s.finish()
	}
	from, features := o.From, o.Features
	if o.Path == Stream {
		return fill(newTextSink(forText(os.Stdout), from, features, ""))
	}
	to := destinationOf(o.Path)
	if to.kind == "" && filepath.Ext(o.Path) != "" {
		const format = "cannot tell what to write in %s; end the name in .csv, .tsv, .csv.gz, .tsv.gz, %s"
		return fmt.Errorf(format, o.Path, strings.Join(binaryKinds, ", "))
	}
	return atomicfile.Write(o.Path, func(file *os.File) error {
		switch to.kind {
		case ".npy":
			return fill(newNpySink(file, len(features)))
		case ".npz":
			return writeNpz(file, len(features), fill)
		case ".mat":
			return fill(&matSink{file, sample.Matrix{Cols: len(features)}}, nil)
		case ".parquet":
			return fill(newParquetSink(file, o), nil)
		case ".xlsx":
			return fill(newXlsxSink(file, from, features))
		case ".fcs":
			return fill(newFCSSink(file, from, features), nil)
		case ".png", ".jpg":
			return fill(newImageSink(file, from, features, to.kind == ".jpg"))
		}
		text := func(w io.Writer) error { return fill(newTextSink(w, from, features, to.kind)) }
		if to.zipped {
			return gzipped(file, text)
		}
		return text(forText(file))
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

func gzipped(w io.Writer, fill func(io.Writer) error) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // digits gain little from more effort
	if err := fill(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

// Package workdir is the folder in which a fit keeps its candidates: DIR/ID.safetensors for the main fold,
// and DIR/FOLD/ID.safetensors for the others.
package workdir

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"brenier.example/brenier/internal/file/atomicfile"
	"brenier.example/brenier/internal/file/modelfile"
)

// Dir is a work directory.
type Dir struct{ root string }

// Open makes the folder if it is not there.
func Open(path string) (Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return Dir{}, fmt.Errorf("cannot use the work directory: %w", err)
	}
	return Dir{path}, nil
}

func (d Dir) path(fold, id string) string { return filepath.Join(d.root, fold, id+".safetensors") }

// Read returns the bytes of a candidate's file.
func (d Dir) Read(fold, id string) ([]byte, error) { return modelfile.Load(d.path(fold, id)) }

// Write replaces a candidate's file, atomically.
func (d Dir) Write(fold, id string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Join(d.root, fold), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteBuffered(d.path(fold, id), func(w *bufio.Writer) error { return write(w) })
}

// Digest identifies some slices of fixed-size numbers.
func Digest(slices ...any) string {
	hash := sha256.New()
	for _, values := range slices {
		// A hash never fails to write.
		_ = binary.Write(hash, binary.LittleEndian, int64(binary.Size(values)))
		_ = binary.Write(hash, binary.LittleEndian, values)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

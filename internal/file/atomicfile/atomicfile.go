// Package atomicfile writes a file so that a failure, a kill or a full disk leaves the earlier one whole.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Write calls fill on a temporary file beside path, and renames it to path if all went well.
// A link is followed, and a device or pipe is written directly.
func Write(path string, fill func(file *os.File) error) error {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return cannotWrite(path, err)
			}
			return errors.Join(fill(file), file.Close())
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".brenier-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	pending.Store(file, nil)
	defer pending.Delete(file)
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }() // both fail harmlessly after a success
	if err := fill(file); err != nil {
		if fault := new(fs.PathError); errors.As(err, &fault) && fault.Path == file.Name() {
			return cannotWrite(path, err)
		}
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return cannotWrite(path, err)
	}
	return cannotWrite(path, os.Rename(file.Name(), path))
}

// pending holds the temporary files being written.
var pending sync.Map

// Abandon removes the temporary files of all writes in progress, for a process that must exit without waiting for them.
func Abandon() {
	for file := range pending.Range {
		_ = os.Remove(file.(*os.File).Name())
	}
}

// WriteBuffered is [Write] through a buffer.
func WriteBuffered(path string, fill func(w *bufio.Writer) error) error {
	return Write(path, func(file *os.File) error {
		w := bufio.NewWriterSize(file, 1<<16)
		if err := fill(w); err != nil {
			return err
		}
		return w.Flush()
	})
}

// cannotWrite names the user's path in place of the temporary one.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if fault := new(fs.PathError); errors.As(err, &fault) {
		err = fault.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

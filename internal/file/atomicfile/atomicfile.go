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
// A link is followed. A device, a pipe and the file of a standard stream are written directly.
func Write(path string, fill func(file *os.File) error) error {
	if stream := standardStream(path); stream != nil {
		return fill(stream)
	}
	if isSpecial(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		return errors.Join(fill(file), file.Close())
	}
	file, err := createBeside(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer discard(file) // harmless after a success
	if err := fill(file); err != nil {
		if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Path == file.Name() {
			return cannotWrite(path, err)
		}
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return cannotWrite(path, err)
	}
	state.Lock()
	defer state.Unlock()
	if err := os.Rename(file.Name(), Destination(path)); err != nil {
		return cannotWrite(path, err)
	}
	state.written[path] = true
	return nil
}

// Check returns the error that [Write] would meet in starting on path. It changes nothing.
func Check(path string) error {
	if standardStream(path) != nil || isSpecial(path) {
		return nil
	}
	file, err := createBeside(path)
	if err == nil {
		discard(file)
	}
	return cannotWrite(path, err)
}

// Destination returns the one absolute name of the file that writing to path makes or replaces.
func Destination(path string) string {
	const mostLinks = 40
	for range mostLinks {
		folder, name := filepath.Split(path) // uncleaned, since ".." after a link is not the link's own folder
		if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
			folder = resolved
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target
		}
	}
	if working, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		if resolved, err := filepath.EvalSymlinks(working); err == nil {
			return filepath.Join(resolved, path)
		}
	}
	return path
}

// standardStream returns standard output or error, if path is the file that it goes to. To replace that would lose a log.
func standardStream(path string) *os.File {
	named, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		open, err := stream.Stat()
		if err == nil && os.SameFile(named, open) {
			return stream
		}
	}
	return nil
}

// isSpecial reports whether path is something other than a file to replace, such as a pipe or a descriptor that the shell opened.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || filepath.Dir(path) == "/dev/fd")
}

// createBeside makes the temporary file. It refuses to replace a file that may not be written.
func createBeside(path string) (*os.File, error) {
	mode := fs.FileMode(0o666)
	info, err := os.Stat(path)
	replaces := err == nil
	if replaces {
		mode = info.Mode().Perm()
		existing, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		if err := existing.Close(); err != nil {
			return nil, err
		}
	}
	state.Lock()
	defer state.Unlock()
	if state.abandoned {
		return nil, errors.New("the program is ending")
	}
	name := filepath.Join(filepath.Dir(Destination(path)), ".brenier-"+rand.Text())
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	state.pending[file] = true
	if replaces {
		_ = file.Chmod(mode) // the umask is for new files; a file system without modes refuses, and loses nothing
	}
	return file, nil
}

// state has the temporary files being written, and the paths that have been.
var state = struct {
	sync.Mutex
	pending   map[*os.File]bool
	written   map[string]bool
	abandoned bool
}{pending: map[*os.File]bool{}, written: map[string]bool{}}

func discard(file *os.File) {
	state.Lock()
	defer state.Unlock()
	remove(file)
}

func remove(file *os.File) {
	_ = file.Close() // Windows removes no file that is open
	_ = os.Remove(file.Name())
	delete(state.pending, file)
}

// Abandon removes the temporary files of all writes in progress, for a process that must exit without waiting for them.
// No file is replaced after it. It returns the paths that have been written.
func Abandon() (written []string) {
	state.Lock()
	defer state.Unlock()
	state.abandoned = true
	for file := range state.pending {
		remove(file)
	}
	for path := range state.written {
		written = append(written, path)
	}
	return written
}

// WriteBuffered is [Write] through a buffer.
func WriteBuffered(path string, fill func(w *bufio.Writer) error) error {
	const bufferBytes = 64 << 10
	return Write(path, func(file *os.File) error {
		w := bufio.NewWriterSize(file, bufferBytes)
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
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		err = fault.Err
	}
	if fault, ok := errors.AsType[*os.LinkError](err); ok {
		err = fault.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func put(path, text string) error {
	return Write(path, func(file *os.File) error {
		_, err := file.WriteString(text)
		return err
	})
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, not %q: %v", path, got, want, err)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestEverySpellingHasOneDestination(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o700))
	if err := errors.Join(os.Symlink("a/b", "deep"), os.Symlink("deep/../new", "dangling")); err != nil {
		t.Skip(err)
	}
	absolute, _ := filepath.Abs("a/new")
	for _, spelling := range []string{"./a/new", "a/b/../new", "deep/../new", "dangling", absolute} {
		if got, want := Destination(spelling), Destination("a/new"); got != want {
			t.Errorf("%s leads to %s, not %s", spelling, got, want)
		}
	}
	must(t, put("dangling", "text"))
	wantText(t, "a/new", "text")
	if _, err := os.Readlink("dangling"); err != nil {
		t.Error("the link was replaced")
	}
}

func TestTheFileOfStandardOutputIsAddedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, put(path, "earlier "))
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	stdout := os.Stdout
	os.Stdout = log
	err = put(path, "later")
	os.Stdout = stdout
	must(t, err, log.Close())
	wantText(t, path, "earlier later")
}

func TestAReplacedFileKeepsItsMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shared")
	must(t, put(path, "old"), os.Chmod(path, 0o666), put(path, "new"))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestWhatMayNotBeWrittenIsRefusedAtOnce(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write anything")
	}
	t.Chdir(t.TempDir())
	must(t, put("model", "old"), os.Chmod("model", 0o400), os.Mkdir("closed", 0o500))
	for _, err := range []error{Check("model"), put("model", "new"), Check("closed/model")} {
		if !errors.Is(err, os.ErrPermission) {
			t.Errorf("got %v", err)
		}
	}
	wantText(t, "model", "old")
}

func TestAbandoningLeavesNothingAndTellsWhatWasWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, put("first", "whole"), Check("third"))
	t.Cleanup(func() { state.abandoned = false })
	var written []string
	err := Write("second", func(*os.File) error {
		written = Abandon()
		return nil
	})
	if put("late", "text") == nil {
		t.Error("a write began afterwards")
	}
	entries, _ := os.ReadDir(".")
	if err == nil || len(entries) != 1 || !slices.Contains(written, "first") || slices.Contains(written, "second") {
		t.Errorf("got %v, with the files %v and the claim %v", err, entries, written)
	}
}

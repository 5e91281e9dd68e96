package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"brenier.example/brenier/internal/file/atomicfile"
	"brenier.example/brenier/internal/file/table"
)

// checkOutputs refuses, before any work is done, outputs that could not be written or would destroy an input or each other.
// An empty name is an output or input that is not wanted.
func checkOutputs(outputs, inputs []string) error {
	taken := map[string]string{}
	for _, output := range outputs {
		if output == "" {
			continue
		}
		if err := checkOutput(output, inputs); err != nil {
			return err
		}
		destination := atomicfile.Destination(output)
		if runtime.GOOS == "darwin" || runtime.GOOS == "windows" { // their disks usually ignore case
			destination = strings.ToLower(destination)
		}
		if earlier, clash := taken[destination]; clash && output != os.DevNull {
			return fmt.Errorf("%s would overwrite the other output, %s; give each its own name", output, earlier)
		}
		taken[destination] = output
	}
	return nil
}

func checkOutput(output string, inputs []string) error {
	if folder, err := os.Stat(filepath.Dir(output)); err != nil || !folder.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", output, filepath.Dir(output))
	}
	existing := statOr(output, os.Stdout)
	if existing != nil && existing.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder; name a file", output)
	}
	for _, name := range inputs {
		path, _ := table.SplitName(name)
		input := statOr(path, os.Stdin)
		if input == nil {
			continue
		}
		if existing != nil && existing.Mode().IsRegular() && os.SameFile(existing, input) {
			return fmt.Errorf("the output %s is also an input; choose another name", output)
		}
		within := atomicfile.Destination(path) + string(filepath.Separator)
		if input.IsDir() && output != table.Stream && strings.HasPrefix(atomicfile.Destination(output), within) {
			return fmt.Errorf("the output %s would become a part of the input %s; choose another folder", output, path)
		}
	}
	if output == table.Stream {
		return nil
	}
	return atomicfile.Check(output)
}

// statOr describes the file at path, or the stream if path stands for one. It returns nil if there is none.
func statOr(path string, stream *os.File) os.FileInfo {
	info, err := os.Stat(path)
	if path == table.Stream {
		info, err = stream.Stat()
	}
	if err != nil {
		return nil
	}
	return info
}

// checkResultsNames refuses a name under which our own tables cannot be written.
func checkResultsNames(names ...string) error {
	for _, name := range names {
		if err := table.CheckResultsName(name); name != "" && err != nil {
			return err
		}
	}
	return nil
}

package cli

import (
	"bufio"
	"context"
	"os"
	"regexp"
	"strings"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/report"
	"brenier.example/brenier/internal/file/atomicfile"
)

// writeReport does nothing if path is empty.
func writeReport(ctx context.Context, path, command string, model *brenier.Model, source, target brenier.Sample) error {
	if path == "" {
		return nil
	}
	run := report.Run{Model: model, Source: source, Target: target, Command: command, Version: version()}
	return atomicfile.WriteBuffered(path, func(w *bufio.Writer) error { return report.Write(ctx, w, run) })
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine quotes this process's arguments for a POSIX shell.
func commandLine() string {
	line := "brenier"
	for _, arg := range os.Args[1:] {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line += " " + arg
	}
	return line
}

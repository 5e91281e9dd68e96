// Package cli is the brenier command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"brenier.example/brenier/internal/file/atomicfile"
	"brenier.example/brenier/internal/file/table"
	"brenier.example/brenier/internal/numeric/kernel"
)

const (
	exitFailure     = 1
	exitInterrupted = 130
)

// Main runs the command line and returns the exit status.
func Main() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		// Large data have no pointers, so collecting often costs little and saves much memory. But most runs have a few megabytes,
		// which would then be swept every millisecond. The ballast prevents that; it is never touched, so it takes no memory.
		const garbagePercent, ballastBytes = 10, 400 << 20
		debug.SetGCPercent(garbagePercent)
		defer runtime.KeepAlive(make([]byte, ballastBytes))
	}
	finished := make(chan error, 1)
	go func() { finished <- newRoot().ExecuteContext(ctx) }()
	var err error
	select {
	case err = <-finished:
	case <-ctx.Done():
		// The work cleans up after itself, unless it is blocked on reading a terminal or a pipe.
		select {
		case err = <-finished:
		case <-time.After(time.Second):
			err = ctx.Err()
		}
	}
	written := atomicfile.Abandon()
	switch {
	case errors.Is(err, context.Canceled):
		tell("interrupted; %s", describeWritten(written))
		return exitInterrupted
	case err != nil:
		tell("%v", err)
		return exitFailure
	}
	return 0
}

func describeWritten(paths []string) string {
	const mostListed = 3
	switch {
	case len(paths) == 0:
		return "no output was changed"
	case len(paths) > mostListed:
		return fmt.Sprintf("%d files had been written, each of them whole", len(paths))
	}
	slices.Sort(paths)
	return "only " + strings.Join(paths, " and ") + " had been written"
}

func newRoot() *cobra.Command {
	var threads int
	root := &cobra.Command{
		Use:           "brenier",
		Short:         "Cross-validation for optimal transport: fit candidate maps, rank them on held-out data, keep the best.",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if threads < 0 {
				return errors.New("--threads must be at least 1")
			}
			setThreads(threads)
			return nil
		},
	}
	root.PersistentFlags().IntVar(&threads, "threads", 0, "number of cores to use (default all)")
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, c.CommandPath())
	})
	root.AddCommand(demoCommand(), fitCommand(), applyCommand(), matchCommand(), scoreCommand(), inspectCommand())
	root.AddCommand(experimentCommand(), serveCommand())
	return root
}

// setThreads sets the number of threads, and returns the previous one. Zero changes nothing.
func setThreads(threads int) (previous int) {
	const mostPerCore = 4
	return runtime.GOMAXPROCS(min(threads, mostPerCore*runtime.NumCPU()))
}

// release is the version. The Python package's must be the same.
const release = "0.2.0"

func version() string { return fmt.Sprintf("%s (%s kernels)", release, kernel.Path()) }

// arguments accepts from least to most positional arguments, and otherwise shows how the command is called.
func arguments(least, most int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("got %d arguments; the usage is: %s", len(args), c.UseLine())
		}
		return nil
	}
}

// tell writes a message to standard error.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "brenier: "+table.Printable.String(fmt.Sprintf(format, args...)))
}

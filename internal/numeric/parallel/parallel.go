// Package parallel spreads independent pieces of work over GOMAXPROCS cores.
// Callers choose the pieces from the problem alone, so results do not depend on the number of cores.
package parallel

import (
	"context"
	"fmt"
	"runtime"
)

// For calls work(0) to work(n−1) and waits for them. Calls may nest.
// A panic in any of them is raised again in the caller.
func For(n int, work func(i int)) {
	if n <= 1 || runtime.GOMAXPROCS(0) == 1 {
		for i := range n {
			work(i)
		}
		return
	}
	j := &job{work: work, pieces: int64(n), done: make(chan struct{})}
	j.post()
	j.drain()
	j.wait()
	if cause := j.failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Ranges covers 0 to n with ranges of the given size.
func Ranges(n, size int, work func(lo, hi int)) {
	For((n+size-1)/size, func(i int) { work(i*size, min((i+1)*size, n)) })
}

// RangesUntil is [Ranges] for long work: it starts no range once ctx has ended, and returns a panic as an error.
func RangesUntil(ctx context.Context, n, size int, work func(lo, hi int)) error {
	return Catch(func() error {
		Ranges(n, size, func(lo, hi int) {
			if ctx.Err() == nil {
				work(lo, hi)
			}
		})
		return ctx.Err()
	})
}

// Catch runs work and returns its error, or its panic as an error.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}

package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long an idle goroutine looks for work before it sleeps. Waking a core takes about as long as a
// solver's whole pass on small data, so helpers stay awake across the short serial stretches between passes.
const spinTime = 400 * time.Microsecond

// job is one call of For.
type job struct {
	work           func(i int)
	pieces         int64
	next, finished atomic.Int64
	done           chan struct{}
	failure        atomic.Pointer[any]
}

// board lists the jobs in progress, oldest first.
var board struct {
	sync.Mutex
	jobs    []*job
	helpers int // helpers alive, less the callers that sleep and so leave a core free
	posted  atomic.Int64
}

func (j *job) drain() {
	for i := j.next.Add(1) - 1; i < j.pieces; i = j.next.Add(1) - 1 {
		j.run(int(i))
	}
}

func (j *job) run(i int) {
	defer func() {
		if cause := recover(); cause != nil {
			kept := cause
			j.failure.CompareAndSwap(nil, &kept)
		}
		if j.finished.Add(1) == j.pieces {
			close(j.done)
		}
	}()
	if j.failure.Load() == nil {
		j.work(i)
	}
}

// post offers a job and starts the helpers that free cores allow.
func (j *job) post() {
	board.Lock()
	defer board.Unlock()
	board.jobs = append(board.jobs, j)
	board.posted.Add(1)
	for wanted := j.pieces - 1; wanted > 0 && board.helpers < runtime.GOMAXPROCS(0)-1; wanted-- {
		board.helpers++
		go help()
	}
}

// wait withdraws a drained job, and returns once the pieces that helpers took are finished.
func (j *job) wait() {
	board.Lock()
	board.jobs = slices.DeleteFunc(board.jobs, func(other *job) bool { return other == j })
	board.Unlock()
	if spinUntil(func() bool { return j.finished.Load() == j.pieces }) {
		return
	}
	countHelpers(-1)
	<-j.done
	countHelpers(1)
}

func countHelpers(change int) {
	board.Lock()
	defer board.Unlock()
	board.helpers += change
}

func help() {
	defer countHelpers(-1)
	for {
		seen := board.posted.Load()
		j := openJob()
		if j != nil {
			j.drain()
			continue
		}
		if !spinUntil(func() bool { return board.posted.Load() != seen }) {
			return
		}
	}
}

func openJob() *job {
	board.Lock()
	defer board.Unlock()
	for _, j := range board.jobs {
		if j.next.Load() < j.pieces {
			return j
		}
	}
	return nil
}

// spinUntil polls ready for up to spinTime, and reports whether it came true.
func spinUntil(ready func() bool) bool {
	const pollsPerYield = 2000
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		for range pollsPerYield {
			if ready() {
				return true
			}
		}
	}
	return false
}

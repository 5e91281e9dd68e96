package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"brenier.example/brenier"
	"brenier.example/brenier/cmd/brenier/internal/wire"
	"brenier.example/brenier/internal/numeric/parallel"
)

// server answers the Python package's requests, one at a time. While it works on one it may report progress,
// and ask for values of a potential that lives in Python.
type server struct {
	messages chan wire.Message
	// models are those the client has put in each slot.
	models map[int]*brenier.Model

	mutex sync.Mutex // held while writing a message and awaiting any answer to it
	out   *bufio.Writer
}

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Answer the Python package over standard input and output", Hidden: true, Args: arguments(0, 0),
		RunE: func(c *cobra.Command, _ []string) error {
			const bufferBytes = 64 << 10
			s := &server{
				messages: make(chan wire.Message),
				models:   map[int]*brenier.Model{},
				out:      bufio.NewWriterSize(os.Stdout, bufferBytes),
			}
			return s.run(c.Context(), bufio.NewReaderSize(os.Stdin, bufferBytes))
		},
	}
}

// run ends, even in mid-request, when the client closes the pipe or dies.
func (s *server) run(ctx context.Context, in *bufio.Reader) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		defer close(s.messages)
		for {
			m, err := wire.Read(in)
			if err != nil {
				stop(err)
				return
			}
			s.messages <- m
		}
	}()
	for m := range s.messages {
		if err := s.answer(ctx, m); err != nil && ctx.Err() == nil {
			return err
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}

func (s *server) answer(ctx context.Context, m wire.Message) error {
	const large = 64 << 20
	r := request{server: s, blobs: m.Blobs}
	var result any
	var blobs [][]byte
	err := parallel.Catch(func() (err error) {
		if err := json.Unmarshal(m.Body, &r); err != nil {
			return err
		}
		result, blobs, err = r.do(ctx)
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return s.send(map[string]any{"error": err.Error(), "errno": errno})
	}
	if r.Op == "fit" || len(blobs) > 0 && len(blobs[0]) > large {
		defer func() { go debug.FreeOSMemory() }() // the process now idles for as long as Python runs
	}
	return s.send(map[string]any{"result": result}, blobs...)
}

func (s *server) send(body any, blobs ...[]byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return wire.Write(s.out, body, blobs...)
}

// remote is a potential that the client evaluates.
type remote struct {
	*server
	index, dim int
}

func (r remote) Dim() int { return r.dim }

// Eval panics if the client has gone, which fails the candidate.
func (r remote) Eval(x brenier.Matrix, value []float64, gradient brenier.Matrix) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := wire.Write(r.out, map[string]int{"evaluate": r.index, "rows": x.Rows}, wire.Bytes(x.Data)); err != nil {
		panic(err)
	}
	answer := <-r.messages
	copy(value, wire.Floats(answer.Blobs[0]))
	copy(gradient.Data, wire.Floats(answer.Blobs[1]))
}

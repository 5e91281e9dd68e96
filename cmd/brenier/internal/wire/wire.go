// Package wire frames the messages between the Python package and `brenier serve`.
// A message is one line of JSON, {"body": …, "sizes": […]}, followed by blobs of those sizes.
package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unsafe"
)

const maxBlobBytes = 16 << 30

// Message is a JSON body and its blobs.
type Message struct {
	Body  json.RawMessage `json:"body"`
	Sizes []int64         `json:"sizes"`
	Blobs [][]byte        `json:"-"`
}

// Read returns the next message, or io.EOF.
func Read(r *bufio.Reader) (m Message, err error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(line, &m); err != nil {
		return m, fmt.Errorf("this command speaks only to the Python package: %w", err)
	}
	for _, size := range m.Sizes {
		if size < 0 || size > maxBlobBytes {
			return m, errors.New("an array is over the limit of 16 GiB")
		}
		blob := Bytes(make([]float64, (size+7)/8))[:size] // aligned for Floats
		if _, err := io.ReadFull(r, blob); err != nil {
			return m, err
		}
		m.Blobs = append(m.Blobs, blob)
	}
	return m, nil
}

// Write sends a message.
func Write(w *bufio.Writer, body any, blobs ...[]byte) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	m := Message{Body: encoded, Sizes: []int64{}}
	for _, blob := range blobs {
		m.Sizes = append(m.Sizes, int64(len(blob)))
	}
	_ = json.NewEncoder(w).Encode(m) // Flush reports the first error
	for _, blob := range blobs {
		_, _ = w.Write(blob)
	}
	return w.Flush()
}

// Bytes views numbers as a blob. Both ends run on one machine, so they share its byte order.
func Bytes(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}

// Floats views a blob from [Read] as numbers.
func Floats(blob []byte) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(blob))), len(blob)/8)
}

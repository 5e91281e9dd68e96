package modelfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
)

// maxBytes limits the files that [Load] reads.
const maxBytes = 8 << 30

// Load returns a file's bytes, unless it plainly is not a model.
func Load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A safetensors header is a JSON object after an 8-byte length. Looking for it spares reading a large file of another kind.
	const lengthBytes = 8
	r := bufio.NewReader(file)
	head, _ := r.Peek(lengthBytes + 1)
	if len(head) <= lengthBytes || head[lengthBytes] != '{' || head[lengthBytes-1] != 0 {
		return nil, fmt.Errorf("%s: %w; make one with `brenier fit`", path, ErrNotModel)
	}
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d GiB for a model", path, maxBytes>>30)
	}
	return io.ReadAll(io.LimitReader(r, maxBytes))
}

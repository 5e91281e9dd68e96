package table

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

const npyMagic = "\x93NUMPY"

// The header is parsed here because the Go libraries for the format lack version 3, and trust the lengths that a file claims.
var (
	npyType  = regexp.MustCompile(`['"]descr['"]:\s*['"]([<>|=]?)([a-zA-Z])(\d*)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]:\s*\(([\d\s,L]*)\)`)
	digits   = regexp.MustCompile(`\d+`)
)

func openNpy(in input) (source, error) {
	const longestHeader = 1 << 20
	prefix := make([]byte, 12)
	if _, err := io.ReadFull(in, prefix[:10]); err != nil {
		return nil, err
	}
	start := int64(10)
	if prefix[6] > 1 {
		start = 12
	}
	if _, err := io.ReadFull(in, prefix[10:start]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(prefix[8:]))
	if string(prefix[:6]) != npyMagic || length > longestHeader {
		return nil, errDamaged
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(in, header); err != nil {
		return nil, err
	}
	start += length
	a, fortran, err := parseNpyHeader(string(header), in.options.Dim)
	switch {
	case err != nil:
		return nil, err
	case in.whole != nil && in.whole.Size()-start < a.bytes():
		return nil, fmt.Errorf("its header promises %d bytes of data, but %d follow: %w", a.bytes(), in.whole.Size()-start, errDamaged)
	case !fortran:
		a.byRow = in
	case in.whole != nil:
		a.byColumn = io.NewSectionReader(in.whole, start, a.bytes())
	case a.rows*a.cols > MaxValues:
		return nil, errTooLarge
	default:
		a.byColumn, err = in.seekable()
	}
	return a, err
}

func parseNpyHeader(header string, dim int) (a *arraySource, fortran bool, err error) {
	dtype, order, lengths := npyType.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if order == nil || lengths == nil {
		return nil, false, errDamaged
	}
	e := element{order: binary.LittleEndian}
	if dtype != nil {
		e.kind = dtype[2][0]
		if e.size, _ = strconv.Atoi(dtype[3]); dtype[1] == ">" {
			e.order = binary.BigEndian
		}
	}
	if !e.valid() {
		return nil, false, errors.New("the array's dtype is complex, text, objects, records or long double; save it again after .astype(float)")
	}
	var shape []int
	for _, text := range digits.FindAllString(lengths[1], -1) {
		length, err := strconv.Atoi(text)
		if err != nil {
			return nil, false, errTooLarge
		}
		shape = append(shape, length)
	}
	a, err = newArraySource(e, shape, dim)
	return a, order[1] == "True", err
}

func openNpz(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return nil, errDamaged
	}
	var names []string
	var files []*zip.File
	for _, file := range archive.File {
		if name, isArray := strings.CutSuffix(file.Name, ".npy"); isArray {
			names, files = append(names, name), append(files, file)
		} else if file.Name == "[Content_Types].xml" || file.Name == "mimetype" {
			return nil, errSpreadsheet
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it is a zip archive with no NumPy array in it; unpack it first")
	}
	at, err := chooseMember(names, in.member)
	if err != nil {
		return nil, err
	}
	if inflatesTooFar(min(whole.Size(), int64(files[at].CompressedSize64)), int64(files[at].UncompressedSize64>>1)<<1) {
		return nil, errInflates
	}
	member, err := files[at].Open() // it fails past the size just checked, and holds nothing to close
	if err != nil {
		return nil, err
	}
	return openNpy(input{Reader: bufio.NewReader(member), options: in.options})
}

// npySink writes float64 rows, and fills in their number at the end.
type npySink struct {
	file       *os.File
	rows, cols int
	buffer     []byte
}

func newNpySink(file *os.File, cols int) (*npySink, error) {
	s := &npySink{file: file, cols: cols}
	_, err := file.Write(s.header())
	return s, err
}

func (s *npySink) header() []byte {
	description := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", s.rows, s.cols)
	return fmt.Appendf(nil, "%s\x01\x00\x76\x00%-117s\n", npyMagic, description)
}

func (s *npySink) write(_ *Batch, _ []int, points sample.Matrix) error {
	s.rows += points.Rows
	s.buffer = appendFloats(s.buffer[:0], points.Data)
	_, err := s.file.Write(s.buffer)
	return err
}

func (s *npySink) finish() error {
	_, err := s.file.WriteAt(s.header(), 0)
	return err
}

// arrayName names the one array of a container that we write.
const arrayName = "points"

// writeNpz spools the array to a temporary file, since its length comes before it and a zip entry cannot be patched.
func writeNpz(file *os.File, cols int, fill func(sink) error) error {
	spool, err := os.CreateTemp("", "brenier-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	s, err := newNpySink(spool, cols)
	if err == nil {
		err = fill(s)
	}
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: arrayName + ".npy"})
	if err == nil {
		_, err = io.Copy(member, io.NewSectionReader(spool, 0, 1<<62))
	}
	return errors.Join(err, archive.Close())
}

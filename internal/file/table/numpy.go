package table

import (
	"archive/zip"
	"bufio"
	"cmp"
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
	array, fortran, start, err := readNpyHeader(in)
	if err != nil {
		return nil, err
	}
	a, err := newArraySource(array.element, array.shape, in.options.Dim)
	switch {
	case err != nil:
		return nil, err
	case in.whole != nil && in.whole.Size()-start < a.bytes():
		return nil, fmt.Errorf("its header promises %d bytes of data, but %d follow: %w", a.bytes(), in.whole.Size()-start, errDamaged)
	case !fortran:
		a.byRow = in
	case in.whole != nil:
		a.byColumn = io.NewSectionReader(in.whole, start, a.bytes())
	case a.rows*a.cols > maxValues:
		return nil, errTooLarge
	default:
		a.byColumn, err = in.seekable()
	}
	return a, err
}

// npyArray is the type and shape of an array.
type npyArray struct {
	element
	shape []int
}

// readNpyHeader also returns where the numbers start.
func readNpyHeader(r io.Reader) (array npyArray, fortran bool, start int64, err error) {
	const longestHeader = 1 << 20
	// The magic and a version are followed by the header's length: in two bytes, or from version 2 in four.
	prefix := make([]byte, 12)
	start = 10
	_, err = io.ReadFull(r, prefix[:start])
	if err == nil && prefix[6] > 1 {
		_, err = io.ReadFull(r, prefix[start:])
		start = 12
	}
	length := int64(binary.LittleEndian.Uint32(prefix[8:]))
	if err != nil || string(prefix[:6]) != npyMagic || length > longestHeader {
		return array, false, 0, cmp.Or(err, errDamaged)
	}
	header := make([]byte, length)
	if _, err = io.ReadFull(r, header); err == nil {
		array, fortran, err = parseNpyHeader(string(header))
	}
	return array, fortran, start + length, err
}

func parseNpyHeader(header string) (array npyArray, fortran bool, err error) {
	dtype := npyType.FindStringSubmatch(header)
	order := npyOrder.FindStringSubmatch(header)
	lengths := npyShape.FindStringSubmatch(header)
	if order == nil || lengths == nil {
		return array, false, errDamaged
	}
	array.order = binary.LittleEndian
	if dtype != nil {
		array.kind = dtype[2][0]
		array.size, _ = strconv.Atoi(dtype[3])
		if dtype[1] == ">" {
			array.order = binary.BigEndian
		}
	}
	if !array.valid() {
		return array, false, errors.New("the array's dtype is complex, text, objects, records or long double; save it again after .astype(float)")
	}
	for _, text := range digits.FindAllString(lengths[1], -1) {
		length, err := strconv.Atoi(text)
		if err != nil {
			return array, false, errTooLarge
		}
		array.shape = append(array.shape, length)
	}
	return array, order[1] == "True", nil
}

// npzArchive is the arrays in a zip archive of the given size.
type npzArchive struct {
	files map[string]*zip.File
	size  int64
}

func openZip(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return nil, errDamaged
	}
	var names []string
	arrays := npzArchive{map[string]*zip.File{}, whole.Size()}
	for _, file := range archive.File {
		name, isArray := strings.CutSuffix(file.Name, ".npy")
		switch {
		case isArray:
			names = append(names, name)
			arrays.files[name] = file
		case name == "xl/workbook.xml":
			return openXlsx(in, whole, archive)
		case name == "xl/workbook.bin" || name == "mimetype":
			return nil, errSpreadsheet
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("it is a zip archive with no NumPy array in it; unpack it first")
	case arrays.isSparse() && in.member == "":
		return arrays.openSparse()
	}
	at, err := chooseMember(names, in.member)
	if err != nil {
		return nil, err
	}
	member, err := arrays.openMember(names[at])
	if err != nil {
		return nil, err
	}
	return openNpy(input{Reader: bufio.NewReader(member), options: in.options})
}

func (a npzArchive) openMember(name string) (io.Reader, error) {
	file := a.files[name]
	switch {
	case file == nil:
		return nil, errDamaged
	case inflatesTooFar(min(a.size, int64(file.CompressedSize64)), inflatedSize(file)):
		return nil, errInflates
	}
	return file.Open() // it fails past the size just checked, and holds nothing to close
}

// inflatedSize is limited so that sizes can be added.
func inflatedSize(file *zip.File) int64 { return int64(min(file.UncompressedSize64, 1<<46)) }

// npySink writes float64 rows, and fills in their number at the end.
type npySink struct {
	file       *os.File
	rows, cols int
	buffer     []byte
}

func newNpySink(file *os.File, cols int) (*npySink, error) {
	if start, err := file.Seek(0, io.SeekCurrent); err != nil || start != 0 {
		return nil, errors.New("a .npy file starts with its number of rows, so it cannot go to a pipe or a log; write .npz or .csv")
	}
	s := &npySink{file: file, cols: cols}
	_, err := file.Write(s.header())
	return s, err
}

func (s *npySink) header() []byte {
	description := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", s.rows, s.cols)
	// Version 1.0, and a length of 0x76 that makes the whole header 128 bytes for any number of rows.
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
func writeNpz(file *os.File, cols int, fill func(sink, error) error) error {
	spool, err := os.CreateTemp("", "brenier-")
	if err != nil {
		return err
	}
	defer func() {
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}()
	if err := fill(newNpySink(spool, cols)); err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: arrayName + ".npy"})
	if err == nil {
		_, err = io.Copy(member, io.NewSectionReader(spool, 0, 1<<62))
	}
	return errors.Join(err, archive.Close())
}

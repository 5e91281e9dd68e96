package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Options say how to read what a file leaves open. The zero value works it out from the contents.
type Options struct {
	// EmptyRows says which rows of nothing but delimiters count, in text.
	EmptyRows EmptyRows
	// Delimiter separates the fields of text; a space stands for any run of blanks.
	Delimiter byte
	// Decimal is '.' or ','.
	Decimal rune
	// Header, unless nil, says whether text has a row of names.
	Header *bool
	// Dim is the number of columns expected, if known. It decides whether a vector is one point or many.
	Dim int
	// Wanted are the names of the coordinates, if known. A list among them is read as a column for each of its places.
	Wanted []string

	// storedNumbers marks text that we made from a sheet, in which numbers have a point and no separators.
	storedNumbers bool
}

// EmptyRows is a rule for rows that have nothing in them.
type EmptyRows int

// The rules. Spreadsheets pad a table with such rows, and data frames write them for rows that are wholly missing.
const (
	SkipEmptyRows EmptyRows = iota
	InnerEmptyRows
	AllEmptyRows
)

// Stream is the name of standard input or output.
const Stream = "-"

const bufferBytes = 64 << 10

// SplitName separates "file:member". A file that exists under the whole name is taken as it is.
func SplitName(name string) (path, member string) {
	at := strings.LastIndexByte(name, ':')
	if _, err := os.Stat(name); err == nil || at < 0 {
		return name, ""
	}
	if _, err := os.Stat(name[:at]); err != nil && name[:at] != Stream {
		return name, ""
	}
	return name[:at], name[at+1:]
}

// Open starts reading a table. The format is told from the contents, not the name.
func Open(name string, options Options) (*Reader, error) {
	path, member := SplitName(name)
	file := os.Stdin
	if path == Stream {
		name = "standard input"
	} else {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; check the path", path, errors.Unwrap(err))
		}
	}
	in := input{
		Reader:    bufio.NewReaderSize(file, bufferBytes),
		member:    member,
		extension: strings.ToLower(filepath.Ext(path)),
		options:   options,
	}
	info, err := file.Stat()
	switch {
	case err != nil || path == Stream:
	case info.IsDir():
		in.folder = path
	case info.Mode().IsRegular():
		in.whole = io.NewSectionReader(file, 0, info.Size())
	}
	r, err := newReader(name, in)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

func newReader(name string, in input) (*Reader, error) {
	r := &Reader{Name: name}
	err := guard(func() (err error) {
		r.source, err = in.open(true)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.Columns = r.source.columns()
	r.Named = slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Name != "" })
	if text, ok := r.source.(*textSource); ok && text.positional {
		r.Named = false
	}
	return r, nil
}

var errDamaged = errors.New("the file is damaged or cut short; save or copy it again")

// guard gives damage one message. The decoding libraries panic on some damaged files.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", errDamaged, cause)
		}
	}()
	err = read()
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	}
	return err
}

// input is a stream whose format is not yet known.
type input struct {
	*bufio.Reader
	whole             *io.SectionReader // the same bytes, if they can be read in any order
	folder            string            // the path, if it is a folder
	member, extension string
	options           Options
}

func (in input) open(mayInflate bool) (source, error) {
	if in.folder != "" {
		return openParquetFolder(in)
	}
	head, err := in.Peek(matHeaderBytes) // the longest that is looked at
	if len(head) == 0 {
		if errors.Is(err, io.EOF) {
			err = errors.New("the file is empty")
		}
		return nil, err
	}
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x1f\x8b") && mayInflate:
		return in.gunzip()
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		return openZip(in)
	case fcsMagic.Match(head):
		return openFCS(in)
	case starts("MATLAB 7.3"), starts("MATLAB") && bytes.HasSuffix(head, []byte("\x00\x02IM")):
		return nil, errors.New("MATLAB v7.3 files are not read; in MATLAB, save it again with save(name, '-v7')")
	case starts("MATLAB"):
		return openMat(in)
	case starts("\x89HDF"), starts("CDF\x01"), starts("CDF\x02"), starts("CDF\x05"):
		return nil, errors.New("HDF5 and netCDF files are read by the Python package: give brenier.TransportMap the result of " +
			"anndata.read_h5ad for .h5ad, or of xarray.open_dataset for .nc")
	case starts("\xd0\xcf\x11\xe0"):
		return nil, errSpreadsheet
	case in.extension == ".mat" && bytes.IndexByte(head, 0) >= 0:
		return nil, errors.New("MATLAB v4 files are not read; load it in MATLAB or Octave and save it again with save(name, '-v7')")
	case in.member != "":
		const format = `only .npz, .mat, .xlsx and .fcs files hold several tables; leave out ":%s", and choose columns with --columns`
		return nil, fmt.Errorf(format, in.member)
	case starts(npyMagic):
		return openNpy(in)
	case starts("PAR1"):
		return openParquet(in)
	case starts("\x89PNG"), starts("\xff\xd8\xff"):
		return openImage(in)
	}
	return openText(in)
}

var errSpreadsheet = errors.New("spreadsheets that are .xls, .xlsb, .ods or locked are not read; save the sheet as .xlsx or CSV")

func (in input) gunzip() (source, error) {
	compressed := &countingReader{r: in.Reader}
	inflated, err := gzip.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	limited := &countingReader{r: inflated, check: func(count int64) error {
		if inflatesTooFar(compressed.count, count) {
			return errInflates
		}
		return nil
	}}
	in.Reader = bufio.NewReaderSize(limited, bufferBytes)
	in.whole = nil
	return in.open(false)
}

// countingReader counts the bytes read, and fails once check objects to their number.
type countingReader struct {
	r     io.Reader
	count int64
	check func(count int64) error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.count += int64(n)
	if err == nil && c.check != nil {
		err = c.check(c.count)
	}
	return n, err
}

// seekable returns what is left of the input in a form that can be read in any order, holding a stream in memory.
func (in input) seekable() (*io.SectionReader, error) {
	if in.whole != nil {
		return in.whole, nil
	}
	data, err := io.ReadAll(io.LimitReader(in, 8*maxValues+1))
	if int64(len(data)) > 8*maxValues {
		return nil, errTooLarge
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// SeveralArraysError reports a container from which no array was chosen.
type SeveralArraysError struct{ Names []string }

func (e *SeveralArraysError) Error() string {
	return fmt.Sprintf("it holds several arrays or sheets (%s); choose one as FILE:%s", listArrays(e.Names), e.Names[0])
}

func listArrays(names []string) string {
	const most = 20
	return strings.Join(names[:min(len(names), most)], ", ")
}

// chooseMember picks an array of a container: the one asked for, or the only one.
func chooseMember(names []string, wanted string) (int, error) {
	at := slices.Index(names, wanted)
	switch {
	case len(names) == 0:
		return 0, errors.New("it holds no numeric array or sheet")
	case wanted == "" && len(names) == 1:
		return 0, nil
	case wanted == "":
		return 0, &SeveralArraysError{names}
	case at < 0:
		return 0, fmt.Errorf("it has no numeric array or sheet %q; choose from %s", wanted, listArrays(names))
	default:
		return at, nil
	}
}

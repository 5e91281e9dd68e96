package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// parquetParts reads the rows of one Parquet file, or of each file under a folder in turn.
type parquetParts struct {
	// first is the file whose schema and metadata stand for all.
	first *parquet.File
	// A folder such as year=2020 gives a key, and its value for the rows that are being read.
	keys, values []string

	folder  string
	waiting []string // paths within the folder
	current *os.File
	groups  []parquet.RowGroup
	rows    parquet.Rows
	buffer  []parquet.Row
}

func openParquet(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	parts := new(parquetParts)
	if err := parts.start(whole); err != nil {
		return nil, err
	}
	return newParquetSource(parts, in.options)
}

// openParquetFolder reads what Spark, Dask, DuckDB and PyArrow write for one table.
func openParquetFolder(in input) (source, error) {
	parts := &parquetParts{folder: in.folder}
	err := fs.WalkDir(os.DirFS(in.folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case strings.IndexAny(entry.Name(), "._") == 0 && !strings.Contains(entry.Name(), "="): // markers, checksums and unfinished work
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			parts.waiting = append(parts.waiting, path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(parts.waiting) == 0 {
		return nil, errNotParts
	}
	slices.SortStableFunc(parts.waiting, func(a, b string) int { return strings.Compare(padNumbers(a), padNumbers(b)) })
	var s source
	err = parts.startNext()
	if err == nil {
		s, err = newParquetSource(parts, in.options)
	}
	if err != nil {
		return nil, errors.Join(err, parts.Close())
	}
	return s, nil
}

var digitRun = regexp.MustCompile(`\d+`)

// padNumbers gives a name under which part.2 comes before part.10.
func padNumbers(name string) string {
	return digitRun.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
}

var errNotParts = errors.New("it is a folder, and not one of Parquet parts alone; name a file")

func (p *parquetParts) startNext() error {
	path := p.waiting[0]
	p.waiting = p.waiting[1:]
	err := p.Close()
	if err != nil {
		return err
	}
	if p.current, err = os.Open(filepath.Join(p.folder, path)); err != nil {
		return err
	}
	info, err := p.current.Stat()
	if err != nil {
		return err
	}
	var magic [4]byte
	_, _ = p.current.ReadAt(magic[:], 0)
	if string(magic[:]) != "PAR1" {
		return fmt.Errorf("%w (%s is not Parquet)", errNotParts, path)
	}
	keys, values := partitionsIn(path)
	if p.first != nil && !slices.Equal(keys, p.keys) {
		return fmt.Errorf("its part %s is in other folders than the first; name one table's folder", path)
	}
	p.keys, p.values = keys, values
	if err := p.start(io.NewSectionReader(p.current, 0, info.Size())); err != nil {
		return fmt.Errorf("its part %s: %w", path, err)
	}
	return nil
}

// partitionsIn reads Hive's folder names.
func partitionsIn(path string) (keys, values []string) {
	folders := strings.Split(path, "/")
	for _, folder := range folders[:len(folders)-1] {
		key, value, found := strings.Cut(folder, "=")
		if !found {
			continue
		}
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		keys = append(keys, key)
		values = append(values, value)
	}
	return keys, values
}

func (p *parquetParts) start(whole *io.SectionReader) error {
	var tail [8]byte // the footer's length, and the magic
	_, err := whole.ReadAt(tail[:], max(0, whole.Size()-int64(len(tail))))
	footerBytes := int64(binary.LittleEndian.Uint32(tail[:]))
	if err != nil || footerBytes > whole.Size() {
		return errDamaged
	}
	file, err := parquet.OpenFile(whole, whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	var inflated, values int64
	for _, group := range file.Metadata().RowGroups {
		inflated += group.TotalByteSize
		for _, chunk := range group.Columns {
			values += max(chunk.MetaData.NumValues, group.NumRows)
		}
	}
	if inflatesTooFar(whole.Size(), max(inflated, values)) {
		return errInflates
	}
	p.first = cmp.Or(p.first, file)
	if !parquet.EqualNodes(p.first.Schema(), file.Schema()) {
		return errors.New("its columns or their types differ from the first part's; save the table again with one schema")
	}
	p.groups = file.RowGroups()
	return nil
}

// Close closes the part that is being read, if it is one of a folder's.
func (p *parquetParts) Close() (err error) {
	if p.current != nil {
		err = p.current.Close()
		p.current = nil
	}
	return err
}

// read returns up to limit rows of one part, and none at the end. They are valid until the next call.
func (p *parquetParts) read(limit int) ([]parquet.Row, error) {
	p.buffer = slices.Grow(p.buffer[:0], limit)[:limit]
	for {
		switch {
		case p.rows != nil:
			n, err := p.rows.ReadRows(p.buffer)
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, fmt.Errorf("%w (%w)", errDamaged, err)
			}
			if n > 0 {
				return p.buffer[:n], nil
			}
			if err := p.rows.Close(); err != nil {
				return nil, err
			}
			p.rows = nil
		case len(p.groups) > 0:
			p.rows = parquet.NewRowGroupRowReader(withNullsKnown{p.groups[0]})
			p.groups = p.groups[1:]
		case len(p.waiting) > 0:
			if err := p.startNext(); err != nil {
				return nil, err
			}
		default:
			return nil, nil
		}
	}
}

// withNullsKnown does not read a column that holds only nulls. Spark gives it a page of no bytes, which the library takes for damage.
type withNullsKnown struct{ parquet.RowGroup }

func (g withNullsKnown) ColumnChunks() []parquet.ColumnChunk {
	chunks := slices.Clone(g.RowGroup.ColumnChunks())
	var nulls []parquet.ColumnBuffer
	for k, path := range g.Schema().Columns() {
		leaf, _ := g.Schema().Lookup(path...)
		flat := leaf.MaxDefinitionLevel == 1 && leaf.MaxRepetitionLevel == 0
		if !flat || g.NumRows() == 0 || chunks[k].(*parquet.FileColumnChunk).NullCount() != g.NumRows() {
			continue
		}
		if nulls == nil {
			nulls = parquet.NewBuffer(g.Schema(), parquet.ColumnBufferCapacity(1)).ColumnBuffers()
		}
		null := []parquet.Value{parquet.NullValue().Level(0, 0, k)}
		for range g.NumRows() {
			_, _ = nulls[k].WriteValues(null) // a buffer takes everything
		}
		chunks[k] = nulls[k]
	}
	return chunks
}

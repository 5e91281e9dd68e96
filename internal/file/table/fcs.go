package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

// The Flow Cytometry Standard, versions 2.0 to 3.1 (Spidlen et al. 2010). A header gives the first and last byte of three segments:
// the keywords, the events and an analysis.
const (
	fcsHeaderBytes, fcsOffsetsStart, fcsOffsetBytes = 58, 10, 8

	fcsText, fcsData, fcsAnalysis = 0, 1, 2
)

var (
	fcsMagic = regexp.MustCompile(`^FCS\d\.\d {4}`)
	// clockChannel matches the channels that time an event, and measure nothing of the cell.
	clockChannel = regexp.MustCompile(`(?i)^(hdr-t|time|(event|cell)[ _]?length)$`)
)

// keywords are in the file's order. Names are not case-sensitive.
type keywords struct {
	names  []string
	values map[string]string
}

func (k *keywords) get(name string) string { return strings.TrimSpace(k.values[strings.ToUpper(name)]) }

func (k *keywords) set(name, value string) {
	key := strings.ToUpper(name)
	if _, known := k.values[key]; !known {
		k.names = append(k.names, name)
	}
	k.values[key] = value
}

// number returns zero for a keyword that is absent or not a count.
func (k *keywords) number(name string) int64 {
	n, _ := strconv.ParseInt(k.get(name), 10, 64)
	return max(n, 0)
}

// parse adds a segment's keywords. Its first byte is the delimiter, which is doubled inside a word.
// Some instruments write empty values, which look the same; then no delimiter is taken as doubled.
func (k *keywords) parse(segment string) {
	const placeholder = "\x00\x00\x01"
	if segment == "" {
		return
	}
	delimiter := segment[:1]
	body := strings.TrimSuffix(strings.TrimRight(segment[1:], "\x00 "), delimiter)
	words := strings.Split(strings.ReplaceAll(body, delimiter+delimiter, placeholder), delimiter)
	swallowsKeyword := func(word string) bool { return strings.Contains(word, placeholder+"$") }
	if len(words)%2 == 1 || slices.ContainsFunc(words, swallowsKeyword) {
		words = strings.Split(body, delimiter)
	}
	for ; len(words) >= 2; words = words[2:] {
		restore := func(word string) string { return toUTF8(strings.ReplaceAll(word, placeholder, delimiter)) }
		k.set(strings.TrimSpace(restore(words[0])), restore(words[1]))
	}
}

// channel is how one measurement of an event is stored.
type channel struct {
	element
	// levels is the range of a whole number. The bits above it are not part of the value.
	levels float64
	// With decades, a whole number is a logarithm: it stands for least times ten to its share of them.
	decades, least float64
}

// fcsSource reads one data set's events.
type fcsSource struct {
	keywords keywords
	analysis string
	fields   []Column
	channels []channel

	events                   io.Reader
	eventBytes, rows, readTo int
}

func openFCS(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	const mostSets = 1000
	var sets []*fcsSource
	var names []string
	for start := int64(0); len(sets) < mostSets; {
		s := &fcsSource{keywords: keywords{values: map[string]string{}}}
		if err := s.open(io.NewSectionReader(whole, start, whole.Size()-start)); err != nil {
			return nil, err
		}
		sets = append(sets, s)
		names = append(names, strconv.Itoa(len(sets)))
		next := s.keywords.number("$NEXTDATA")
		if next == 0 || next > whole.Size()-start-fcsHeaderBytes {
			break
		}
		start += next
	}
	chosen, err := chooseMember(names, in.member)
	if err != nil {
		return nil, err
	}
	return sets[chosen], nil
}

func (s *fcsSource) open(file *io.SectionReader) error {
	header := make([]byte, fcsHeaderBytes)
	if _, err := file.ReadAt(header, 0); err != nil || !fcsMagic.Match(header) {
		return errDamaged
	}
	if version := string(header[3:6]); version < "2.0" || version > "3.1" {
		return fmt.Errorf("FCS %s is not read; export it as FCS 3.1", version)
	}
	// span returns a segment's ends. Those past eight digits are only in the keywords.
	span := func(segment int, keyword string) (first, last int64) {
		var ends [2]int64
		for k, prefix := range []string{"$BEGIN", "$END"} {
			field := header[fcsOffsetsStart+(2*segment+k)*fcsOffsetBytes:][:fcsOffsetBytes]
			ends[k], _ = strconv.ParseInt(strings.TrimSpace(string(field)), 10, 64)
			if ends[k] <= 0 {
				ends[k] = s.keywords.number(prefix + keyword)
			}
		}
		return ends[0], ends[1]
	}
	read := func(first, last int64) string {
		if first < fcsHeaderBytes || last < first || last >= file.Size() || last-first > maxLineBytes {
			return ""
		}
		data, _ := io.ReadAll(io.NewSectionReader(file, first, last-first+1)) // a short segment will lack its keywords
		return string(data)
	}
	s.keywords.parse(read(span(fcsText, "TEXT")))
	if first := s.keywords.number("$BEGINSTEXT"); first > 0 {
		s.keywords.parse(read(first, s.keywords.number("$ENDSTEXT")))
	}
	s.analysis = read(span(fcsAnalysis, "ANALYSIS"))
	if err := s.describe(); err != nil {
		return err
	}

	// Many instruments put the end of the events one byte off, so their count decides.
	first, last := span(fcsData, "DATA")
	rows := s.keywords.number("$TOT")
	if s.keywords.get("$TOT") == "" {
		rows = max(0, last-first+1) / int64(s.eventBytes)
	}
	room := min(file.Size(), last+2) - first
	if rows > 0 && (first < fcsHeaderBytes || rows > room/int64(s.eventBytes)) {
		return fmt.Errorf("it promises %d events, and holds fewer: %w", rows, errDamaged)
	}
	s.rows = int(rows)
	s.events = bufio.NewReader(io.NewSectionReader(file, first, rows*int64(s.eventBytes)))
	return nil
}

// numberFormat returns how every channel's numbers are stored, but for their size. It reports whether that form is read.
func (k *keywords) numberFormat() (kind byte, order binary.ByteOrder, known bool) {
	switch strings.ToUpper(k.get("$DATATYPE")) {
	case "F", "D":
		kind = 'f'
	case "I":
		kind = 'u'
	}
	switch strings.ReplaceAll(k.get("$BYTEORD"), " ", "") {
	case "1,2,3,4", "1,2":
		order = binary.LittleEndian
	case "4,3,2,1", "2,1":
		order = binary.BigEndian
	}
	return kind, order, kind != 0 && order != nil
}

func (s *fcsSource) describe() error {
	k := &s.keywords
	count := k.number("$PAR")
	mode := strings.ToUpper(k.get("$MODE"))
	kind, order, known := k.numberFormat()
	errOldForm := errors.New("its events are text, histograms or packed bits; export it as FCS 3.1")
	switch {
	case count == 0:
		return errDamaged
	case count > maxColumns:
		return errTooWide
	case !known || mode != "L" && mode != "":
		return errOldForm
	}
	for n := 1; n <= int(count); n++ {
		of := func(letter string) string { return fmt.Sprint("$P", n, letter) }
		width := k.number(of("B"))
		c := channel{element: element{kind, int(width / 8), order}}
		if width%8 != 0 || !c.valid() && (kind != 'u' || c.size != 3) {
			return errOldForm
		}
		if kind == 'u' {
			decades, least, _ := strings.Cut(k.get(of("E")), ",")
			c.levels = pointStyle.parse(k.get(of("R")))
			c.decades, c.least = pointStyle.parse(decades), pointStyle.parse(least)
			if !(c.least > 0) { // the standard says to read the common "4,0" as "4,1"
				c.least = 1
			}
		}
		name := k.get(of("N"))
		s.fields = append(s.fields, Column{Name: name, Alias: k.get(of("S")), Numeric: !clockChannel.MatchString(name)})
		s.channels = append(s.channels, c)
		s.eventBytes += c.size
	}
	return nil
}

func (s *fcsSource) columns() []Column { return s.fields }

func (s *fcsSource) rowCount() int { return s.rows }

func (s *fcsSource) next(rows int) (Batch, error) {
	values := sample.NewMatrix(min(rows, s.rows-s.readTo), len(s.channels))
	data := make([]byte, values.Rows*s.eventBytes)
	if _, err := io.ReadFull(s.events, data); err != nil {
		return Batch{}, err
	}
	s.readTo += values.Rows
	if first := s.channels[0]; first.kind == 'f' && s.eventBytes == first.size*len(s.channels) {
		first.decode(values.Data, 1, data)
		return Batch{Values: values}, nil
	}
	for at := range values.Data {
		c := &s.channels[at%values.Cols]
		c.decode(values.Data[at:], 1, data[:c.size])
		values.Data[at] = c.scale(values.Data[at])
		data = data[c.size:]
	}
	return Batch{Values: values}, nil
}

// scale turns a stored number into a linear one.
func (c *channel) scale(v float64) float64 {
	if !(c.levels > 1 && c.levels < math.MaxInt64) {
		return v
	}
	v = math.Mod(v, math.Ldexp(1, bits.Len64(uint64(c.levels)-1)))
	if c.decades > 0 {
		return c.least * math.Pow(10, c.decades*v/c.levels)
	}
	return v
}

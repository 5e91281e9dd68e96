package table

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"brenier.example/brenier/sample"
)

// fcsSink writes FCS 3.1, with linear floating-point values. An FCS input keeps its keywords and its other channels.
// The events are held until the end, because their number and ranges come first.
type fcsSink struct {
	w        io.Writer
	keywords keywords
	analysis string
	// columns are those written, and slots their places among the features, or −1.
	columns, slots []int
	double         bool

	events   []byte
	rows     int
	greatest []float64
}

func newFCSSink(w io.Writer, from *Reader, features []int) *fcsSink {
	s := &fcsSink{w: w, keywords: keywords{values: map[string]string{}}, slots: from.slots(features)}
	in, isFCS := from.source.(*fcsSource)
	for k, c := range from.Columns {
		if isFCS || s.slots[k] >= 0 {
			s.columns = append(s.columns, k)
			s.keywords.set(fmt.Sprint("$P", len(s.columns), "N"), cmp.Or(c.Name, fmt.Sprint("column ", k+1)))
		}
	}
	s.greatest = make([]float64, len(s.columns))
	if !isFCS {
		return s
	}
	s.keywords = keywords{slices.Clone(in.keywords.names), maps.Clone(in.keywords.values)}
	s.analysis = in.analysis
	for k, c := range in.channels {
		const exactInSingle = 1 << 24
		s.double = s.double || c.size == 8 || c.kind == 'u' && c.size == 4 && c.levels > exactInSingle
		if c.decades > 0 { // the range and gain of a logarithm do not hold for its linear values
			s.keywords.set(fmt.Sprint("$P", k+1, "R"), fmt.Sprintf("%.0f", c.least*math.Pow(10, c.decades)))
			s.keywords.set(fmt.Sprint("$P", k+1, "G"), "1")
		}
	}
	return s
}

func (s *fcsSink) write(b *Batch, rows []int, points sample.Matrix) error {
	s.rows += len(rows)
	if s.rows*len(s.columns) > maxValues {
		return fmt.Errorf("an FCS file is written whole, and may hold %d values; write .parquet", maxValues)
	}
	for at, i := range rows {
		for place, k := range s.columns {
			v := b.Values.Row(i)[k]
			if s.slots[k] >= 0 {
				v = points.Row(at)[s.slots[k]]
				if v > s.greatest[place] {
					s.greatest[place] = v
				}
			}
			if s.double {
				s.events = binary.LittleEndian.AppendUint64(s.events, math.Float64bits(v))
			} else {
				s.events = binary.LittleEndian.AppendUint32(s.events, math.Float32bits(float32(v)))
			}
		}
	}
	return nil
}

func (s *fcsSink) finish() error {
	k := &s.keywords
	kind, width := "F", "32"
	if s.double {
		kind, width = "D", "64"
	}
	for _, pair := range [][2]string{
		{"$DATATYPE", kind}, {"$BYTEORD", "1,2,3,4"}, {"$MODE", "L"}, {"$NEXTDATA", "0"}, {"$BEGINSTEXT", "0"}, {"$ENDSTEXT", "0"},
		{"$PAR", strconv.Itoa(len(s.columns))}, {"$TOT", strconv.Itoa(s.rows)},
	} {
		k.set(pair[0], pair[1])
	}
	for place, greatest := range s.greatest {
		prefix := fmt.Sprint("$P", place+1)
		k.set(prefix+"B", width)
		k.set(prefix+"E", "0,0")
		if !(pointStyle.parse(k.get(prefix+"R")) >= greatest) { // some readers cut values off at the range
			k.set(prefix+"R", fmt.Sprintf("%.0f", math.Floor(greatest)+1))
		}
	}

	// The keywords hold the offsets of what follows them, so those are written at a fixed width, and twice.
	var text string
	var spans [3][2]int
	for range 2 {
		for segment, name := range []string{fcsData: "DATA", fcsAnalysis: "ANALYSIS"} {
			if name != "" {
				k.set("$BEGIN"+name, fmt.Sprintf("%012d", spans[segment][0]))
				k.set("$END"+name, fmt.Sprintf("%012d", spans[segment][1]))
			}
		}
		text = k.String()
		at := fcsHeaderBytes
		for segment, length := range []int{fcsText: len(text), fcsData: len(s.events), fcsAnalysis: len(s.analysis)} {
			if length > 0 {
				spans[segment] = [2]int{at, at + length - 1}
			}
			at += length
		}
	}
	const mostInHeader, noChecksum = 99_999_999, "00000000"
	header := "FCS3.1    "
	for _, span := range spans {
		if span[1] > mostInHeader {
			span = [2]int{}
		}
		header += fmt.Sprintf("%8d%8d", span[0], span[1])
	}
	for _, part := range [][]byte{[]byte(header + text), s.events, []byte(s.analysis + noChecksum)} {
		if _, err := s.w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// String writes the keywords as a segment, with a delimiter that none of them holds if there is one. No value may be empty.
func (k *keywords) String() string {
	var words []string
	for _, name := range k.names {
		words = append(words, cmp.Or(name, " "), cmp.Or(k.values[strings.ToUpper(name)], " "))
	}
	all := strings.Join(words, "")
	var delimiter string
	for _, delimiter = range []string{"|", "/", "\f", "\x1e"} {
		if !strings.Contains(all, delimiter) {
			break
		}
	}
	for at, word := range words {
		words[at] = strings.ReplaceAll(word, delimiter, delimiter+delimiter)
	}
	return delimiter + strings.Join(words, delimiter) + delimiter
}

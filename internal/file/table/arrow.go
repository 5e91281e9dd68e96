package table

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Parquet cannot say that a column is a duration, a category or in a time zone. pandas, Polars and PyArrow say so in an Arrow
// schema, which they store beside Parquet's own. This file reads that schema and edits it. See Arrow's Schema.fbs and Message.fbs.

const arrowKey = "ARROW:schema"

// The slots of Arrow's tables, and the members of its unions.
const (
	messageVersion, messageKind, messageHeader, messageSlots = 0, 1, 2, 3
	schemaFields, schemaMetadata, schemaSlots                = 1, 2, 3
	fieldName, fieldNullable, fieldKind, fieldType           = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata            = 4, 5, 6
	fieldSlots                                               = 7

	arrowSchemaMessage, arrowVersion5              = 1, 4
	arrowInt, arrowFloat, arrowText, arrowDuration = 2, 3, 5, 18
	arrowDoublePrecision                           = 2

	// A message starts with this marker, and then its length.
	arrowMarker, arrowPrefixBytes = "\xff\xff\xff\xff", 8
)

// arrowField is what Arrow adds to a column's Parquet type. The zero value is nothing.
type arrowField struct {
	kind byte
	// coded marks categories, and the types of pandas and others, such as periods. Their numbers are not quantities.
	coded bool
	// digits is the number of decimal places in a duration's seconds.
	digits int
	// at is where the field lies in the schema's message.
	at flatbuffers.UOffsetT
}

type arrowSchema struct {
	message []byte
	fields  []arrowField
}

// flatTable reads a FlatBuffers table by its slots.
type flatTable struct{ flatbuffers.Table }

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) find(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
}

func (t flatTable) pointedAt(at flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t flatTable) child(slot int) *flatTable { return new(t.pointedAt(t.Pos + t.find(slot))) }

func (t flatTable) children(slot int) (tables []flatTable) {
	vector := t.find(slot)
	for k := 0; vector != 0 && k < t.VectorLen(vector); k++ {
		tables = append(tables, t.pointedAt(t.Vector(vector)+flatbuffers.UOffsetT(k*flatbuffers.SizeUOffsetT)))
	}
	return tables
}

// readArrowSchema returns nil unless the text describes so many fields. It panics on a damaged message.
func readArrowSchema(text string, fields int) *arrowSchema {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !strings.HasPrefix(string(data), arrowMarker) {
		return nil
	}
	s := &arrowSchema{message: data[arrowPrefixBytes:]}
	root := flatTable{flatbuffers.Table{Bytes: s.message}}.pointedAt(0)
	for _, table := range root.child(messageHeader).children(schemaFields) {
		f := arrowField{kind: table.GetByteSlot(slotOffset(fieldKind), 0), coded: table.find(fieldDictionary) != 0, at: table.Pos}
		if f.kind == arrowDuration {
			const milliseconds, digitsPerUnit = 1, 3
			f.digits = digitsPerUnit * int(table.child(fieldType).GetInt16Slot(slotOffset(0), milliseconds))
		}
		for _, pair := range table.children(fieldMetadata) {
			f.coded = f.coded || string(pair.ByteVector(pair.Pos+pair.find(0))) == "ARROW:extension:name"
		}
		s.fields = append(s.fields, f)
	}
	if len(s.fields) != fields {
		return nil
	}
	return s
}

// arrowEditor makes a new schema from some fields of an old one and some new fields.
type arrowEditor struct {
	builder *flatbuffers.Builder
	old     flatbuffers.UOffsetT // the start of the old message, which is copied whole so that its fields need not be understood
	fields  []flatbuffers.UOffsetT
}

func (s *arrowSchema) edit() *arrowEditor {
	const widestAlignment = 8
	b := flatbuffers.NewBuilder(2 * len(s.message))
	b.Prep(widestAlignment, len(s.message))
	for _, v := range slices.Backward(s.message) {
		b.PlaceByte(v)
	}
	return &arrowEditor{builder: b, old: b.Offset()}
}

func (e *arrowEditor) keep(f arrowField) { e.fields = append(e.fields, e.old-f.at) }

// add appends a field of doubles, of 64-bit integers or of text.
func (e *arrowEditor) add(name string, kind byte) {
	b := e.builder
	text := b.CreateString(name)
	children := e.vector(nil)
	b.StartObject(2)
	switch kind {
	case arrowFloat:
		b.PrependInt16Slot(0, arrowDoublePrecision, 0)
	case arrowInt:
		b.PrependInt32Slot(0, 64, 0)      // bits
		b.PrependBoolSlot(1, true, false) // signed
	}
	details := b.EndObject()
	b.StartObject(fieldSlots)
	b.PrependUOffsetTSlot(fieldName, text, 0)
	b.PrependBoolSlot(fieldNullable, true, false)
	b.PrependByteSlot(fieldKind, kind, 0)
	b.PrependUOffsetTSlot(fieldType, details, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	e.fields = append(e.fields, b.EndObject())
}

func (e *arrowEditor) vector(tables []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	e.builder.StartVector(flatbuffers.SizeUOffsetT, len(tables), flatbuffers.SizeUOffsetT)
	for _, table := range slices.Backward(tables) {
		e.builder.PrependUOffsetT(table)
	}
	return e.builder.EndVector(len(tables))
}

// finish returns the text to store. A reader that finds a schema takes the file's metadata from it.
func (e *arrowEditor) finish(metadata map[string]string) string {
	b := e.builder
	var pairs []flatbuffers.UOffsetT
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		key, value := b.CreateString(name), b.CreateString(metadata[name])
		b.StartObject(2)
		b.PrependUOffsetTSlot(0, key, 0)
		b.PrependUOffsetTSlot(1, value, 0)
		pairs = append(pairs, b.EndObject())
	}
	fields, listed := e.vector(e.fields), e.vector(pairs)
	b.StartObject(schemaSlots)
	b.PrependUOffsetTSlot(schemaFields, fields, 0)
	b.PrependUOffsetTSlot(schemaMetadata, listed, 0)
	schema := b.EndObject()
	b.StartObject(messageSlots)
	b.PrependInt16Slot(messageVersion, arrowVersion5, 0)
	b.PrependByteSlot(messageKind, arrowSchemaMessage, 0)
	b.PrependUOffsetTSlot(messageHeader, schema, 0)
	b.Finish(b.EndObject())
	data := binary.LittleEndian.AppendUint32([]byte(arrowMarker), uint32(len(b.FinishedBytes())))
	return base64.StdEncoding.EncodeToString(append(data, b.FinishedBytes()...))
}

package table

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
)

// reencoded is a field of the input without its encoding and compression, some of which can be read but not written.
type reencoded struct{ parquet.Field }

func (reencoded) Encoding() encoding.Encoding { return nil }

func (reencoded) Compression() compress.Codec { return nil }

func (f reencoded) Fields() (fields []parquet.Field) {
	for _, field := range f.Field.Fields() {
		fields = append(fields, reencoded{field})
	}
	return fields
}

// categorical is a field whose dictionary starts as the input's did. Arrow takes the categories, and their order, from there.
type categorical struct {
	reencoded
	categories []parquet.Value
}

func (categorical) Encoding() encoding.Encoding { return &parquet.RLEDictionary }

func (f categorical) Type() parquet.Type { return seededType{f.Field.Type(), f.categories} }

type seededType struct {
	parquet.Type
	seeds []parquet.Value
}

func (t seededType) NewDictionary(column, count int, data encoding.Values) parquet.Dictionary {
	d := seededDictionary{t.Type.NewDictionary(column, count, data), t.seeds}
	d.Reset()
	return d
}

type seededDictionary struct {
	parquet.Dictionary
	seeds []parquet.Value
}

func (d seededDictionary) Reset() {
	d.Dictionary.Reset()
	d.Insert(make([]int32, len(d.seeds)), d.seeds)
}

// readCategories returns the dictionary of a leaf in the file's first rows, or nil if it has none.
func readCategories(file *parquet.File, leaf int) (categories []parquet.Value) {
	if len(file.RowGroups()) == 0 {
		return nil
	}
	pages := file.RowGroups()[0].ColumnChunks()[leaf].Pages()
	defer pages.Close()
	dictionary, _ := pages.(*parquet.FilePages).ReadDictionary() // reading the rows meets any damage
	for k := 0; dictionary != nil && k < dictionary.Len(); k++ {
		categories = append(categories, dictionary.Index(int32(k)).Clone())
	}
	return categories
}

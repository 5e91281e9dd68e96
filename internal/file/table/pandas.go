package table

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// carriedKeys name the metadata of a Parquet file that is passed on. Other programs' would state the features' old types.
var carriedKeys = []string{pandasKey, "PANDAS_ATTRS", "geo"}

// carryMetadata returns the input's metadata, with pandas' brought up to date. It may add a field.
func (s *parquetSink) carryMetadata(o Output) map[string]string {
	metadata := map[string]string{}
	for _, key := range carriedKeys {
		if value, found := s.native.first.Lookup(key); found {
			metadata[key] = value
		}
	}
	var pandas map[string]any
	if json.Unmarshal([]byte(metadata[pandasKey]), &pandas) != nil || pandas == nil {
		delete(metadata, pandasKey)
		return metadata
	}
	columns, _ := pandas["columns"].([]any)
	features := o.From.Names(o.Features)
	for _, column := range columns {
		entry, _ := column.(map[string]any)
		name, _ := entry["field_name"].(string)
		if entry != nil && slices.Contains(features, name) {
			entry["pandas_type"], entry["numpy_type"] = "float64", "float64"
			entry["metadata"] = nil
		}
	}
	index, _ := pandas["index_columns"].([]any)
	if o.DropsRows && len(index) == 1 && s.native.folder == "" {
		if entry := s.writeOutRange(index[0]); entry != nil {
			pandas["index_columns"] = []any{entry["field_name"]}
			pandas["columns"] = append(columns, entry)
		}
	}
	text, _ := json.Marshal(pandas) // it was JSON
	metadata[pandasKey] = string(text)
	return metadata
}

// writeOutRange adds a field for an index that pandas stored as a range, which would label the wrong rows once some are left out.
// It returns the field's entry among pandas' columns, or nil for any other index.
func (s *parquetSink) writeOutRange(index any) map[string]any {
	described, _ := index.(map[string]any)
	if described["kind"] != "range" {
		return nil
	}
	start, _ := described["start"].(float64)
	step, _ := described["step"].(float64)
	name, _ := described["name"].(string)
	field := s.addNew(cmp.Or(name, "__index_level_0__"), arrowInt, func(b *Batch, i int, _ []float64) (parquet.Value, error) {
		return parquet.Int64Value(int64(start) + int64(step)*int64(b.First+i)), nil
	})
	return map[string]any{"name": described["name"], "field_name": field, "pandas_type": "int64", "numpy_type": "int64", "metadata": nil}
}

package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "brenier.example/brenier/internal/testkit"
)

// fcsFile lays out keywords, which are between slashes, and events.
func fcsFile(version, keywords, events string) []byte {
	const headerBytes = 58
	dataStart := headerBytes + len(keywords)
	offsets := fmt.Sprintf("%8d%8d%8d%8d%8d%8d", headerBytes, dataStart-1, dataStart, dataStart+len(events)-1, 0, 0)
	return []byte("FCS" + version + "    " + offsets + keywords + events)
}

// oldFCS has a linear channel with stray high bits, and a logarithmic one over four decades.
var oldFCS = fcsFile("2.0",
	"/$PAR/2/$MODE/L/$DATATYPE/I/$BYTEORD/4,3,2,1/$P1N/FSC//H/$P1B/16/$P1R/1024/$P1E/0,0/$P2N/FL1/$P2B/16/$P2R/1024/$P2E/4,0/",
	"\x80\x05\x01\x00"+"\x03\xff\x03\x00")

func TestOldFCSIsReadAndWrittenAsLinearValues(t *testing.T) {
	path, want := write(t, "old.fcs", oldFCS), []float64{5, 10, 1023, 1000}
	points, names, err := load(t, path)
	Close(t, "events", points.Data, want, 1e-12)
	if err != nil || !slices.Equal(names, []string{"FSC/H", "FL1"}) {
		t.Errorf("got %v, %v", names, err)
	}
	points, _, _ = load(t, rewrite(t, path, "new.fcs"))
	Close(t, "doubled events", points.Data, []float64{10, 20, 2046, 2000}, 1e-7)
}

func TestFCSPastALimitIsRefused(t *testing.T) {
	const channel = "/$MODE/L/$DATATYPE/F/$BYTEORD/1,2,3,4/$P1N/a/$P1B/32/"
	for keywords, want := range map[string]string{
		"/$PAR/1/$TOT/99999999999" + channel: "promises",
		"/$PAR/999999/$TOT/1" + channel:      "columns, the limit",
		"/$PAR/1/$TOT/1/$DATATYPE/A/":        "export it as FCS 3.1",
	} {
		if _, _, err := load(t, write(t, "a.fcs", fcsFile("3.0", keywords, "1234"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keywords, err)
		}
	}
}

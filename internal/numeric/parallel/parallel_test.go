package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestNestedRangesCoverEverythingOnce(t *testing.T) {
	visits := make([]int, 7*101)
	For(7, func(outer int) {
		Ranges(101, 8, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visits[outer*101+i]++
			}
		})
	})
	if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
		t.Errorf("visits run from %d to %d", slices.Min(visits), slices.Max(visits))
	}
}

func TestPanicBecomesError(t *testing.T) {
	err := RangesUntil(t.Context(), 100, 1, func(lo, _ int) {
		if lo == 57 {
			panic("broken")
		}
	})
	if err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}

func TestCancelledWorkDoesNotStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := RangesUntil(ctx, 10, 1, func(int, int) { t.Error("work started") }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

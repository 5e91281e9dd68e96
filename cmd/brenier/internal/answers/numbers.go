package answers

import (
	"fmt"
	"math"

	"brenier.example/brenier"
	"brenier.example/brenier/sample"
)

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Percent writes a share to about two digits.
func Percent(share float64) string {
	const whole, invisible = 0.0995, 1e-6
	if share >= whole || share < invisible {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.2g%%", 100*share)
}

func pValue(p float64) string {
	const least = 0.001
	if p < least {
		return fmt.Sprintf("p < %v", least)
	}
	return fmt.Sprintf("p = %.2g", p)
}

// interval writes an estimate to the second digit of its 95% margin.
func interval(e brenier.Estimate) string {
	const mostDecimals, largest = 6, 1e7
	margin := sample.Z95 * e.Stderr
	decimals := 1 - math.Floor(math.Log10(margin))
	if !(decimals <= mostDecimals) || max(math.Abs(e.Value), margin) > largest {
		return fmt.Sprintf("%+.3g ± %.2g", e.Value, margin)
	}
	return fmt.Sprintf("%+.[1]*[2]f ± %.[1]*[3]f", max(0, int(decimals)), e.Value, margin)
}

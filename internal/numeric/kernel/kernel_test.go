package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const sentinel = 12345

// guarded returns n random numbers between sentinels, which are checked when the test ends.
func guarded[T Float](t *testing.T, rng *rand.Rand, n int) []T {
	const margin = 19
	all := make([]T, n+2*margin)
	for i := range all {
		all[i] = sentinel
	}
	inner := all[margin : margin+n : margin+n]
	for i := range inner {
		inner[i] = T(rng.NormFloat64())
	}
	t.Cleanup(func() {
		if slices.ContainsFunc(slices.Concat(all[:margin], all[margin+n:]), func(v T) bool { return v != sentinel }) {
			t.Errorf("a routine wrote outside a buffer of %d", n)
		}
	})
	return inner
}

func guardedMat[T Float](t *testing.T, rng *rand.Rand, rows, cols int) Mat[T] {
	return Mat[T]{rows, cols, Padded[T](cols), guarded[T](t, rng, rows*Padded[T](cols))}
}

func near[T Float](t *testing.T, what string, got T, want, scale float64) {
	t.Helper()
	tolerance := 2e-14
	if IsSingle[T]() {
		tolerance = 1e-6
	}
	if !(math.Abs(float64(got)-want) <= tolerance*scale) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func everywhere(t *testing.T, single, double func(*testing.T, *rand.Rand)) {
	EachPath(func(name string) {
		t.Run(name+"/float32", func(t *testing.T) { single(t, rand.New(rand.NewPCG(1, 2))) })
		t.Run(name+"/float64", func(t *testing.T) { double(t, rand.New(rand.NewPCG(1, 2))) })
	})
}

func TestProducts(t *testing.T) { everywhere(t, testProducts[float32], testProducts[float64]) }

func testProducts[T Float](t *testing.T, rng *rand.Rand) {
	for trial := range 160 {
		rows, cols, depth := 1+trial%14, 1+trial*3/2, []int{1, 2, 9, 130, 300}[trial%5]
		a, b, bias := guardedMat[T](t, rng, rows, depth), guardedMat[T](t, rng, depth, cols), guarded[T](t, rng, Padded[T](cols))
		plain, biased, twice, dots := guardedMat[T](
			t,
			rng,
			rows,
			cols,
		), guardedMat[T](
			t,
			rng,
			rows,
			cols,
		), NewMat[T](
			rows,
			cols,
		), NewMat[T](
			rows,
			cols,
		)
		Mul(plain, a, b, nil)
		Mul(biased, a, b, bias)
		MulAdd(twice, a, b)
		TransposedMulAdd(twice, a.Transposed(), b)
		NewPanels(b.Transposed()).Dots(dots, a, bias)
		combined, order := guarded[T](t, rng, Padded[T](cols)), make([]int32, depth)
		copy(combined, bias)
		for k := range order {
			order[k] = int32(k)
		}
		Combine(combined, a.Row(0), order, b)
		for i := range rows {
			for j := range cols {
				want, scale := 0.0, 4*float64(depth)
				for k := range depth {
					want += float64(a.Row(i)[k]) * float64(b.Row(k)[j])
				}
				near(t, "Mul", plain.Row(i)[j], want, scale)
				near(t, "Mul with bias", biased.Row(i)[j], want+float64(bias[j]), scale)
				near(t, "MulAdd and TransposedMulAdd", twice.Row(i)[j], 2*want, scale)
				near(t, "Dots", dots.Row(i)[j], want+float64(bias[j]), scale)
				if i == 0 {
					near(t, "Combine", combined[j], want+float64(bias[j]), scale)
				}
			}
		}
	}
}

func TestRows(t *testing.T) { everywhere(t, testRows[float32], testRows[float64]) }

func testRows[T Float](t *testing.T, rng *rand.Rand) {
	for n := Padded[T](1); n <= 300; n += Padded[T](1) {
		row, out, slope := guarded[T](t, rng, n), guarded[T](t, rng, n), guarded[T](t, rng, n)
		var wantAbove []int32
		for j := range row {
			row[j] *= 8
			if row[j] > 1 {
				wantAbove = append(wantAbove, int32(j))
			}
		}
		top, mask := Max(row), NewMask(n)
		if top != slices.Max(row) {
			t.Fatalf("Max of %d: got %v, want %v", n, top, slices.Max(row))
		}
		if count := Above(mask, row, 1); count != len(wantAbove) || !slices.Equal(mask.AppendTo(nil), wantAbove) {
			t.Fatalf("Above of %d: got %v, want %v", n, mask.AppendTo(nil), wantAbove)
		}
		sum, wantSum := Exp2(out, row, top), 0.0
		for j, v := range row {
			want := math.Exp2(float64(v - top))
			near(t, "Exp2", out[j], want, want)
			wantSum += want
		}
		near(t, "the sum of Exp2", sum, wantSum, wantSum)
		Softplus(out, slope, row)
		for j, v := range row {
			near(t, "Softplus", out[j], math.Log1p(math.Exp(float64(v))), 1+math.Abs(float64(v)))
			near(t, "the slope of Softplus", slope[j], 1/(1+math.Exp(-float64(v))), 1)
		}
		wantDot := 0.0
		for j, v := range row {
			wantDot += float64(v) * float64(slope[j])
		}
		near(t, "Dot", Dot(row, slope), wantDot, 8*float64(n))
		dots := []T{1, 2, 3}
		AddDots(dots[:2], row, Mat[T]{2, n, 0, slope})
		for k, want := range []float64{1 + wantDot, 2 + wantDot, 3} {
			near(t, "AddDots", dots[k], want, 8*float64(n))
		}
		Multiply(out, row, slope)
		MultiplyAdd(out, row, row, out)
		for j, v := range row {
			near(t, "MultiplyAdd", out[j], float64(v)*(float64(slope[j])+float64(v)), 1+float64(v*v))
		}
	}
	if sum := Exp2(NewRow[T](1), NewBias[T](1), 0); math.Abs(float64(sum)-1) > 1e-6 {
		t.Errorf("absent entries count: the sum is %v", sum)
	}
}

func TestBoxes(t *testing.T) { everywhere(t, testBoxes[float32], testBoxes[float64]) }

func testBoxes[T Float](t *testing.T, rng *rand.Rand) {
	for count := 1; count < 150; count += 7 {
		a := guarded[T](t, rng, 16)[:1+count%4]
		boxes, ceilings := NewBoxes[T](count, len(a)), guarded[T](t, rng, Padded[T](count))
		want, floor := make([]float64, count), math.Inf(-1)
		for box := range want {
			logit := rng.NormFloat64()
			want[box] = rng.NormFloat64()
			boxes.Set(box, want[box], logit)
			for axis, v := range a {
				centre, half, pull, point := rng.NormFloat64(), rng.Float64(), rng.NormFloat64(), rng.NormFloat64()
				boxes.SetAxis(box, axis, centre, half, pull, point)
				want[box] += float64(v)*centre + math.Abs(float64(v)-pull)*half
				logit += float64(v) * point
			}
			floor = max(floor, logit)
		}
		near(t, "the floor", boxes.Bound(ceilings, a), floor, 16)
		for box := range want {
			near(t, "a ceiling", ceilings[box], want[box], 16)
		}
	}
}

func TestAdam(t *testing.T) { everywhere(t, testAdam[float32], testAdam[float64]) }

func testAdam[T Float](t *testing.T, rng *rand.Rand) {
	const n = 48
	for _, penalty := range []float64{0, 2} {
		weights, gradient, lowest := guarded[T](t, rng, n), guarded[T](t, rng, n), guarded[T](t, rng, n)
		rates := guarded[T](t, rng, n)
		before, mean, square := slices.Clone(weights), NewRow[T](n), NewRow[T](n)
		Adam(
			weights,
			gradient,
			mean,
			square,
			lowest,
			rates,
			AdamStep{MeanRate: 0.5, SquareRate: 0.0625, Step: 0.125, Epsilon: 0.25, Penalty: penalty},
		)
		for j := range gradient {
			g := float64(gradient[j]) - penalty*float64(max(0, lowest[j]-before[j]))
			want := float64(before[j]) - 0.125*float64(rates[j])*0.5*g/(0.25*math.Abs(g)+0.25)
			if penalty == 0 {
				want = max(want, float64(lowest[j]))
			}
			near(t, "Adam", weights[j], want, 4)
		}
	}
}

func BenchmarkMul(b *testing.B) {
	EachPath(func(name string) {
		for _, n := range []int{64, 256} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				c, x, y := NewMat[float32](60, n), NewMat[float32](60, n), NewMat[float32](n, n)
				for b.Loop() {
					Mul(c, x, y, nil)
				}
				b.ReportMetric(float64(2*60*n*n*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	})
}

// BenchmarkPeak runs the product's inner loop on one cache line, so that nothing but the multiply-adds limits it.
func BenchmarkPeak(b *testing.B) {
	const cols, depth = 64, 1 << 14
	c, line := NewMat[float32](TileRows, cols), NewRow[float32](cols)
	for b.Loop() {
		active[float32]().product(c.Data, line, line, line, TileRows, cols, depth, c.Stride, 0, 0, 0, 0)
	}
	b.ReportMetric(float64(2*TileRows*cols*depth*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

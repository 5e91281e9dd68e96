// Package radix orders numbers by their digits, which is several times faster than comparing them.
package radix

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new([]uint64) }}

// Order fills dst with the places of the values from the least up, and returns it. Equal values keep their order. None may be NaN.
func Order(dst []int32, values []float64) []int32 {
	n := len(values)
	dst = slices.Grow(dst[:0], n)[:n]
	if n == 0 {
		return dst
	}
	buffer := buffers.Get().(*[]uint64)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], 2*n)[:2*n]

	// A key has the value in single precision, and then its place. Measuring from one of the values saves digits far from zero.
	keys := (*buffer)[:n]
	origin := values[0]
	if math.IsInf(origin, 0) {
		origin = 0
	}
	for i, v := range values {
		keys[i] = uint64(ordered(float32(v-origin)))<<32 | uint64(i)
	}
	keys = sortByUpperHalves(keys, (*buffer)[n:])

	// Only values that single precision cannot tell apart are compared.
	byValue := func(a, b int32) int { return cmp.Compare(values[a], values[b]) }
	start, sorted := 0, true
	for at, key := range keys {
		dst[at] = int32(uint32(key))
		if at > start && values[dst[at]] < values[dst[at-1]] {
			sorted = false
		}
		if at+1 == n || keys[at+1]>>32 != key>>32 {
			if !sorted {
				slices.SortStableFunc(dst[start:at+1], byValue)
			}
			start, sorted = at+1, true
		}
	}
	return dst
}

// ordered returns bits that compare as the numbers do.
func ordered(v float32) uint32 {
	bits := math.Float32bits(v + 0) // adding zero makes −0 positive
	return bits ^ (uint32(int32(bits)>>31) | 1<<31)
}

// sortByUpperHalves returns the sorted keys in one of the two slices.
func sortByUpperHalves(keys, spare []uint64) []uint64 {
	const digits, digitBits, fewKeys = 4, 8, 24
	if len(keys) < fewKeys {
		slices.Sort(keys)
		return keys
	}
	var places [digits][1 << digitBits]int32
	for _, key := range keys {
		places[0][uint8(key>>32)]++
		places[1][uint8(key>>40)]++
		places[2][uint8(key>>48)]++
		places[3][uint8(key>>56)]++
	}
	// Turn each digit's counts into the places where its values start.
	var next [digits]int32
	for value := range 1 << digitBits {
		for digit := range digits {
			count := places[digit][value]
			places[digit][value] = next[digit]
			next[digit] += count
		}
	}
	for digit := range digits {
		place := &places[digit]
		shift := (32 + digitBits*digit) & 63 // the mask tells the compiler that the shift is in range
		for _, key := range keys {
			value := uint8(key >> shift)
			spare[place[value]] = key
			place[value]++
		}
		keys, spare = spare, keys
	}
	return keys
}

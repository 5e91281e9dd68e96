package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// armFile is Go assembly for arm64, which avo does not write.
type armFile struct {
	text     strings.Builder
	literals [][2]uint64
}

const neonBytes = 16

// offsetOf returns where a vector's bits lie in the table of literals.
func (f *armFile) offsetOf(halves [2]uint64) int {
	if !slices.Contains(f.literals, halves) {
		f.literals = append(f.literals, halves)
	}
	return neonBytes * slices.Index(f.literals, halves)
}

func (f *armFile) String() string {
	var data strings.Builder
	for k, halves := range f.literals {
		for half, bits := range halves {
			fmt.Fprintf(&data, "DATA literals<>+%d(SB)/8, $0x%016x\n", neonBytes*k+8*half, bits)
		}
	}
	const layout = "#include \"textflag.h\"\n\n%sGLOBL literals<>(SB), RODATA|NOPTR, $%d\n%s"
	return fmt.Sprintf(layout, &data, neonBytes*len(f.literals), &f.text)
}

// frame returns the offset of each parameter, with the result as "ret", and the size of them all.
func frame(signature string) (offsets map[string]int, size int) {
	expression, err := parser.ParseExpr(signature)
	if err != nil {
		panic(err)
	}
	offsets = map[string]int{}
	lay := func(name string, kind ast.Expr, leastAlignment int) {
		const word, slice = 8, 24
		bytes := map[string]int{"float32": 4, "float64": word, "int": word}[types.ExprString(kind)]
		if bytes == 0 {
			bytes = slice
		}
		alignment := max(min(bytes, word), leastAlignment)
		offsets[name] = (size + alignment - 1) / alignment * alignment
		size = offsets[name] + bytes
	}
	function := expression.(*ast.FuncType)
	for _, field := range function.Params.List {
		for _, name := range field.Names {
			lay(name.Name, field.Type, 1)
		}
	}
	if function.Results != nil {
		lay("ret", function.Results.List[0].Type, 8)
	}
	return offsets, size
}

var (
	// An integer is written as <7> until it is given a register.
	unassigned = regexp.MustCompile(`<\d+>`)
	branch     = regexp.MustCompile(`^\tB(?:[A-Z]{2})? (\w+)$`)
)

// lastUses returns the line after which each integer is dead. One that enters a loop lives to its end.
func lastUses(lines []string) map[string]int {
	first, last := map[string]int{}, map[string]int{}
	for at, line := range lines {
		for _, name := range unassigned.FindAllString(line, -1) {
			if _, seen := first[name]; !seen {
				first[name] = at
			}
			last[name] = at
		}
		target := branch.FindStringSubmatch(line)
		if target == nil {
			continue
		}
		top := slices.Index(lines[:at], target[1]+":")
		for name := range first {
			if first[name] < top && last[name] > top {
				last[name] = at
			}
		}
	}
	return last
}

// assignRegisters gives each integer the lowest register that is free (linear scan; Poletto and Sarkar 1999).
func assignRegisters(lines []string) {
	const platformRegister, registers = 18, 27 // the rest belong to the assembler and to Go
	last, assigned := lastUses(lines), map[string]int{}
	busyUntil := slices.Repeat([]int{-1}, registers)
	busyUntil[platformRegister] = len(lines)
	for at := range lines {
		lines[at] = unassigned.ReplaceAllStringFunc(lines[at], func(name string) string {
			if _, has := assigned[name]; !has {
				assigned[name] = slices.IndexFunc(busyUntil, func(until int) bool { return until < at })
				busyUntil[assigned[name]] = last[name]
			}
			return fmt.Sprint("R", assigned[name])
		})
	}
}

package icnn

import (
	"fmt"
	"slices"

	"brenier.example/brenier/internal/numeric/kernel"
	"brenier.example/brenier/potential"
	"brenier.example/brenier/sample"
)

func unpack(m kernel.Mat[float64]) sample.Matrix {
	out := sample.NewMatrix(m.Rows, m.Cols)
	m.Unpack(out.Data)
	return out
}

func hiddenName(source int) string { return fmt.Sprint("from", source) }

// Record implements [potential.Recordable]. Its parts are the base and then the networks, whose parts are their layers.
func (p *Potential) Record() (potential.Record, error) {
	base, err := p.base.Record()
	r := potential.Record{
		Kind:    Family{}.Name(),
		Numbers: map[string]float64{"scale": p.scale, "floor": p.floor},
		Arrays:  map[string]sample.Matrix{"axes": p.axes},
		Parts:   []potential.Record{base},
	}
	if p.unfinished { // a fold's fit may come back from a checkpoint or another machine before it is refitted
		r.Numbers["unfinished"] = 1
	}
	for _, member := range p.exact.members {
		saved := potential.Record{Kind: "network"}
		for _, l := range member.layers {
			arrays := map[string]sample.Matrix{"input": unpack(l.input)}
			if l.output {
				arrays["output"] = unpack(l.out)
			}
			for k, source := range l.sources {
				arrays[hiddenName(source)] = unpack(l.hidden[k])
			}
			saved.Parts = append(saved.Parts, potential.Record{Kind: activationNames[l.activation], Arrays: arrays})
		}
		r.Parts = append(r.Parts, saved)
	}
	return r, err
}

var activationNames = []string{"square", "softplus", "squared-softplus", "logsumexp"}

// Restore implements [family.Restorer].
func (Family) Restore(record potential.Record, dim int) (potential.Potential, error) {
	r := potential.Reader{Record: record}
	axes := r.Array("axes", potential.AnyLength, dim)
	scale := r.Positive("scale")
	floor := r.Numbers["floor"]
	r.Require(len(r.Parts) > 1 && len(r.Parts[1].Parts) > 0 && floor >= 0, "networks")
	if r.Err != nil {
		return nil, r.Err
	}
	base, err := potential.RestoreQuadratic(r.Parts[0], dim)
	if err != nil {
		return nil, err
	}
	shapes := restoreShapes(&r, record.Parts[1].Parts)
	var members []*network[float64]
	for _, saved := range record.Parts[1:] {
		r.Require(len(saved.Parts) == len(shapes), "layers")
		// The arrays are checked before a network of the size that they claim is made.
		var arrays []sample.Matrix
		for l := 0; l < len(shapes) && r.Err == nil; l++ {
			arrays = append(arrays, restoreLayer(&r, saved.Parts[l], shapes, l, axes.Rows)...)
		}
		if r.Err != nil {
			return nil, r.Err
		}
		member := newNetwork[float64](axes.Rows, shapes)
		for k, m := range member.matrices() {
			for i := range arrays[k].Rows {
				copy(m.Row(i), arrays[k].Row(i))
			}
		}
		members = append(members, member)
	}
	p := newPotential(newChart(base, axes, scale), floor, members)
	p.unfinished = record.Numbers["unfinished"] != 0
	return p, nil
}

func restoreShapes(r *potential.Reader, layers []potential.Record) []shape {
	var shapes []shape
	for _, saved := range layers {
		s := shape{activation: activation(slices.Index(activationNames, saved.Kind)), width: saved.Arrays["input"].Cols}
		_, s.output = saved.Arrays["output"]
		for source, earlier := range shapes {
			if _, linked := saved.Arrays[hiddenName(source)]; linked {
				r.Require(s.activation.monotone() && earlier.activation != logSumExp, hiddenName(source))
				s.sources = append(s.sources, source)
			}
		}
		r.Require(s.activation >= 0, "activation")
		shapes = append(shapes, s)
	}
	return shapes
}

// restoreLayer returns a layer's arrays in the order of [network.matrices].
func restoreLayer(r *potential.Reader, saved potential.Record, shapes []shape, l, dim int) []sample.Matrix {
	r.Record = saved
	nonNegative := func(name string, rows int) sample.Matrix {
		m := r.Array(name, rows, shapes[l].width)
		r.Require(!slices.ContainsFunc(m.Data, func(v float64) bool { return v < 0 }), name)
		return m
	}
	arrays := []sample.Matrix{r.Array("input", dim+1, shapes[l].width), {}}
	if shapes[l].output {
		arrays[1] = nonNegative("output", 1)
	}
	for _, source := range shapes[l].sources {
		arrays = append(arrays, nonNegative(hiddenName(source), shapes[source].width))
	}
	return arrays
}

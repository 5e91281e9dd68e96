package ssnb

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"brenier.example/brenier/internal/numeric/linalg"
	"brenier.example/brenier/sample"
)

// newton is the storage of the semismooth Newton steps (Qi and Sun 1993) on the augmented Lagrangian.
// Its vectors have a row for each point: the entries for g, and then one for t.
type newton struct {
	gradient, step, residual, search, product, scaled sample.Matrix
	links                                             []link
	// normals has, for each link, the gradient of c in the row of i, and then in the row of j.
	normals []float64
	blocks  []float64
	curves  []curve
	spare   []pair
}

// link is a pair that exerts a force.
type link struct {
	i, j             int32
	stiffness, force float64
}

// curve is a pair's c along the step, less its present value: slope·τ + bend·τ².
type curve struct{ slope, bend float64 }

// linearise finds the links and the gradient. It returns the gradient's length, and the size of the change of multipliers.
func (p *pairProjector) linearise() (slope, change float64) {
	n, d := p.x.Rows, p.x.Cols
	if p.gradient.Rows == 0 {
		for _, m := range []*sample.Matrix{&p.gradient, &p.step, &p.residual, &p.search, &p.product, &p.scaled} {
			*m = sample.NewMatrix(n, d+1)
		}
	}
	for i := range n {
		row := p.gradient.Row(i)
		floats.Scale(p.weights[i], floats.SubTo(row[:d], p.g.Row(i), p.goal.Row(i)))
		row[d] = 0
	}
	p.links, p.normals = p.links[:0], p.normals[:0]
	for k := range p.pairs {
		e := &p.pairs[k]
		force, stiffness := p.force(e), p.penalty*e.closeness
		change += (force - e.multiplier) * (force - e.multiplier) / stiffness
		if force == 0 {
			continue
		}
		p.links = append(p.links, link{e.i, e.j, stiffness, force})
		at := len(p.normals)
		p.normals = slices.Grow(p.normals, 2*d+2)[:at+2*d+2]
		ofI, ofJ := p.normals[at:at+d+1], p.normals[at+d+1:]
		xj, gi, gj := p.x.Row(int(e.j)), p.g.Row(int(e.i)), p.g.Row(int(e.j))
		toI, toJ := p.gradient.Row(int(e.i)), p.gradient.Row(int(e.j))
		for c, xi := range p.x.Row(int(e.i)) {
			dx, dg := (xi-xj[c])/2, (gi[c]-gj[c])/2
			ofI[c], ofJ[c] = dx+dg, dx-dg
			toI[c] += force * (dx + dg)
			toJ[c] += force * (dx - dg)
		}
		ofI[d], ofJ[d] = -1, 1
		toI[d] -= force
		toJ[d] += force
	}
	return math.Sqrt(floats.Dot(p.gradient.Data, p.gradient.Data)), math.Sqrt(change)
}

// descend takes one Newton step, solved roughly by preconditioned conjugate gradients.
func (p *pairProjector) descend() {
	const tolerance, mostIterations = 0.2, 200
	p.factorBlocks()
	clear(p.step.Data)
	clear(p.search.Data)
	floats.ScaleTo(p.residual.Data, -1, p.gradient.Data)
	var first, last float64
	for iteration := range mostIterations {
		p.precondition()
		size := floats.Dot(p.residual.Data, p.scaled.Data)
		if iteration == 0 {
			first, last = size, size
		}
		if size <= tolerance*tolerance*first {
			break
		}
		floats.AddScaledTo(p.search.Data, p.scaled.Data, size/last, p.search.Data)
		p.multiply()
		length := size / floats.Dot(p.search.Data, p.product.Data)
		floats.AddScaled(p.step.Data, length, p.search.Data)
		floats.AddScaled(p.residual.Data, -length, p.product.Data)
		last = size
	}
	p.move(p.lineSearch())
}

// valueDamping keeps the Hessian definite in the values of points that have no link.
const valueDamping = 1e-4

// multiply sets product to the Hessian times search.
func (p *pairProjector) multiply() {
	width := p.search.Cols
	for i, w := range p.weights {
		floats.ScaleTo(p.product.Row(i), w, p.search.Row(i))
		p.product.Row(i)[width-1] = valueDamping * p.search.Row(i)[width-1]
	}
	for k, e := range p.links {
		ofI := p.normals[2*k*width:][:width]
		ofJ := p.normals[(2*k+1)*width:][:len(ofI)]
		vi := p.search.Data[int(e.i)*width:][:len(ofI)]
		vj := p.search.Data[int(e.j)*width:][:len(ofI)]
		toI := p.product.Data[int(e.i)*width:][:len(ofI)]
		toJ := p.product.Data[int(e.j)*width:][:len(ofI)]
		pull := 0.0
		for c := range ofI {
			pull += ofI[c]*vi[c] + ofJ[c]*vj[c]
		}
		pull *= e.stiffness
		for c := range len(ofI) - 1 {
			spring := e.force / 2 * (vi[c] - vj[c])
			toI[c] += pull*ofI[c] + spring
			toJ[c] += pull*ofJ[c] - spring
		}
		toI[width-1] -= pull
		toJ[width-1] += pull
	}
}

// blocksUpTo is the dimension above which only the diagonal of each point's block is worth its cost.
const blocksUpTo = 24

// factorBlocks prepares the preconditioner: each point's own block of the Hessian.
func (p *pairProjector) factorBlocks() {
	const (
		valueShare = 0.1   // of the penalty, added to the diagonal entry for t
		leastPivot = 1e-12 // as a share of its diagonal entry
	)
	width := p.step.Cols
	size, diagonal := width*width, width+1
	if width-1 > blocksUpTo {
		size, diagonal = width, 1
	}
	p.blocks = slices.Grow(p.blocks[:0], len(p.weights)*size)[:len(p.weights)*size]
	clear(p.blocks)
	springs := slices.Clone(p.weights)
	for k, e := range p.links {
		for end, point := range [2]int32{e.i, e.j} {
			block := p.blocks[int(point)*size:]
			normal := p.normals[(2*k+end)*width:][:width]
			springs[point] += e.force / 2
			for a, v := range normal {
				if diagonal == 1 {
					block[a] += e.stiffness * v * v
					continue
				}
				row := block[a*width:][:a+1]
				v *= e.stiffness
				for b, u := range normal[:a+1] {
					row[b] += v * u
				}
			}
		}
	}
	for i, spring := range springs {
		block := p.blocks[i*size : (i+1)*size]
		for a := range width - 1 {
			block[a*diagonal] += spring
		}
		block[size-1] += valueShare * p.penalty
		for a := 0; diagonal > 1 && a < width; a++ {
			linalg.CholeskyRow(block, width, a, leastPivot*block[a*diagonal])
		}
	}
}

// precondition sets scaled from residual.
func (p *pairProjector) precondition() {
	width := p.step.Cols
	if width-1 > blocksUpTo {
		floats.DivTo(p.scaled.Data, p.residual.Data, p.blocks)
		return
	}
	copy(p.scaled.Data, p.residual.Data)
	for i := range p.weights {
		linalg.CholeskySolve(p.blocks[i*width*width:], width, p.scaled.Row(i))
	}
}

// lineSearch minimises along the step by a safeguarded Newton iteration. Each c is a parabola along it.
func (p *pairProjector) lineSearch() float64 {
	const (
		longestStep, mostIterations = 4.0, 40
		flatEnough                  = 0.1 // of the slope at the start
	)
	d := p.x.Cols
	p.curves = p.curves[:0]
	for _, e := range p.pairs {
		xi := p.x.Row(int(e.i))
		xj := p.x.Row(int(e.j))[:len(xi)]
		gi := p.g.Row(int(e.i))[:len(xi)]
		gj := p.g.Row(int(e.j))[:len(xi)]
		si, sj := p.step.Row(int(e.i)), p.step.Row(int(e.j))
		slope, bend := 2*(sj[d]-si[d]), 0.0
		si, sj = si[:len(xi)], sj[:len(xi)]
		for c := range xi {
			ds := si[c] - sj[c]
			slope += (si[c]+sj[c])*(xi[c]-xj[c]) + ds*(gi[c]-gj[c])
			bend += ds * ds
		}
		p.curves = append(p.curves, curve{slope / 2, bend / 4})
	}
	var ownSlope, ownBend float64
	for i, w := range p.weights {
		step := p.step.Row(i)[:d]
		ownSlope += w * (floats.Dot(step, p.g.Row(i)) - floats.Dot(step, p.goal.Row(i)))
		ownBend += w * floats.Dot(step, step)
	}
	start := floats.Dot(p.gradient.Data, p.step.Data)
	length := 1.0
	low, high := 0.0, longestStep
	for range mostIterations {
		slope, bend := ownSlope+length*ownBend, ownBend
		for k, c := range p.curves {
			e := &p.pairs[k]
			stiffness := p.penalty * e.closeness
			if force := e.multiplier + stiffness*(e.c+length*(c.slope+length*c.bend)); force > 0 {
				rate := c.slope + 2*length*c.bend
				slope += force * rate
				bend += stiffness*rate*rate + 2*force*c.bend
			}
		}
		if math.Abs(slope) <= -flatEnough*start {
			break
		}
		if slope > 0 {
			high = length
		} else {
			low = length
		}
		length -= slope / bend
		if !(length > low && length < high) {
			length = (low + high) / 2
		}
	}
	return length
}

func (p *pairProjector) move(length float64) {
	d := p.x.Cols
	for i := range p.t {
		floats.AddScaled(p.g.Row(i), length, p.step.Row(i)[:d])
		p.t[i] += length * p.step.Row(i)[d]
	}
	for k, c := range p.curves {
		p.pairs[k].c += length * (c.slope + length*c.bend)
	}
}

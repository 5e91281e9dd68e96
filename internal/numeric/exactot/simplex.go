package exactot

import (
	"context"
	"math"
)

// network is a primal network simplex for uncapacitated flow (Ahuja, Magnanti and Orlin 1993, chapter 11).
// Its spanning tree is kept strongly feasible, and flows are whole numbers, so degenerate pivots cannot cycle.
// The last node is an artificial root.
type network struct {
	arcs  []arc
	nodes []node
	// price makes cost + price[from] − price[to] zero on the tree.
	price     []float64
	next      int // where the search for an entering arc resumes
	tolerance float64
	queue     []int32
}

type arc struct {
	from, to int32
	cost     float64
}

// node is a node's place in the tree, and the arc to its parent.
type node struct {
	parent, child, before, after int32
	size                         int32 // of its subtree
	up                           bool  // the arc points to the parent
	flow                         int64
}

const none = -1

// newNetwork starts with every supply flowing to the root, and every demand from it at the cost penalty.
func newNetwork(supplies []int64, penalty, tolerance float64) *network {
	root := int32(len(supplies))
	n := &network{nodes: make([]node, root+1), price: make([]float64, root+1), tolerance: tolerance}
	n.nodes[root] = node{parent: none, child: none, before: none, after: none, size: root + 1}
	for v, supply := range supplies {
		n.nodes[v] = node{child: none, size: 1, up: supply > 0, flow: max(supply, -supply)}
		n.attach(int32(v), root)
		if supply < 0 {
			n.price[v] = penalty
		}
	}
	return n
}

func (n *network) attach(v, parent int32) {
	first := n.nodes[parent].child
	n.nodes[v].parent = parent
	n.nodes[v].before, n.nodes[v].after = none, first
	n.nodes[parent].child = v
	if first != none {
		n.nodes[first].before = v
	}
}

func (n *network) detach(v int32) {
	before, after := n.nodes[v].before, n.nodes[v].after
	if before == none {
		n.nodes[n.nodes[v].parent].child = after
	} else {
		n.nodes[before].after = after
	}
	if after != none {
		n.nodes[after].before = before
	}
}

// optimise pivots until no arc can enter, or ctx ends.
func (n *network) optimise(ctx context.Context) {
	const leastBlock, blockPerRoot, pivotsPerCheck = 8, 1.5, 1024
	block := leastBlock + int(blockPerRoot*math.Sqrt(float64(len(n.arcs))))
	for pivots := 0; ; pivots++ {
		a, reduced := n.entering(block)
		if reduced == 0 || pivots%pivotsPerCheck == 0 && ctx.Err() != nil {
			return
		}
		n.pivot(a, reduced)
	}
}

// entering returns the most negative arc of the first block that has one, and its reduced cost, which is zero at the optimum.
func (n *network) entering(block int) (best arc, reduced float64) {
	least := -n.tolerance
	for seen := 0; seen < len(n.arcs); {
		end := min(n.next+block, len(n.arcs))
		for _, a := range n.arcs[n.next:end] {
			r := a.cost + n.price[a.from] - n.price[a.to]
			if r < least {
				best, least = a, r
			}
		}
		seen += end - n.next
		n.next = end % len(n.arcs)
		if least < -n.tolerance {
			return best, least
		}
	}
	return best, 0
}

// pivot pushes flow round the cycle that a closes, and swaps a for the last arc that blocks it.
func (n *network) pivot(a arc, reduced float64) {
	nodes := n.nodes
	const unblocked = 1 << 62
	tail, head := a.from, a.to
	// Climb from both ends to their common ancestor, and note on each side the arc with the least room.
	tailBlock, headBlock := int32(none), int32(none)
	tailRoom, headRoom := int64(unblocked), int64(unblocked)
	for tail != head {
		if nodes[tail].size < nodes[head].size {
			v := &nodes[tail]
			if v.up && v.flow < tailRoom {
				tailBlock, tailRoom = tail, v.flow
			}
			tail = nodes[tail].parent
		} else {
			v := &nodes[head]
			if !v.up && v.flow <= headRoom {
				headBlock, headRoom = head, v.flow
			}
			head = nodes[head].parent
		}
	}
	join := tail
	flow := min(tailRoom, headRoom)
	if flow > 0 {
		n.push(a.from, join, -flow)
		n.push(a.to, join, flow)
	}
	// The subtree under the leaving arc is hung from the other end of a.
	inner, outer := a.from, a.to
	leaving, shift := tailBlock, -reduced
	if headRoom <= tailRoom {
		inner, outer = a.to, a.from
		leaving, shift = headBlock, reduced
	}
	moved := nodes[leaving].size
	for v := nodes[leaving].parent; v != join; v = nodes[v].parent {
		nodes[v].size -= moved
	}
	for v := outer; v != join; v = nodes[v].parent {
		nodes[v].size += moved
	}
	// Reverse the path from inner to the leaving arc: each node becomes the parent of its old parent.
	v, parent := inner, outer
	up := inner == a.from
	size := moved
	for {
		old := nodes[v]
		n.detach(v)
		n.attach(v, parent)
		nodes[v].up, nodes[v].flow, nodes[v].size = up, flow, size
		if v == leaving {
			break
		}
		v, parent = old.parent, v
		up, flow = !old.up, old.flow
		size = moved - old.size
	}
	// Only differences of price matter, so shift whichever side is smaller.
	root := int32(len(nodes) - 1)
	if 2*moved > root {
		n.detach(inner)
		n.shiftPrices(root, -shift)
		n.attach(inner, outer)
	} else {
		n.shiftPrices(inner, shift)
	}
}

// push sends flow up the tree from v to its ancestor join.
func (n *network) push(v, join int32, flow int64) {
	for ; v != join; v = n.nodes[v].parent {
		if n.nodes[v].up {
			n.nodes[v].flow += flow
		} else {
			n.nodes[v].flow -= flow
		}
	}
}

// shiftPrices visits the subtree breadth first, which lets the processor overlap the loads of a node's children.
func (n *network) shiftPrices(top int32, shift float64) {
	queue := n.queue[:0]
	queue = append(queue, top)
	for at := 0; at < len(queue); at++ {
		v := queue[at]
		n.price[v] += shift
		for child := n.nodes[v].child; child != none; child = n.nodes[child].after {
			queue = append(queue, child)
		}
	}
	n.queue = queue
}

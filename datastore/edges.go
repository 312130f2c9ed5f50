package datastore

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// link is a Link in the catalog's numbers. A task's links are sorted: parents first, then by key.
// They are there whether or not the other end is in the window, so they never change.
type link struct {
	point int64
	index uint32
	flags linkFlags
}

type linkFlags uint8

const (
	toChild linkFlags = 1 << iota
	absolute
	suicide
	conditional
)

func (l link) key() key { return key{l.point, l.index} }

func (l link) is(flag linkFlags) bool { return l.flags&flag != 0 }

func (l link) compare(other link) int {
	if order := cmp.Compare(l.flags&toChild, other.flags&toChild); order != 0 {
		return order
	}
	return l.key().compare(other.key())
}

// merge gives the flags of one edge that stands for two triggers. It is a suicide edge only if both are.
func (f linkFlags) merge(other linkFlags) linkFlags {
	return (f|other)&^suicide | f&other&suicide
}

// split divides sorted links into those to parents and those to children.
func split(links []link) (parents, children []link) {
	i, _ := slices.BinarySearchFunc(links, link{math.MinInt64, 0, toChild}, link.compare)
	return links[:i], links[i:]
}

// Edges yields every edge whose two ends are in the window, with junctions expanded.
func (s *Snapshot) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for t := range s.Tasks() {
			for edge := range s.EdgesTo(t) {
				if !yield(edge) {
					return
				}
			}
		}
	}
}

// EdgesTo yields the edges from the parents of t.
func (s *Snapshot) EdgesTo(t *TaskProxy) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		parents, _ := split(t.links)
		for _, parent := range distinct(s.appendEnds(nil, parents)) {
			if edge, ok := s.edge(parent, t); ok && !yield(edge) {
				return
			}
		}
	}
}

// EdgesFrom yields the edges to the children of t.
func (s *Snapshot) EdgesFrom(t *TaskProxy) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		_, children := split(t.links)
		for _, child := range distinct(s.appendAbsoluteChildren(s.appendEnds(nil, children), t)) {
			if edge, ok := s.edge(t, child); ok && !yield(edge) {
				return
			}
		}
	}
}

// appendEnds appends the tasks in the window that links lead to.
func (s *Snapshot) appendEnds(ends []*TaskProxy, links []link) []*TaskProxy {
	for _, l := range links {
		indexes := []uint32{l.index}
		if s.definitions.isGroup(l.index) {
			indexes = s.definitions.members(l.index)
		}
		for _, index := range indexes {
			if t := s.taskProxies.get(key{l.point, index}); t != nil {
				ends = append(ends, t)
			}
		}
	}
	return ends
}

func (s *Snapshot) appendAbsoluteChildren(children []*TaskProxy, t *TaskProxy) []*TaskProxy {
	take := func(a *anchor) {
		for k := range a.children.all() {
			children = append(children, s.taskProxies.get(k))
		}
	}
	k, anchors := t.key(), &s.absoluteChildren.parents
	if a := anchors.get(k); a != nil {
		take(a)
	}
	firstGroup := uint32(len(s.definitions.indexed))
	for group, a := range anchors.between(key{k.point, firstGroup}, key{k.point, math.MaxUint32}) {
		if s.definitions.inGroup(group.index, k.index) {
			take(a)
		}
	}
	return children
}

func distinct(tasks []*TaskProxy) []*TaskProxy {
	slices.SortFunc(tasks, func(a, b *TaskProxy) int { return a.key().compare(b.key()) })
	return slices.Compact(tasks)
}

// edge looks among the child's links for those that lead to parent, directly or through a junction.
func (s *Snapshot) edge(parent, child *TaskProxy) (Edge, bool) {
	k, flags, found := parent.key(), suicide, false
	links, _ := split(child.links)
	if i, ok := slices.BinarySearchFunc(links, link{point: k.point, index: k.index}, link.compare); ok {
		flags, found = links[i].flags, true
	}
	firstGroup := link{point: k.point, index: uint32(len(s.definitions.indexed))}
	i, _ := slices.BinarySearchFunc(links, firstGroup, link.compare)
	for ; i < len(links) && links[i].point == k.point; i++ {
		if s.definitions.inGroup(links[i].index, k.index) {
			flags, found = flags.merge(links[i].flags), true
		}
	}
	return Edge{parent, child, flags&suicide != 0, flags&conditional != 0}, found && !parent.detached
}

// anchorIndex finds the children of absolute parents, which have no links to most of them.
type anchorIndex struct {
	parents table[anchor]
	// children and bytes are the sums over the anchors.
	children, bytes int
}

// anchor is an absolute parent, a task or a junction, whether or not it is in the window.
type anchor struct{ children table[Definition] }

func (x *anchorIndex) add(t *TaskProxy) { x.put(t, t.Definition) }

func (x *anchorIndex) remove(t *TaskProxy) { x.put(t, nil) }

func (x *anchorIndex) put(t *TaskProxy, value *Definition) {
	for _, l := range t.links {
		if !l.is(absolute) {
			continue
		}
		a := x.parents.get(l.key())
		if a == nil || a.children.epoch != x.parents.epoch {
			fresh := *cmp.Or(a, &anchor{})
			fresh.children.epoch = x.parents.epoch
			a = &fresh
			x.parents.set(l.key(), a)
		}
		before := a.children
		if value == nil {
			a.children.remove(t.key())
		} else {
			a.children.set(t.key(), value)
		}
		x.children += a.children.count - before.count
		x.bytes += a.children.bytes - before.bytes
		if a.children.count == 0 {
			x.parents.remove(l.key())
		}
	}
}

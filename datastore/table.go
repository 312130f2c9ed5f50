package datastore

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
)

// key places a task, a family or a junction: a cycle point, and an index into the catalog.
type key struct {
	point int64
	index uint32
}

var (
	firstKey = key{math.MinInt64, 0}
	lastKey  = key{math.MaxInt64, math.MaxUint32}
)

func (k key) compare(other key) int {
	if k.point != other.point {
		return cmp.Compare(k.point, other.point)
	}
	return cmp.Compare(k.index, other.index)
}

// A key is read as a 96-bit number, four bits at a time.
const (
	digitBits = 4
	fanOut    = 1 << digitBits
	indexBits = 32
)

func (k key) digit(shift uint8) uint {
	if shift < indexBits {
		return uint(k.index>>shift) % fanOut
	}
	// Flipping the sign bit puts negative points first.
	return uint((uint64(k.point)^1<<63)>>(shift-indexBits)) % fanOut
}

// divergence is the shift of the highest digit in which two keys differ, or 0 if they are equal.
func (k key) divergence(other key) uint8 {
	highest := bits.Len32((k.index^other.index)|1) - 1
	if k.point != other.point {
		highest = indexBits + bits.Len64(uint64(k.point^other.point)) - 1
	}
	return uint8(highest &^ (digitBits - 1))
}

// table is an ordered map: a radix tree with no single-child branches. Unlike a Go map it gives
// its memory back as it empties, and it can be copied in constant time, by value: after freeze,
// a write copies the branches above it and shares the rest.
type table[V any] struct {
	root *branch[V]
	// epoch marks the branches that no frozen copy can see, and that may be changed in place.
	epoch uint64
	count int
	// bytes is the size of the branches, and of the replaced values that they keep alive.
	bytes int
}

type branch[V any] struct {
	// point and index are those of some key that is or was below. All agree above shift.
	point int64
	index uint32
	shift uint8
	used  uint8
	epoch uint64
	// A branch has children unless its shift is 0. Such a bottom branch has a leaf or, if it has
	// only ever had one value, a single that never changes, which keeps sparse cycles small.
	children *[fanOut]*branch[V]
	leaf     *leaf[V]
	single   *V
}

func (b *branch[V]) sample() key { return key{b.point, b.index} }

// freeze makes every copy of the table taken so far immutable.
func (t *table[V]) freeze() { t.epoch++ }

// A branch is allocated in one piece with what it holds.
type (
	innerBranch[V any] struct {
		branch[V]
		array [fanOut]*branch[V]
	}
	leafBranch[V any] struct {
		branch[V]
		own leaf[V]
	}
	amendableBranch[V any] struct {
		branch[V]
		room amendments[V]
		own  leaf[V]
	}
)

func (t *table[V]) allocate(k key, shift uint8, amendable bool) (b *branch[V]) {
	switch {
	case shift != 0:
		whole := &innerBranch[V]{}
		b, whole.children = &whole.branch, &whole.array
	case amendable:
		whole := &amendableBranch[V]{}
		b, whole.leaf, whole.own.amendments = &whole.branch, &whole.own, &whole.room
	default:
		whole := &leafBranch[V]{}
		b, whole.leaf = &whole.branch, &whole.own
	}
	b.point, b.index, b.shift, b.epoch = k.point, k.index, shift, t.epoch
	t.bytes += b.bytes()
	return b
}

// own makes the branch in slot safe to change. If that takes a new leaf, it can have room for amendments.
func (t *table[V]) own(slot **branch[V], amendable bool) *branch[V] {
	old := *slot
	if old.epoch == t.epoch && old.single == nil {
		return old
	}
	b := t.allocate(old.sample(), old.shift, amendable)
	b.used = old.used
	if b.shift == 0 {
		old.copyValues(&b.leaf.values, t.epoch)
	} else {
		*b.children = *old.children
	}
	t.bytes -= old.bytes()
	*slot = b
	return b
}

// bottom finds the branch that would hold a key's value, or gives nil.
func (t *table[V]) bottom(k key) *branch[V] {
	b := t.root
	for b != nil && b.shift != 0 {
		b = b.children[k.digit(b.shift)]
	}
	if !b.covers(k) {
		return nil
	}
	return b
}

// covers reports whether a bottom branch, which can be nil, is the one for a key.
func (b *branch[V]) covers(k key) bool {
	return b != nil && b.point == k.point && b.index^k.index < fanOut
}

func (t *table[V]) get(k key) *V {
	if b := t.bottom(k); b != nil {
		return b.value(k.digit(0), t.epoch)
	}
	return nil
}

// set stores a value, which must not be nil, and returns the one that it replaces.
func (t *table[V]) set(k key, value *V) *V {
	slot := &t.root
	for {
		if b := *slot; b == nil || b.single != nil && b.sample() == k {
			*slot = &branch[V]{point: k.point, index: k.index, used: 1, single: value}
			if b != nil {
				return b.single
			}
			t.bytes += (*slot).bytes()
			t.count++
			return nil
		}
		if shift := k.divergence((*slot).sample()); shift > (*slot).shift {
			fork := t.allocate(k, shift, false)
			fork.children[(*slot).sample().digit(shift)] = *slot
			fork.used = 1
			*slot = fork
		}
		b := t.own(slot, false)
		if b.shift == 0 {
			old := b.leaf.values[k.digit(0)]
			b.leaf.values[k.digit(0)] = value
			if old == nil {
				b.used++
				t.count++
			}
			return old
		}
		if slot = &b.children[k.digit(b.shift)]; *slot == nil {
			b.used++
		}
	}
}

// remove deletes an entry and returns its value, or nil if there was none.
func (t *table[V]) remove(k key) *V {
	old := t.get(k)
	if old != nil {
		t.removeBelow(&t.root, k)
		t.count--
	}
	return old
}

func (t *table[V]) removeBelow(slot **branch[V], k key) {
	if b := *slot; b.shift == 0 && b.used == 1 {
		*slot = nil
		t.bytes -= b.bytes()
		return
	}
	b := t.own(slot, false)
	if b.shift == 0 {
		b.leaf.values[k.digit(0)] = nil
		b.used--
		return
	}
	below := &b.children[k.digit(b.shift)]
	if t.removeBelow(below, k); *below != nil {
		return
	}
	if b.used--; b.used == 1 {
		*slot = cmp.Or(b.children[:]...)
		t.bytes -= b.bytes()
	}
}

// all yields every entry in order. The table must not change meanwhile.
func (t *table[V]) all() iter.Seq2[key, *V] { return t.between(firstKey, lastKey) }

// between yields the entries from one key up to, but not including, another.
func (t *table[V]) between(from, to key) iter.Seq2[key, *V] {
	return func(yield func(key, *V) bool) { t.root.visit(from, to, t.epoch, yield) }
}

func (b *branch[V]) visit(from, to key, epoch uint64, yield func(key, *V) bool) bool {
	if b == nil {
		return true
	}
	start := uint(0)
	if from.divergence(b.sample()) <= b.shift {
		start = from.digit(b.shift)
	} else if b.sample().compare(from) < 0 {
		return true
	}
	if b.shift != 0 {
		for _, child := range b.children[start:] {
			if !child.visit(from, to, epoch, yield) {
				return false
			}
		}
		return true
	}
	var values [fanOut]*V
	b.copyValues(&values, epoch)
	for i := start; i < fanOut; i++ {
		k := key{b.point, b.index&^(fanOut-1) | uint32(i)}
		if values[i] != nil && (k.compare(to) >= 0 || !yield(k, values[i])) {
			return false
		}
	}
	return true
}

// ends gives the first and the last value, or nil if there are none.
func (t *table[V]) ends() (first, last *V) {
	if t.root == nil {
		return nil, nil
	}
	low, high := t.root, t.root
	for low.shift != 0 {
		low = cmp.Or(low.children[:]...)
	}
	for high.shift != 0 {
		high = lastOf(high.children)
	}
	var lowest, highest [fanOut]*V
	low.copyValues(&lowest, t.epoch)
	high.copyValues(&highest, t.epoch)
	return cmp.Or(lowest[:]...), lastOf(&highest)
}

func lastOf[T any](array *[fanOut]*T) *T {
	i := fanOut - 1
	for array[i] == nil {
		i--
	}
	return array[i]
}

func values[V any](entries iter.Seq2[key, *V]) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, value := range entries {
			if !yield(value) {
				return
			}
		}
	}
}

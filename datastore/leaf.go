package datastore

import (
	"math"
	"sync/atomic"
)

// leaf holds the values of keys that differ only in their last digit.
type leaf[V any] struct {
	// amendments is nil if the leaf was made with no room for any.
	amendments *amendments[V]
	values     [fanOut]*V
}

// amendments replace values of a frozen leaf without copying it and every branch above it, which
// would make a change cost more in a larger table. They are only ever appended, and a frozen copy of
// the table ignores those that are newer than itself.
//
// They leave, with the values that they replaced, when the leaf is copied: when it has no room for
// another, or gains or loses a key.
type amendments[V any] struct {
	// count is raised once an amendment is whole, so readers need no lock.
	count  atomic.Uint32
	stamps [maxAmendments]stamp
	values [maxAmendments]*V
}

// stamp is an amendment's digit and, above that, how many epochs after its leaf it was made.
type stamp uint32

const (
	maxAmendments = fanOut / 2
	// minAmendments is the fewest that repay the room for them.
	minAmendments = 4
	maxAge        = math.MaxUint32 >> digitBits
)

func (s stamp) digit() uint { return uint(s % fanOut) }

func (s stamp) age() uint64 { return uint64(s >> digitBits) }

// amend is set, but replaces a value by an amendment where it can. So it cannot be taken back by
// returning to an earlier copy of the table and writing to that.
//
// weight is the number of tasks that the value stands for. A leaf keeps at most one replaced value
// alive for every two of those, or of its own values.
func (t *table[V]) amend(k key, value *V, weight int) *V {
	b := t.bottom(k)
	if b == nil || b.leaf != nil && b.epoch == t.epoch {
		return t.set(k, value)
	}
	old, room := b.value(k.digit(0), t.epoch), min(max(weight, int(b.used))/2, maxAmendments)
	if old == nil || room < minAmendments {
		return t.set(k, value)
	}
	i, age := b.amended(), t.epoch-b.epoch
	if b.leaf == nil || b.leaf.amendments == nil || i >= room || age > maxAge {
		t.makeRoom(k)
		return t.set(k, value)
	}
	a := b.leaf.amendments
	a.stamps[i], a.values[i] = stamp(age)<<digitBits|stamp(k.digit(0)), value
	a.count.Add(1)
	t.bytes += bytesOf[V]()
	return old
}

// makeRoom copies the branches down to a key that the table has, into a leaf with room for amendments.
func (t *table[V]) makeRoom(k key) {
	for b := t.own(&t.root, true); b.shift != 0; {
		b = t.own(&b.children[k.digit(b.shift)], true)
	}
}

// amended is the number of amendments so far, in any epoch.
func (b *branch[V]) amended() int {
	if b.leaf == nil || b.leaf.amendments == nil {
		return 0
	}
	return int(b.leaf.amendments.count.Load())
}

// value is what a bottom branch has at a digit, as a table in that epoch sees it.
func (b *branch[V]) value(digit uint, epoch uint64) *V {
	if b.leaf == nil {
		if digit == b.sample().digit(0) {
			return b.single
		}
		return nil
	}
	a := b.leaf.amendments
	for i := b.amended() - 1; i >= 0; i-- {
		if a.stamps[i].digit() == digit && a.stamps[i].age() <= epoch-b.epoch {
			return a.values[i]
		}
	}
	return b.leaf.values[digit]
}

// copyValues does the same for every digit, into an empty array.
func (b *branch[V]) copyValues(into *[fanOut]*V, epoch uint64) {
	if b.leaf == nil {
		into[b.sample().digit(0)] = b.single
		return
	}
	*into = b.leaf.values
	a := b.leaf.amendments
	for i := range b.amended() {
		if a.stamps[i].age() <= epoch-b.epoch {
			into[a.stamps[i].digit()] = a.values[i]
		}
	}
}

package datastore

import (
	"runtime"
	"slices"
)

// A large window does not fit in the processor's caches, and finding one task in it is a chain of
// loads that each wait for memory. The processor overlaps only loads that are near each other and
// independent, so this file takes each step for several tasks, in a loop of its own, before the next.

// lanes is about how many loads a processor can wait for at once.
const lanes = 16

// load keeps the compiler from dropping a read that is made only to fill the cache.
func load(n int) { runtime.KeepAlive(n) }

// define looks up the definition of each update, or nil if there is none. Meanwhile it fetches into
// the cache what the rest of the batch will read.
func (s *Store) define(updates []TaskUpdate) []*Definition {
	definitions := slices.Grow(s.scratch.definitions, len(updates))[:len(updates)]
	for start := 0; start < len(updates); start += lanes {
		end := min(start+lanes, len(updates))
		s.next.definitions.named.findTasks(updates[start:end], definitions[start:end])
		s.prefetch(updates[start:end], definitions[start:end])
	}
	s.scratch.definitions = definitions
	return definitions
}

// findTasks looks up the names of at most lanes updates.
func (x *nameIndex) findTasks(updates []TaskUpdate, found []*Definition) {
	for i := range updates {
		if name := updates[i].ID.Name; name != "" {
			load(int(name[0]))
		}
	}
	var hashes [lanes]uint64
	for i := range updates {
		hashes[i] = x.hash(updates[i].ID.Name)
	}
	for i := range updates {
		load(int(x.slots[x.home(hashes[i])]))
	}
	for i := range updates {
		found[i], _ = x.candidate(hashes[i], x.home(hashes[i]))
	}
	for _, d := range found {
		if d != nil {
			load(len(d.Name) + int(d.index))
		}
	}
	for i := range updates {
		d, _ := x.find(updates[i].ID.Name, hashes[i])
		found[i] = taskOnly(d)
	}
}

// prefetch fetches the proxies of at most lanes updates, and the nodes of those that will need them.
func (s *Store) prefetch(updates []TaskUpdate, definitions []*Definition) {
	keys, moving := make([]key, len(updates), lanes), make([]key, 0, lanes)
	for i, d := range definitions {
		if d != nil {
			keys[i] = key{updates[i].ID.Point, d.index}
		}
	}
	tasks := s.next.taskProxies.getAll(keys)
	for _, t := range tasks {
		if t != nil {
			load(int(t.State) + len(t.Outputs) + int(t.hash)) // one from each cache line
		}
	}
	for i, k := range keys {
		if tasks[i] != nil && !tasks[i].restsIn(updates[i].Phase) {
			moving = append(moving, k)
		}
	}
	for _, n := range s.nodes.getAll(moving) {
		if n != nil {
			load(int(n.levels[0]))
		}
	}
}

// getAll is get for at most lanes keys.
func (t *table[V]) getAll(keys []key) (values [lanes]*V) {
	var at [lanes]*branch[V]
	for i := range keys {
		at[i] = t.root
	}
	for deeper := true; deeper; {
		deeper = false
		for i, k := range keys {
			if b := at[i]; b != nil && b.shift != 0 {
				at[i], deeper = b.children[k.digit(b.shift)], true
			}
		}
	}
	for i, k := range keys {
		if b := at[i]; b != nil && b.leaf != nil {
			runtime.KeepAlive(b.leaf.values[k.digit(0)])
			load(b.amended())
		}
	}
	for i, k := range keys {
		if at[i].covers(k) {
			values[i] = at[i].value(k.digit(0), t.epoch)
		}
	}
	return values
}

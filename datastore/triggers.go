package datastore

// trigger is a prune trigger: a child, or a junction of children, on the boundary of some paths.
//
// It does not list its parents, which can be very many. A parent counts among them if it leads to
// the child and registered at or after since.
type trigger struct {
	since   uint64
	parents int32
	// waiting are the parents that have left the pool. Each leaves when its path is evicted.
	waiting map[*node]struct{}
}

// registerTriggers makes the children of a task its prune triggers, but for those that are active.
// A task does so again as it leaves the pool, since a child that has been and gone can be released
// anew, and from then on it waits for them.
func (s *Store) registerTriggers(n *node) {
	s.dropTriggers(n)
	s.clock++
	n.registered = s.clock
	_, children := split(s.task(n.key()).links)
	for _, l := range children {
		if child := s.nodes.get(l.key()); child != nil && child.phase == Active {
			continue
		}
		t := s.pruneTriggers.get(l.key())
		if t == nil {
			t = &trigger{since: s.clock}
			s.pruneTriggers.set(l.key(), t)
		}
		t.parents++
		if n.phase == Releasing {
			if t.waiting == nil {
				t.waiting = map[*node]struct{}{}
			}
			t.waiting[n] = struct{}{}
			n.awaited++
		}
	}
}

// fireTrigger notes that a child is active, and flags the paths that were waiting only for it.
func (s *Store) fireTrigger(child key) {
	t := s.pruneTriggers.remove(child)
	if t == nil {
		return
	}
	for parent := range t.waiting {
		if parent.awaited--; parent.awaited == 0 {
			s.flag(parent)
		}
	}
}

// dropTriggers takes a task out of the triggers that it registered and that never fired. On a
// branch not taken, nothing else would ever remove them.
func (s *Store) dropTriggers(n *node) {
	if n.registered == 0 {
		return
	}
	_, children := split(s.task(n.key()).links)
	for _, l := range children {
		t := s.pruneTriggers.get(l.key())
		if t == nil || t.since > n.registered {
			continue
		}
		delete(t.waiting, n)
		if t.parents--; t.parents == 0 && cleanUpTriggers {
			s.pruneTriggers.remove(l.key())
		}
	}
	n.registered, n.awaited = 0, 0
}

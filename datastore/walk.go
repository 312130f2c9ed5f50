package datastore

import "slices"

// node is the walk's record of a task in the window.
//
// Paths overlap, so they share their bookkeeping. levels[0] is 1 while the task holds a path of its
// own. levels[k] counts the task itself, and the tasks and junctions that lead to it, that are
// present at level k-1. The task's distance is the lowest level with a count.
type node struct {
	// levels has one entry for each distance, and leaves with the node.
	levels []int32
	// fewLevels is where they are kept at the usual sizes of window, which saves an allocation.
	fewLevels [usualLevels]int32
	// registered is the clock when the task registered its prune triggers, or 0 if it has none.
	registered uint64
	// point and index are the task's key. Apart, they let a node fit one cache line.
	point int64
	index uint32
	// awaited is the number of prune triggers that must fire before a Releasing task is handed over.
	awaited int32
	phase   Phase
	// detached is as in the task's proxy.
	detached bool
	// These last for one batch.
	touched, entered, updated, stale, moved bool
}

const usualLevels = 2

func (n *node) key() key { return key{n.point, n.index} }

// clearLevels gives the node a count of zero for each distance up to the window's.
func (n *node) clearLevels(distance int) {
	if n.fewLevels = [usualLevels]int32{}; distance < usualLevels {
		n.levels = n.fewLevels[:distance+1]
	} else {
		n.levels = make([]int32, distance+1)
	}
}

func (n *node) holdsPath() bool { return n.levels[0] > 0 }

// handedOver reports whether the task is out of the pool, and waits for no child.
func (n *node) handedOver() bool {
	return n.phase == Inactive || n.phase == Releasing && n.awaited == 0
}

// distance is the lowest level with a count, or -1 if no path reaches the task.
func (n *node) distance() int { return lowestLevel(n.levels) }

func lowestLevel(levels []int32) int {
	return slices.IndexFunc(levels, func(count int32) bool { return count > 0 })
}

// phaseFilter knows which phases a batch gives each task, though it can add those of other tasks.
// Most updates do not change a phase, and it lets those leave their nodes alone.
type phaseFilter [256]uint8

func filterPhases(updates []TaskUpdate, definitions []*Definition) (f phaseFilter) {
	for i, d := range definitions {
		if d != nil {
			f[uint8(d.index)] |= 1 << updates[i].Phase
		}
	}
	return f
}

// only reports whether every update of the task certainly has this phase.
func (f *phaseFilter) only(phase Phase, d *Definition) bool { return f[uint8(d.index)] == 1<<phase }

// restsIn reports whether the task was in this phase after the last batch, as far as paths go. One that is
// neither active nor at a distance may be handing over.
func (t *TaskProxy) restsIn(phase Phase) bool {
	return phase == Active && t.Active || phase == Inactive && t.Distance > 0
}

// movePaths walks the paths of the tasks that became active, and flags those that are handed over.
// A task that comes and goes within the batch is never walked.
func (s *Store) movePaths(updates []TaskUpdate, definitions []*Definition, phases *phaseFilter) {
	for i, d := range definitions {
		u := &updates[i]
		if d == nil {
			if u.Phase == Active {
				s.fault("the active task %s/%s has no definition", s.graph.Label(u.ID.Point), u.ID.Name)
			}
			continue
		}
		k := key{u.ID.Point, d.index}
		if t := s.task(k); t != nil && t.restsIn(u.Phase) && phases.only(u.Phase, d) {
			continue
		}
		n := s.nodes.get(k)
		if n == nil && u.Phase != Inactive {
			n = s.enter(k, s.graph.Exists(u.ID))
		}
		if u.Phase == Active {
			s.fireTrigger(k)
		}
		// A task that is Releasing again may have run again, and have children to release anew.
		if n != nil && (n.phase != u.Phase || u.Phase == Releasing) {
			n.phase, n.moved = u.Phase, true
			s.touch(n)
		}
	}
	for _, n := range s.touchedNodes {
		if !n.moved {
			continue
		}
		if n.phase != Inactive {
			s.registerTriggers(n)
		}
		if n.handedOver() {
			s.flag(n)
		} else if !n.holdsPath() {
			s.spread(n, 0, +1)
		}
	}
}

// flag marks a task's path for eviction at the end of the batch.
func (s *Store) flag(n *node) { s.flaggedPaths = append(s.flaggedPaths, n) }

// evictFlaggedPaths takes the flagged paths out of the counts. The tasks that this leaves with no
// count are removed by settleTasks.
func (s *Store) evictFlaggedPaths() {
	// A task can be active again since it was flagged.
	s.flaggedPaths = slices.DeleteFunc(s.flaggedPaths, func(n *node) bool {
		if !n.handedOver() {
			return true
		}
		s.dropTriggers(n)
		return !n.holdsPath()
	})
	// What only these paths reach may be what an unfinished walk has yet to come to.
	if s.walking {
		return
	}
	s.resumeWithdrawals()
	for _, n := range s.flaggedPaths {
		if n.holdsPath() { // it can be flagged twice
			s.spread(n, 0, -1)
		}
	}
	s.flaggedPaths = recycle(s.flaggedPaths)
}

// spread changes a count by +1 or -1. Only if the task thereby appears at that level, or vanishes
// from it, does the change go on to the next.
func (s *Store) spread(n *node, level int, change int32) {
	s.steps++
	if !crosses(&n.levels[level], change) {
		return
	}
	s.touch(n)
	if level++; level == len(n.levels) {
		return
	}
	s.spread(n, level, change)
	for _, l := range s.task(n.key()).links {
		if s.next.definitions.isGroup(l.index) {
			s.spreadThrough(l.key(), level, change)
		} else {
			s.spread(s.reach(l.key()), level, change)
		}
	}
}

// crosses changes a count, and reports whether it came from zero or went to it.
func crosses(count *int32, change int32) bool {
	*count += change
	return *count == 0 || *count == change
}

// resize clears every count, and walks the paths again at the new size.
func (s *Store) resize(distance int) {
	s.next.workflow.Distance = distance
	s.junctions, s.walking, s.withdrawing = table[junction]{}, false, false
	var holders []*node
	for _, n := range s.nodes.all() {
		if n.holdsPath() {
			holders = append(holders, n)
		}
		n.clearLevels(distance)
		s.touch(n)
	}
	for _, n := range holders {
		s.spread(n, 0, +1)
	}
}

func (s *Store) touch(n *node) {
	if !n.touched {
		n.touched = true
		s.touchedNodes = append(s.touchedNodes, n)
	}
}

// reach gives the node of a task that a link leads to.
func (s *Store) reach(k key) *node {
	if n := s.nodes.get(k); n != nil {
		return n
	}
	return s.enter(k, true)
}

// enter adds a task to the window. This is the one time that the graph is asked for its links.
func (s *Store) enter(k key, exists bool) *node {
	proxy := &TaskProxy{Cycle: s.cycle(k.point), Definition: s.next.definitions.indexed[k.index], detached: !exists}
	if exists {
		proxy.links = s.linksOf(proxy.ID())
	}
	s.next.putTask(k, proxy)
	n := &node{point: k.point, index: k.index, detached: !exists, entered: true}
	n.clearLevels(s.distance())
	s.nodes.set(k, n)
	s.touch(n)
	return n
}

func (s *Store) cycle(point int64) *Cycle {
	if last := s.scratch.cycle; last != nil && last.Point == point {
		return last
	}
	// A cycle that is new in this batch is not in the table of cycles yet, but its other tasks know it.
	s.scratch.cycle = nil
	for _, t := range s.next.taskProxies.between(key{point, 0}, key{point, lastKey.index}) {
		s.scratch.cycle = t.Cycle
		break
	}
	if s.scratch.cycle == nil {
		s.scratch.cycle = &Cycle{point, s.graph.Label(point)}
	}
	return s.scratch.cycle
}

func (s *Store) linksOf(id ID) []link {
	s.scratch.given = s.graph.AppendLinks(s.scratch.given[:0], id)
	links := s.scratch.links[:0]
	for _, given := range s.scratch.given {
		if l, ok := s.next.definitions.link(given); ok {
			links = append(links, l)
		} else {
			s.fault("%s/%s has a link to no known task or group: %+v", s.graph.Label(id.Point), id.Name, given)
		}
	}
	s.scratch.links = links
	slices.SortFunc(links, link.compare)
	merged := links[:0]
	for _, l := range links {
		if last := len(merged) - 1; last >= 0 && merged[last].compare(l) == 0 {
			merged[last].flags = merged[last].flags.merge(l.flags)
		} else {
			merged = append(merged, l)
		}
	}
	return append([]link(nil), merged...)
}

func (c *catalog) link(given Link) (link, bool) {
	l := link{point: given.Point}
	if d := c.task(given.Name); d != nil {
		l.index = d.index
	} else if given.Name == "" && given.Group >= 0 && given.Group < len(c.groups) {
		l.index = uint32(len(c.indexed) + given.Group)
	} else {
		return l, false
	}
	if given.Child {
		l.flags = toChild
		return l, true
	}
	for i, set := range [...]bool{given.Absolute, given.Suicide, given.Conditional} {
		if set {
			l.flags |= absolute << i
		}
	}
	return l, true
}

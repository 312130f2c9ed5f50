package datastore

// draft is the next snapshot while it is being written. Its put and edit methods are the only way to
// change an element, and each notes the change, so no writer can leave one out of the delta.
type draft struct {
	Snapshot
	// changes are handed to the ring at the end of the batch.
	changes changeSet
	// writtenTasks is emptied by closeTasks, in every batch.
	writtenTasks []writtenTask
	// tentative says that the draft may be abandoned for an earlier copy, so it must amend no table.
	tentative bool
}

// writtenTask is a task that the batch has put, with the proxy that it had before, if any.
type writtenTask struct {
	key key
	old *TaskProxy
}

// putTask adds, replaces or, given nil, removes a task. Until closeTasks the task can be changed
// further, but one that was removed must not be added again.
func (d *draft) putTask(k key, t *TaskProxy) {
	if t != nil {
		t.open = true
	}
	if old := put(d, &d.taskProxies, k, t, 1); old == nil || !old.open {
		d.writtenTasks = append(d.writtenTasks, writtenTask{k, old})
	}
}

// editTask gives a task that can be changed until closeTasks. t must be the draft's latest.
func (d *draft) editTask(t *TaskProxy) *TaskProxy {
	if !t.open {
		t = new(*t)
		d.putTask(t.key(), t)
	}
	return t
}

// closeTasks ends the batch's changes to tasks, and reports each. One that came and went is left out.
func (d *draft) closeTasks(changed func(old, next *TaskProxy)) {
	d.changes.tasks = make([]key, 0, len(d.writtenTasks))
	for _, w := range d.writtenTasks {
		next := d.taskProxies.get(w.key)
		if next != nil {
			next.open, next.hash = false, next.contentHash()
		}
		switch {
		case w.old == next:
			continue
		case w.old == nil:
			d.absoluteChildren.add(next)
		case next == nil:
			d.absoluteChildren.remove(w.old)
		}
		d.account(w.old, -1)
		d.account(next, +1)
		d.changes.tasks = append(d.changes.tasks, w.key)
		changed(w.old, next)
	}
	d.writtenTasks = recycle(d.writtenTasks)
}

func (d *draft) account(t *TaskProxy, sign int) {
	if t == nil {
		return
	}
	d.sum += uint64(sign * int(t.hash))
	d.jobs.add(sign, len(t.Jobs), jobBytes(t.Jobs))
	d.links.add(sign, len(t.links), sliceBytes(t.links))
}

// putFamily adds, replaces or, given nil, removes a family.
func (d *draft) putFamily(k key, f *FamilyProxy) {
	members := 0
	if f != nil {
		members = f.Count()
		d.sum += uint64(f.hash())
	}
	if old := put(d, &d.familyProxies, k, f, members); old != nil {
		d.sum -= uint64(old.hash())
	}
	if k.index == rootIndex && f == nil {
		d.cycles.remove(k)
	} else if k.index == rootIndex && d.cycles.get(k) == nil {
		d.cycles.set(k, f.Cycle)
	}
	d.changes.families = append(d.changes.families, k)
}

func (d *draft) putRunTime(index uint32, t *runTime) {
	k := key{index: index}
	if old := put(d, &d.runTimes, k, t, 1); old != nil {
		d.sum -= uint64(old.hash(index))
	}
	d.sum += uint64(t.hash(index))
	d.changes.runTimes = append(d.changes.runTimes, k)
}

// put changes one of the draft's tables, and returns the value that was there.
func put[V any](d *draft, in *table[V], k key, value *V, weight int) (old *V) {
	switch {
	case value == nil:
		return in.remove(k)
	case d.tentative:
		return in.set(k, value)
	}
	return in.amend(k, value, weight)
}

// restart empties the draft, for new definitions.
func (d *draft) restart(definitions *catalog) {
	*d = draft{Snapshot: Snapshot{number: d.number, workflow: d.workflow, definitions: definitions}, tentative: d.tentative}
}

// seal ends the batch, and gives the snapshot and what changed in it.
func (d *draft) seal() (*Snapshot, *changeSet) {
	snapshot, changes := d.Snapshot, d.changes
	d.changes = changeSet{}
	d.cycles.freeze()
	d.taskProxies.freeze()
	d.familyProxies.freeze()
	d.absoluteChildren.parents.freeze()
	d.runTimes.freeze()
	return &snapshot, &changes
}

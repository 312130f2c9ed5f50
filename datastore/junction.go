package datastore

// junction stands for a group at one point. It passes each level on to its members just once,
// however many tasks lead to it. For a wide group that can take several batches.
type junction struct {
	// levels and passed have one entry for each distance, and leave with the junction.
	levels []int32
	// passed[k] is how many of the group's members, from the first, it has given a count at level k.
	passed []int32
}

func (s *Store) spreadThrough(k key, level int, change int32) {
	j := s.junctions.get(k)
	if j == nil {
		j = &junction{levels: make([]int32, s.distance()+1), passed: make([]int32, s.distance()+1)}
		s.junctions.set(k, j)
	}
	switch crossed := crosses(&j.levels[level], change); {
	case crossed && change > 0:
		s.pass(k, j, level)
	case crossed:
		s.withdraw(k, j, level)
	}
}

// pass gives a level to the members that lack it, as far as the batch's limit allows.
func (s *Store) pass(k key, j *junction, level int) {
	members := s.next.definitions.members(k.index)
	for ; int(j.passed[level]) < len(members); j.passed[level]++ {
		if s.allowance == 0 {
			s.walking = true
			return
		}
		s.allowance--
		member := key{k.point, members[j.passed[level]]}
		n := s.nodes.get(member)
		if n == nil && s.graph.Exists(ID{k.point, s.next.definitions.indexed[member.index].Name}) {
			n = s.enter(member, true)
		}
		if n != nil && !n.detached {
			s.spread(n, level, +1)
		}
	}
}

// withdraw takes a level back from the members that have it, as far as the batch's limit allows.
func (s *Store) withdraw(k key, j *junction, level int) {
	members := s.next.definitions.members(k.index)
	for j.passed[level] > 0 {
		if s.allowance == 0 {
			s.withdrawing = true
			return
		}
		s.allowance--
		j.passed[level]--
		if n := s.nodes.get(key{k.point, members[j.passed[level]]}); n != nil && !n.detached {
			s.spread(n, level, -1)
		}
	}
	if lowestLevel(j.levels) < 0 && lowestLevel(j.passed) < 0 {
		s.junctions.remove(k)
	}
}

// resumeWalks goes on with the walks that an earlier batch left unfinished.
func (s *Store) resumeWalks() {
	if s.walking {
		s.walking = false
		s.eachLevel(true, s.pass)
	}
}

// resumeWithdrawals does the same for withdrawals.
func (s *Store) resumeWithdrawals() {
	if s.withdrawing {
		s.withdrawing = false
		s.eachLevel(false, s.withdraw)
	}
}

// eachLevel visits every level of every junction that is reached by a path, or else every one that is not.
func (s *Store) eachLevel(reached bool, visit func(k key, j *junction, level int)) {
	// Junctions come and go meanwhile.
	keys := make([]key, 0, s.junctions.count)
	for k := range s.junctions.all() {
		keys = append(keys, k)
	}
	for _, k := range keys {
		j := s.junctions.get(k)
		for level := 0; j != nil && level < len(j.levels); level++ {
			if (j.levels[level] > 0) == reached {
				visit(k, j, level)
			}
		}
	}
}

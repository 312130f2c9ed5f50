package datastore

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"gyre/datastore/internal/pb"
)

// filled is a frozen table in which each index has itself as its value.
func filled(size int) *table[int] {
	full := &table[int]{}
	for i := range size {
		full.set(key{index: uint32(i)}, &i)
	}
	full.freeze()
	return full
}

func (b *branch[V]) recount() (bytes int) {
	if b == nil {
		return 0
	}
	if b.shift != 0 {
		for _, child := range b.children {
			bytes += child.recount()
		}
	}
	return bytes + b.bytes()
}

func TestNoAmendmentReachesAnEarlierCopy(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var live table[int]
	model := map[key]*int{}
	var copies []table[int]
	var models []map[key]*int
	amended := 0
	for step := range 20_000 {
		k := key{r.Int64N(2), pick(r, []uint32{r.Uint32N(40), r.Uint32N(40), 1000 * r.Uint32N(3)})}
		if r.IntN(20) == 0 {
			require.True(t, model[k] == live.remove(k))
			delete(model, k)
		} else {
			require.True(t, model[k] == live.amend(k, &step, pick(r, []int{1, 100})))
			model[k] = &step
			amended += min(live.bottom(k).amended(), 1)
		}
		if r.IntN(8) == 0 {
			copies, models = append(copies, live), append(models, maps.Clone(model))
			live.freeze()
		}
	}
	require.Greater(t, amended, 5000, "the test must reach amendments")
	require.Equal(t, live.root.recount(), live.bytes)
	for i, frozen := range copies {
		require.True(t, maps.Equal(models[i], maps.Collect(frozen.all())), "copy %d", i)
		for k, value := range models[i] {
			require.True(t, value == frozen.get(k), "copy %d", i)
		}
	}
}

func TestMostReplacementsCopyNoBranch(t *testing.T) {
	live, copied := filled(5000), 0
	for step := range 10 * (maxAmendments + 1) {
		root := live.root
		live.amend(key{index: uint32(step % fanOut)}, &step, 1)
		if live.freeze(); live.root != root {
			copied++
		}
	}
	assert.Equal(t, 10, copied)
}

func TestOnlyALargeFamilyIsAmendedInALeafOfItsOwn(t *testing.T) {
	for width, want := range map[int]int{2: 0, 40: 2} {
		s := started(t, fanToy(width), nil, 1, "+1/scatter")
		for state := range State(3) {
			u := TaskUpdate{ID: id("1/scatter"), Phase: Active, Status: Status{State: state + 1}}
			require.NoError(t, s.Apply(&Batch{Tasks: []TaskUpdate{u}}))
		}
		assert.Equal(t, want, s.next.familyProxies.bottom(key{1, rootIndex}).amended(), "%d members", width)
	}
}

func TestAnAmendmentTooLateForItsStampCopiesTheLeaf(t *testing.T) {
	live := filled(fanOut)
	live.amend(key{}, new(1), 1)
	live.epoch += maxAge
	before := *live
	live.freeze()
	live.amend(key{}, new(2), 1)
	assert.Equal(t, 1, *before.get(key{}))
	assert.Equal(t, 2, *live.get(key{}))
}

func TestALeafKeepsFewReplacedValuesAliveAndNoneOfARemovedKey(t *testing.T) {
	var live table[TaskProxy]
	var given []weak.Pointer[TaskProxy]
	alive := func() (count int) {
		runtime.GC()
		for _, value := range given {
			if value.Value() != nil {
				count++
			}
		}
		return count
	}
	most := 0
	for step := range 3 * fanOut {
		value := &TaskProxy{}
		given = append(given, weak.Make(value))
		live.amend(key{index: uint32(step % fanOut)}, value, 1)
		live.freeze()
		most = max(most, alive())
	}
	assert.Equal(t, fanOut+maxAmendments, most)
	require.Greater(t, alive(), fanOut)
	live.remove(key{})
	assert.Equal(t, fanOut-1, alive())
	runtime.KeepAlive(&live)
}

// stir changes a few tasks of a fan, whose leaves are full enough to be amended.
func stir(t testing.TB, r *rand.Rand, s *Store, width int) {
	b, work := &Batch{}, names("work", width)
	for range 1 + r.IntN(5) {
		u := TaskUpdate{ID: ID{1, pick(r, work)}, Phase: pick(r, []Phase{Active, Active, Inactive})}
		u.State = State(r.IntN(StateCount))
		b.Tasks, b.Jobs = append(b.Tasks, u), append(b.Jobs, JobUpdate{u.ID, &Job{Submit: 1, State: u.State}})
	}
	require.NoError(t, s.Apply(b))
}

func TestASnapshotStaysTheSameWhileItsLeavesAreAmended(t *testing.T) {
	const width = 40
	r, s := rand.New(rand.NewPCG(5, 6)), started(t, fanToy(width), nil, 1, "+1/scatter")
	cursor, replayed := s.Subscribe(), picture{}
	var readers sync.WaitGroup
	for range 300 {
		stir(t, r, s, width)
		snapshot := s.Snapshot()
		want := pictureOf(snapshot)
		if delta := cursor.Poll(); delta != nil {
			replayed.replay(t, delta)
		}
		requireSame(t, want, replayed, "the deltas")
		readers.Go(func() { assert.True(t, maps.Equal(want, pictureOf(snapshot)), "during later batches") })
		t.Cleanup(func() { requireSame(t, want, pictureOf(snapshot), "after them") })
	}
	readers.Wait()
}

func TestARefusedDeltaLeavesNothingInAMirrorsLeaves(t *testing.T) {
	const width = 40
	r, s, m := rand.New(rand.NewPCG(7, 8)), started(t, fanToy(width), nil, 1, "+1/scatter"), NewMirror()
	cursor := s.Subscribe()
	require.NoError(t, m.Apply(marshal(t, cursor.Poll())))
	for range 50 {
		stir(t, r, s, width)
		good := marshal(t, cursor.Poll())
		var delta pb.Delta
		require.NoError(t, proto.Unmarshal(good, &delta))
		delta.Cycles[0].Tasks[0].Definition = s.Snapshot().Definition("work000020").index
		delta.Cycles[0].Tasks[0].Revision++
		bad, err := proto.Marshal(&delta)
		require.NoError(t, err)
		require.ErrorContains(t, m.Apply(bad), "checksum")
		require.NoError(t, m.Apply(good))
		requireSame(t, pictureOf(s.Snapshot()), pictureOf(m.Snapshot()), "the mirror")
	}
}

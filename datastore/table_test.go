package datastore

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableMatchesAMapAndItsCopiesNeverChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	points := []int64{math.MinInt64, -17, -1, 0, 1, 15, 16, 1893456000, 1893477600, math.MaxInt64}
	randomKey := func() key { return key{pick(r, points), r.Uint32N(pick(r, []uint32{3, 40, 70000}))} }
	check := func(got *table[int], want map[key]*int) {
		keys := slices.SortedFunc(maps.Keys(want), key.compare)
		require.Equal(t, len(keys), got.count)
		for _, bounds := range [][2]key{{firstKey, lastKey}, {randomKey(), randomKey()}} {
			var wanted, found []key
			for _, k := range keys {
				if k.compare(bounds[0]) >= 0 && k.compare(bounds[1]) < 0 {
					wanted = append(wanted, k)
				}
			}
			for k, value := range got.between(bounds[0], bounds[1]) {
				found = append(found, k)
				require.Same(t, want[k], value)
			}
			require.Equal(t, wanted, found)
		}
		if first, last := got.ends(); len(keys) > 0 {
			require.Same(t, want[keys[0]], first)
			require.Same(t, want[keys[len(keys)-1]], last)
		}
	}
	var live, frozen table[int]
	model, frozenModel := map[key]*int{}, map[key]*int{}
	for step := range 6000 {
		k := randomKey()
		require.True(t, model[k] == live.get(k))
		if r.IntN(5) < 2 {
			value := &step
			require.True(t, model[k] == live.set(k, value))
			model[k] = value
		} else {
			require.True(t, model[k] == live.remove(k))
			delete(model, k)
		}
		if step%50 == 0 {
			check(&live, model)
			check(&frozen, frozenModel)
			frozen, frozenModel = live, maps.Clone(model)
			live.freeze()
		}
	}
	for k := range model {
		live.remove(k)
	}
	require.Nil(t, live.root)
	require.Zero(t, live.bytes)
}

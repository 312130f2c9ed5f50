package datastore

import (
	"hash/maphash"
	"math/bits"
)

// nameIndex finds definitions by name. It is a hash table with linear probing. Unlike a Go map, it
// gives the collector nothing to follow, and lets a look-up be taken in steps: see prefetch.go.
type nameIndex struct {
	definitions []Definition
	seed        maphash.Seed
	// A slot is 0 if it is free. Otherwise its bits within mask are a position in definitions, from 1,
	// and the rest are those of the name's hash. The slots are replaced by a reload.
	slots []uint32
	mask  uint32
}

// newNameIndex also gives the first definition whose name was taken already, if there is one.
func newNameIndex(definitions []Definition) (x nameIndex, repeated *Definition) {
	x = nameIndex{
		definitions: definitions, seed: maphash.MakeSeed(),
		slots: make([]uint32, 2*len(definitions)+1), mask: 1<<bits.Len(uint(len(definitions))) - 1,
	}
	for i := range definitions {
		hash := x.hash(definitions[i].Name)
		d, at := x.find(definitions[i].Name, hash)
		if d != nil {
			return x, &definitions[i]
		}
		x.slots[at] = uint32(hash)&^x.mask | uint32(i+1)
	}
	return x, nil
}

// get finds a definition, or gives nil.
func (x *nameIndex) get(name string) *Definition {
	if len(x.definitions) == 0 {
		return nil
	}
	d, _ := x.find(name, x.hash(name))
	return d
}

func (x *nameIndex) hash(name string) uint64 { return maphash.String(x.seed, name) }

// home is the first slot to try for a hash.
func (x *nameIndex) home(hash uint64) int { return int(hash >> 32 * uint64(len(x.slots)) >> 32) }

// find gives a definition and its slot, or nil and the free slot where it would go.
func (x *nameIndex) find(name string, hash uint64) (*Definition, int) {
	d, at := x.candidate(hash, x.home(hash))
	for d != nil && d.Name != name {
		d, at = x.candidate(hash, at+1)
	}
	return d, at
}

// candidate is like find, but starts from any slot and compares only hashes.
func (x *nameIndex) candidate(hash uint64, at int) (*Definition, int) {
	for ; ; at++ {
		if at == len(x.slots) {
			at = 0
		}
		switch slot := x.slots[at]; {
		case slot == 0:
			return nil, at
		case (slot^uint32(hash))&^x.mask == 0:
			return &x.definitions[slot&x.mask-1], at
		}
	}
}

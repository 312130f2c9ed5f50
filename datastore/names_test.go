package datastore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesAreFoundAtEverySize(t *testing.T) {
	assert.Nil(t, new(nameIndex).get("a"))
	for size := range 70 {
		var definitions []Definition
		for _, name := range names("tâche", size) {
			definitions = append(definitions, Definition{Name: name})
		}
		index, repeated := newNameIndex(definitions)
		require.Nil(t, repeated)
		for i, name := range names("tâche", size+20) {
			if i < size {
				require.Same(t, &definitions[i], index.get(name))
			} else {
				require.Nil(t, index.get(name))
			}
		}
		require.Nil(t, index.get(""))
	}
}

func TestANameIsNotTakenForAnotherWithTheSameHash(t *testing.T) {
	index, _ := newNameIndex([]Definition{{Name: "a"}})
	found, _ := index.find("b", index.hash("a"))
	assert.Nil(t, found)
}

// Package batch lets package transfer move many keys in one round trip to a
// store across a network, without either package importing the other.
package batch

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// A chunk is closed once it reaches either bound, so that no write holds up a
// server and no hash has to fit in memory.
const (
	ChunkFields = 512
	ChunkBytes  = 256 << 10
)

// Chunk is a string, a whole hash, or some of the fields of a hash. Each of
// its Whens is Never or absolute, so time spent on the way changes nothing.
type Chunk struct {
	Key    string
	When   expiry.When // the key's own deadline
	Value  string      // of a string
	Fields []Field     // of a hash; a string has none
	// Partial adds the fields to the hash. Otherwise the chunk replaces
	// whatever the key holds.
	Partial bool
}

// Field is one field of a [Chunk].
type Field struct {
	Name, Value string
	When        expiry.When
}

// Peer reads and writes many keys at once.
type Peer interface {
	// Read returns those keys that it can read as one small chunk each. The
	// rest, which may be large, missing or of a foreign type, are left to
	// ordinary calls.
	Read(keys []string) (chunks []Chunk, rest []string, err error)
	// Write stores the chunks in any order, each one atomically, but that a key
	// of a migrating slot is missing for a moment while it is replaced.
	Write(chunks []Chunk) error
}

// Seam is embedded by a store that has a [Peer]. It adds no exported method.
type Seam struct {
	owner store.Commands
	peer  Peer
}

// NewSeam returns the Seam for owner to embed.
func NewSeam(owner store.Commands, peer Peer) Seam { return Seam{owner, peer} }

func (s Seam) batchSeam() Seam { return s }

// PeerOf returns the Peer of c, if it has one. A type that embeds a store has
// none, because going round it would skip the methods that it overrides.
func PeerOf(c store.Commands) (Peer, bool) {
	holder, ok := c.(interface{ batchSeam() Seam })
	if !ok || holder.batchSeam().owner != c {
		return nil, false
	}
	return holder.batchSeam().peer, true
}

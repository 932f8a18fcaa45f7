package flight

import (
	"context"
	"sync"
	"time"

	"github.com/wilt/wilt/expiry"
)

// Entry is a key that holds a string, or a field.
type Entry struct {
	Key, Field string
	IsField    bool
}

// Loader is store.Loader.
type Loader = func(context.Context) (string, expiry.When, error)

// Absence is a loader's word that there is no such thing.
type Absence struct {
	For time.Duration // not negative
	Err error         // what callers get
}

func (a *Absence) Error() string { return a.Err.Error() }
func (a *Absence) Unwrap() error { return a.Err }

// Site is where a table's entries are kept. Its lock guards the table and the
// claims, and is held for its other methods.
type Site interface {
	sync.Locker
	// Claim begins a claim. The entry has no other that stands.
	Claim(Entry) Claim
	// Go runs fn on a new goroutine, or says that the site is closed.
	Go(fn func()) error
}

// Claim is the right to store an entry. It is lost to any write or deletion that
// the site sees.
type Claim interface {
	// Lost and Release need the site's lock. A released claim is lost.
	Lost() bool
	Release()

	// Peek and Store must not have the lock. Peek reads the entry, and counts no
	// hit or miss.
	Peek(context.Context) (value string, found bool, err error)
	// Store writes a result, unless the claim is lost or the entry is not as the
	// load found it. A site that is full drops the result, without an error.
	Store(context.Context, Result) (outcome Outcome, written string, err error)
}

// Result is what a loader has returned.
type Result struct {
	Value string
	When  expiry.When
	// Absent says that there is no value, so that Old must be deleted.
	Absent bool
	// Old is what a refresh replaces, and nil after a miss.
	Old *Item
	// KeepClaim says that a memo is to follow, so the claim must outlast the write.
	KeepClaim bool
}

// Item is an entry as a hit found it.
type Item struct {
	Value string
	TTL   expiry.TTL
}

// ExpiresWithin reports whether the item has at most ahead to live.
func (i Item) ExpiresWithin(ahead time.Duration) bool {
	return i.TTL.HasDeadline() && i.TTL.Remaining() <= ahead
}

// Outcome is what became of a [Result].
type Outcome uint8

// The outcomes.
const (
	Dropped    Outcome = iota
	Superseded         // by a value that has been written, which Store returns
	Stored
)

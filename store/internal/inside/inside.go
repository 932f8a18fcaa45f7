// Package inside gives the packages above store what its users do not get, so
// that store need not export it for good.
package inside

import (
	"errors"
	"io"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/seal"
)

// Of returns the core of a *store.Store or a *store.Tx, or of a struct that
// embeds one. Package store sets it.
var Of func(seal.Sealed) Core

// Core is the inside of a store, or of one transaction on it.
type Core interface {
	// Observe is [change.Feed.Observe].
	Observe(causes change.Cause, observe change.Observer) (stop func())
	// SetLog has every later change appended to log. Nobody else may use the store
	// yet, and its sweeper must have nothing to do.
	SetLog(log change.Log)
	// Log returns what SetLog was given, or nil.
	Log() change.Log
	// Label sets the origin of a transaction's further records.
	Label(origin *change.Origin)
	// Expiring counts the keys that have a deadline of their own, as Stats would.
	Expiring() int64
	// Removed counts what has expired and been evicted, as Redis does.
	Removed() (expiredKeys, expiredFields, evictedKeys int64)
	// Observed reports whether anything observes the store.
	Observed() bool
	// Cap returns MaxBytes, and Redis's name for the nearest policy of eviction.
	Cap() (maxBytes int64, policy string)
	// Warm starts loading keys that are about to be used. It is only a hint.
	Warm(keys [][]byte)
	// Peek is Get that counts as no use. A missing key is empty.
	Peek(key string) (string, error)
	// Touch counts as a read of all that a key holds.
	Touch(key string) (exists bool, err error)
	// Bytes returns the heap that a key's object holds, or ErrNotFound.
	Bytes(key string) (int, error)

	// Closed reports whether the store's Close has begun.
	Closed() bool
	// Reentry is the error for a caller inside one of the store's transactions, or nil.
	Reentry() error
	// SaveAt is Save. It calls instant while it holds every lock.
	SaveAt(w io.Writer, instant func()) error
	// Stage begins the contents of a store that is empty, and that nobody else has.
	Stage() Stage

	// The float increments take and give text, which can have more digits than a
	// float64.
	IncrFloat(key, delta string) (sum string, err error)
	HIncrFloat(key, field, delta string) (sum string, err error)
	IncrExFloatText(key string, delta number.Float, bounds number.Bounds[number.Float], when expiry.When, keepDeadline bool) (value, added string, err error)
}

// Stage rebuilds a store from a snapshot and a log. It reads no clock, and so
// keeps what is due.
type Stage interface {
	// Load adds a snapshot's keys or, after an error, those that came before it.
	Load(snapshot io.Reader, expiries func(*effect.Effect)) error
	// Apply makes one change to the keys.
	Apply(e *effect.Effect) error
	// Bytes is the memory that the keys take.
	Bytes() int64
	// Install ends the stage. It gives the store the keys and its subscribers the
	// untold expiries, unknown to its log. Then it evicts what is over the cap.
	Install(untold []change.Record)
}

// ErrInfinite is wrapped in the overflow of a value that was infinite already.
var ErrInfinite = errors.New("the value is infinite")

// ErrUnwritable is package durable's, and is here so that package command can word it.
var ErrUnwritable = errors.New("writes are refused until the disk works again")

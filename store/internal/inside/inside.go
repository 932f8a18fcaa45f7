// Package inside gives the packages above store what its users do not get, so
// that store need not export it for good.
package inside

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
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
	// Label sets the origin of a transaction's further records.
	Label(origin *change.Origin)
	// Expiring counts the keys that have a deadline of their own, as Stats would.
	Expiring() int64

	// The float increments take and give text, which can have more digits than a
	// float64.
	IncrFloat(key, delta string) (sum string, err error)
	HIncrFloat(key, field, delta string) (sum string, err error)
	IncrExFloatText(key string, delta number.Float, bounds number.Bounds[number.Float], when expiry.When, keepDeadline bool) (value, added string, err error)
}

// ErrInfinite is wrapped in the overflow of a value that was infinite already.
var ErrInfinite = errors.New("the value is infinite")

package store

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// The errors of this package, to be tested with errors.Is. A call that returns
// one has changed nothing. (Package durable adds one error of which that is not so.)
var (
	// ErrNotFound reports a key or field that does not exist, or has expired.
	ErrNotFound = errs.ErrNotFound
	// ErrWrongType reports a string call on a hash, or a hash call on a string.
	ErrWrongType = errs.ErrWrongType
	// ErrInvalidExpiry is [expiry.ErrInvalid].
	ErrInvalidExpiry = expiry.ErrInvalid
	// ErrInvalidArgument reports options or arguments that make no sense.
	ErrInvalidArgument = errs.ErrInvalidArgument
	// ErrNotInteger reports a stored value that is not a decimal int64.
	ErrNotInteger = errs.ErrNotInteger
	// ErrNotFloat reports a stored value that is not a number.
	ErrNotFloat = errs.ErrNotFloat
	// ErrOverflow reports a sum that is outside int64, infinite or NaN.
	ErrOverflow = errs.ErrOverflow
	// ErrTooLarge reports a string past [MaxStringBytes] or a count past [MaxSample].
	ErrTooLarge = errs.ErrTooLarge
	// ErrFull reports a write that does not fit under [Options.MaxBytes].
	ErrFull = errs.ErrFull
	// ErrBacklog reports a write that would add to the events that wait for a handler, when
	// those are at their bound. See [Store.Subscribe].
	ErrBacklog = errs.ErrBacklog
	// ErrClosed reports a call after Close.
	ErrClosed = errs.ErrClosed
	// ErrUndeclaredKey reports a key that its transaction did not declare.
	ErrUndeclaredKey = errs.ErrUndeclaredKey
	// ErrReadOnly reports a write inside [Store.View].
	ErrReadOnly = errs.ErrReadOnly
	// ErrTxDone reports a [Tx] used after its function has returned.
	ErrTxDone = errs.ErrTxDone
	// ErrBadSnapshot reports input that is not a whole, undamaged snapshot of
	// a version that this release can read.
	ErrBadSnapshot = snapshot.ErrBad
	// ErrLoadPanicked reports a [Loader] that panicked.
	ErrLoadPanicked = errs.ErrLoadPanicked
	// ErrLoadsStuck reports a miss for which no load was started, because 50,000 calls of a
	// [Loader] have yet to return although their contexts have ended.
	ErrLoadsStuck = errs.ErrLoadsStuck
)

// unlessNotFound is for the calls to which a miss is an answer.
func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

package store

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// The errors of this package, to be tested with errors.Is. A call that returns
// one has changed nothing. (Package durable adds one error of which that is not so.)
var (
	// ErrNotFound reports a key or field that does not exist, or has expired.
	ErrNotFound = errors.New("not found")
	// ErrWrongType reports a string call on a hash, or a hash call on a string.
	ErrWrongType = errors.New("key holds the wrong type")
	// ErrInvalidExpiry is [expiry.ErrInvalid].
	ErrInvalidExpiry = expiry.ErrInvalid
	// ErrInvalidArgument reports options or arguments that make no sense.
	ErrInvalidArgument = errors.New("invalid argument")
	// ErrNotInteger reports a stored value that is not a decimal int64.
	ErrNotInteger = errors.New("value is not an integer")
	// ErrNotFloat reports a stored value that is not a number.
	ErrNotFloat = errors.New("value is not a float")
	// ErrOverflow reports a sum that is outside int64, infinite or NaN.
	ErrOverflow = errors.New("increment would overflow")
	// ErrTooLarge reports a string past [MaxStringBytes] or a count past [MaxSample].
	ErrTooLarge = errors.New("too large")
	// ErrFull reports a write that does not fit under [Options.MaxBytes].
	ErrFull = errors.New("store is full")
	// ErrClosed reports a call after Close.
	ErrClosed = errors.New("store is closed")
	// ErrUndeclaredKey reports a key that its transaction did not declare.
	ErrUndeclaredKey = errors.New("key not declared in this transaction")
	// ErrReadOnly reports a write inside [Store.View].
	ErrReadOnly = errors.New("transaction is read-only")
	// ErrTxDone reports a [Tx] used after its function has returned.
	ErrTxDone = errors.New("transaction has ended")
	// ErrBadSnapshot reports input that is not a whole, undamaged snapshot of
	// a version that this release can read.
	ErrBadSnapshot = snapshot.ErrBad
	// ErrLoadPanicked reports a [Loader] that panicked.
	ErrLoadPanicked = errors.New("loader panicked")
)

// unlessNotFound is for the calls to which a miss is an answer.
func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

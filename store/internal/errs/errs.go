// Package errs has the errors that the store's internal packages give. Package store
// exports and describes them.
package errs

import (
	"errors"
	"fmt"
)

// The errors of package store.
var (
	ErrNotFound        = errors.New("not found")
	ErrWrongType       = errors.New("key holds the wrong type")
	ErrInvalidArgument = errors.New("invalid argument")
	ErrNotInteger      = errors.New("value is not an integer")
	ErrNotFloat        = errors.New("value is not a float")
	ErrOverflow        = errors.New("increment would overflow")
	ErrTooLarge        = errors.New("too large")
	ErrFull            = errors.New("store is full")
	ErrBacklog         = errors.New("too many events are waiting for a handler")
	ErrClosed          = errors.New("store is closed")
	ErrUndeclaredKey   = errors.New("key not declared in this transaction")
	ErrReadOnly        = errors.New("transaction is read-only")
	ErrTxDone          = errors.New("transaction has ended")
	ErrLoadPanicked    = errors.New("loader panicked")
	ErrLoadsStuck      = errors.New("too many loaders have not returned")
)

// The errors that other packages must tell apart.
var (
	// ErrReentered reports a call that could wait for the transaction that it is made from.
	ErrReentered = fmt.Errorf("%w: the Store was called inside its own transaction; call the Tx", ErrInvalidArgument)
	// ErrInfinite is the overflow of a value that was infinite already.
	ErrInfinite = fmt.Errorf("%w: the value is infinite", ErrOverflow)
	// ErrUnwritable is that of package durable.
	ErrUnwritable = errors.New("writes are refused until the disk works again")
)

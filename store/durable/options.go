package durable

import (
	"errors"
	"fmt"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/inside"
)

// The errors that this package adds to those of package store. Test for them
// with errors.Is.
var (
	// ErrLocked reports a directory that another store has open.
	ErrLocked = errors.New("in use by another store")
	// ErrDamaged reports a file that is missing, or not as it was written, in a
	// way that no crash explains. See [Salvage].
	ErrDamaged = wal.ErrDamaged
	// ErrUncertain reports a call that was in flight when the disk failed. Unlike
	// any other error, it leaves the call's change in memory. The change lasts if
	// the store recovers before its process ends. It wraps the disk's error.
	ErrUncertain = errors.New("the disk failed, so this change may not last")
	// ErrUnwritable reports a write that was refused, and changed nothing, because
	// the store has yet to recover from a failure of the disk. It wraps the disk's
	// error.
	ErrUnwritable = inside.ErrUnwritable
)

// Sync says when writes are made safe from a power cut.
type Sync uint8

const (
	// SyncEverySecond syncs in the background, so no call waits for the disk.
	SyncEverySecond Sync = iota
	// SyncAlways syncs before a write returns. Concurrent writes share a sync.
	SyncAlways
)

// Options configures a durable store. The zero value works.
type Options struct {
	// Store configures the store in memory. It need not be the same at each Open.
	Store store.Options

	// Sync says what a power cut may lose.
	Sync Sync

	// OnExpired hears of each expiry at least once, also of those that fell while
	// the store was closed. An expiry is told again only if a crash or a failure of
	// the disk came before its handling was safe.
	//
	// It is called as a handler of [store.Store.Subscribe] is, and perhaps before
	// Open has returned. It may write to the store that it is given, also during
	// Close; a crash that loses those writes has the expiry told again. It is not
	// called while writes are refused. It cannot be combined with DropEvents.
	OnExpired func(*store.Store, store.Event)

	// LockWait is how long Open waits for another store to close the directory,
	// as the last process may still be doing in a restart.
	LockWait time.Duration
}

func (o Options) check() error {
	var problem string
	switch {
	case o.Sync > SyncAlways:
		problem = "Sync is not a mode"
	case o.LockWait < 0:
		problem = "LockWait is negative"
	case o.OnExpired != nil && o.Store.DropEvents:
		problem = "OnExpired must hear every expiry, so Store.DropEvents cannot be set"
	default:
		return nil
	}
	return fmt.Errorf("%w: Options.%s", store.ErrInvalidArgument, problem)
}

// sizes is what only tests vary.
type sizes struct {
	segment int
	// slack is how long a log may grow, whatever the snapshot's size, before it is
	// compacted. At twice that, writers wait. With the segments at either end, the
	// promise is 64 MiB.
	slack int64
}

var realSizes = sizes{segment: 4 << 20, slack: 24 << 20}

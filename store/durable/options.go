package durable

import (
	"errors"
	"fmt"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/osfile"
)

// The errors that this package adds to those of package store. Test for them
// with errors.Is.
var (
	// ErrLocked reports a directory that another store has open.
	ErrLocked = osfile.ErrLocked
	// ErrDamaged reports a file that is missing, or not as it was written, in a
	// way that no crash explains. See [Salvage].
	ErrDamaged = wal.ErrDamaged
	// ErrUncertain reports a call that was in flight when the disk failed, or whose
	// context ended while it waited for the disk. Unlike any other error, it leaves the
	// call's change in memory. The change lasts if the disk takes it before the process
	// ends. It wraps the error of the disk or the context.
	ErrUncertain = errors.New("this change may not last")
	// ErrUnwritable reports a write that was refused, and changed nothing, because the
	// disk is full or has failed. It wraps the disk's error.
	ErrUnwritable = errs.ErrUnwritable
)

// Sync says when writes are made safe from a power cut.
type Sync uint8

const (
	// SyncEverySecond syncs in the background, so no call waits for a sync.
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

	// OnExpired hears of each expiry at least once, also of those that fell while the
	// store was closed. The directory remembers that it has a listener, so a run without
	// OnExpired keeps its expiries for the next run that has one. An expiry is told again
	// if the handler panics, or if a crash or a failure of the disk comes before its
	// handling is safe.
	//
	// It is called as a handler of [store.Store.Subscribe] is, and perhaps before
	// Open has returned. It may write to the store that it is given, also during
	// Close; a crash that loses those writes has the expiry told again. It is not
	// called while writes are refused. It cannot be combined with DropEvents.
	OnExpired func(*store.Store, store.Event)

	// NoListener says that the directory's expiries are of no more use to anybody. Open
	// drops those that were kept for OnExpired, and none is kept until an Open has a
	// handler again.
	NoListener bool

	// LockWait is how long Open waits for another store to close the directory, as
	// the old process does in a deploy. Meanwhile Open loads the data and follows the
	// other's writes, so that it is ready as soon as the other has gone.
	LockWait time.Duration

	// ReadOnly gives a view of the directory as it is now, with every write that has been
	// acknowledged. It takes no lock, changes no file, and does not show later writes.
	// Its own writes fail with [store.ErrReadOnly].
	ReadOnly bool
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
	case o.OnExpired != nil && o.NoListener:
		problem = "OnExpired is a listener, so NoListener cannot be set"
	case o.ReadOnly && (o.OnExpired != nil || o.NoListener):
		problem = "ReadOnly cannot record anything, so neither OnExpired nor NoListener can be set"
	default:
		return nil
	}
	return fmt.Errorf("%w: Options.%s", store.ErrInvalidArgument, problem)
}

// sizes is what only tests vary.
type sizes struct {
	segment int
	// reserve is the room that a full disk has left for deletions.
	reserve int64
	// slack is how long a log may grow, whatever the snapshot's size, before it is
	// compacted. At twice that, writers wait. With the reserve, the promise is 64 MiB.
	slack int64
	// small is the most memory that a store can take whose Close compacts it.
	small int64
	// stalled is the most log that can wait for the disk after its callers have ceased to.
	stalled int64
}

var realSizes = sizes{segment: 4 << 20, reserve: 4 << 20, slack: 24 << 20, small: 16 << 20, stalled: 64 << 20}

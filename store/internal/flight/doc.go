// Package flight runs loaders, for the embedded store and for package remote.
//
// As in singleflight, the callers who miss an entry at the same time share one flight. A flight
// has a [Claim] on its entry, which is its right to store a result. A write or a deletion ends
// the claim, so a stale value is never stored over either.
//
// A flight has one or more loads, each a call of a loader on a goroutine of its own. A caller
// waits for the newest. Once a caller has given up on that, it is overdue, and the next caller
// starts another, so a stalled load holds up nobody who comes later. The first load to succeed
// answers all the flight's callers, so one that is merely slow still counts. A failure goes only
// to the callers of that load.
//
// Go cannot end a goroutine, so a load that ignores its cancelled context is stuck until it
// returns. While loads are stuck, new ones are started seldom, and at last not at all: see
// [backoff] and [Group.admit].
//
// A flight may leave a memo, which says for a while that its entry is absent, or is not to be
// refreshed yet.
//
// A [Table] holds the flights and memos of some keys, under the lock of its [Site]. No loader is
// called, and nothing is waited for, under that lock.
package flight

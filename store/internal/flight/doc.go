// Package flight runs loaders, for the embedded store and for package remote.
//
//	entry    a key or a field, missing or about to expire
//	load     one call of a loader, on a goroutine of its own
//	flight   the loads of an entry since it was last written, and the callers who wait for them
//	claim    a flight's right to store its result, which a write or a deletion ends
//	note     what is remembered after a flight: that the entry is absent, or not to be refreshed yet
//	overdue  a load that a caller has given up on, or that has been cancelled, until it returns
//	stuck    a load that has been cancelled, until it returns
//
// A caller waits for the newest load of a flight. Once that is overdue the next
// caller starts another, so a stalled load holds up nobody who comes later. The
// first to succeed answers all the flight's callers, so a load that is merely
// slow still counts. A failure goes only to the callers of that load.
//
// Go cannot end a goroutine, so loads that never return can only be started
// seldom, and at last not at all: see pace and [Group.admit].
//
// A [Table] holds the flights and notes of some keys, under the lock of its
// [Site]. No loader is called, and nothing is waited for, under that lock.
package flight

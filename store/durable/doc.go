// Package durable is a store that survives the end of its process, however that
// comes. One Open and one Close are all that it needs.
//
//	s, err := durable.Open("data", durable.Options{})
//	if err != nil {
//		return err
//	}
//	defer s.Close()
//
// All the data is in memory, as in package store, and reads never touch the disk.
// Each write is also put in a log, which is compacted into a snapshot as it grows.
//
// A call that has returned survives kill -9. A power cut loses about a second of
// calls, or none under [SyncAlways]. What comes back is a state that the store was
// once in, so a call or a transaction is whole or absent.
//
// Two things differ from a store in memory. A write can fail because the disk
// does: see [ErrUncertain] and [ErrUnwritable]. And a change can be read by others
// a moment before it is safe, while the call that made it has yet to return.
//
// docs/durability.md has the promises in full, and docs/formats.md the files.
package durable

// Package shard is one lock's worth of a store.
//
// # Glossary
//
//   - Shard: a table of keys behind a [lock]. A key's hash picks its shard.
//   - Env: the shards of one store, with what they have in common.
//   - Seat: where a reader can hold a lock without writing to it. See [seats].
//   - Key: one call's handle on one key. Its lookups (key.go) alone decide what is
//     alive, and its mutators (mutate.go) alone change an object.
//   - Entry: a string or a field, the unit of expiry and eviction.
//   - Instant: the one time at which a call works. It is read under the lock, and
//     as a rule only if the call meets a deadline. (A step of a scan, which holds one
//     shard after another, reads it first.)
//   - Due: a lower bound on the deadlines of a page, an object or a shard.
//   - Overdue: having a due that has passed, and so perhaps something expired.
//   - Reap: to remove what has expired from one page, and make its due exact.
//   - Purge: to reap until nothing is overdue.
//   - Record: what one mutator did, as package change defines it.
//   - Journal: the records of the call that holds the lock.
//   - Commit: to hand a journal's records to the log and the observers.
//
// # Locking
//
// A call on one key takes its shard's lock: shared to read, exclusive to write. A
// reader that finds its key overdue must remove something, so it lets go and
// takes the lock again exclusively. A transaction, or a call on several keys,
// takes its shards exclusively and in index order, and they share one journal. MGet
// alone takes several as a reader does.
//
// Whoever holds a shard waits for nothing but a later shard, and for the brief
// mutexes of the log, the observers and the eviction policy. It may try any other
// shard. The disk, handlers and eviction are all waited for after unlocking.
//
// # The way of a change
//
// A mutator builds a record only if something wants it, and gives it to
// [Shard.note]. Watches and loads see it there and then. The journal keeps it for
// undo and for the commit, which is the first step of [Shard.Unlock].
package shard

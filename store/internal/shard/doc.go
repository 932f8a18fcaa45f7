// Package shard divides a store's keys among locks, and has all that is done under one.
//
// A [Shard] is a table of keys behind a readers-writer lock, and a [Group] is the shards of one
// store. An entry is a string or a field: what expires, and what is evicted.
//
// # Locking
//
// [Group.Lock] locks a key's shard, looks the key up and fills in a [Key], the handle through
// which a call reads and changes it. A shard is held shared to read, and exclusively to write.
// A reader who finds that something under its key may have expired must remove it, so Lock then
// takes the shard again exclusively. [Group.TryGet] is the fast path, which reads one entry
// without a handle.
//
// A transaction, or a call on several keys, takes its shards in index order with
// [Group.LockAll], and gets its handles from [Group.Open].
//
// Whoever holds a shard waits for nothing but a later shard, and for the brief mutexes of the
// log, the listeners and the eviction policy. It may try any other shard. The disk, handlers
// and eviction are all waited for after unlocking.
//
// # Time
//
// A call works at one instant, which it reads under its lock, and as a rule only if it meets a
// deadline. Its lookups (key.go) remove what has expired by then (expire.go), as far as the
// answer needs. A page, an object and a shard each know a lower bound on their deadlines, so
// most calls find with one comparison that nothing has expired.
//
// # The way of a change
//
// The mutators (mutate.go) alone change an object. Each describes its work in a change record,
// if anything wants one. Watches and claims see the record there and then. The [Journal] keeps
// it for a rollback and for the commit, which is the first step of [Shard.Unlock].
package shard

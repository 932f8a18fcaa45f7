// Package engine runs a store's calls: it locks their keys, admits their writes, and commits
// them. Package store writes each operation on top of it, and the packages beside store reach
// it with [Of].
//
// A [DB] is one store. A [Caller] is whoever makes calls on it: the store itself, the store
// bound to a context, or a transaction. An operation on one key has one of two shapes:
//
//	k, err := caller.Read(key, Hash)          k, err := caller.Write(key, Hash, when, size)
//	if err != nil { return err }              if err != nil { return err }
//	defer k.Release()                         defer k.Commit(&err)
//
// Read holds the key's shard shared, and Write exclusively. In a transaction, which holds its
// shards from start to end, they take no lock.
//
// # The way of a write
//
//  1. [Caller.Write] locks the shard and looks the key up. It refuses a bad deadline, a write
//     that the log, a full event queue or the cap cannot take, and a key of the wrong type.
//     Nothing has changed yet. If it must wait for room, it unlocks first and then begins anew.
//  2. The operation changes the key through the handle, which cannot fail.
//  3. [Key.Commit] hands the change records to the log and the listeners, and unlocks.
//  4. With no lock held, Commit evicts what is over the cap, waits for the disk, and waits for
//     the handlers that the write has given events and that are behind.
package engine

// Package store is an in-memory store of strings and hashes in which keys and
// single hash fields expire, with the semantics of Redis.
//
//	s, err := store.New(store.Options{})
//	...
//	defer s.Close()
//
//	s.HSet("logins:ada", "phone", token, expiry.After(30*time.Minute))
//	token, err := s.HGet("logins:ada", "phone") // ErrNotFound once it has expired
//
// # Keys, fields and deadlines
//
// A key holds a string or a hash, and a hash maps field names to strings. Any
// bytes will do for all three. A key and each field can have a deadline, which
// every write sets with an [expiry.When].
//
// From the millisecond of its deadline on, an entry is absent for every call. A
// hash ends with its last field. A background sweeper frees the memory, but no
// reply ever depends on whether it has run.
//
// # Finding a method
//
// Methods are named after Redis commands, and each one's comment lists the
// commands that it stands for. What Redis spells as variants (EXPIRE, PEXPIRE,
// EXPIREAT) is one method that takes a When.
//
//	Get, Set, Expire, TTL ...        one key
//	MGet, MSet ...                   several keys, in one step
//	HGet, HSet, HExpire, HTTL ...    one field
//	HMGet, HMSet, HMExpire ...       several fields, in one step
//	...NX, ...XX                     only if absent, only if present
//
// A call that fails has changed nothing. Test its error with errors.Is.
//
// # Beyond single calls
//
//   - [Store.Update] and [Store.View] are transactions.
//   - [Store.Subscribe] tells of each expiry exactly once, with the last value,
//     and of writes if asked.
//   - [Options.MaxBytes] caps the memory, and [EvictCold] makes that a cache.
//   - [Store.GetOrLoad] and [Store.HGetOrLoad] fill a cache on a miss.
//   - [Store.Save] and [Store.Restore] write and read snapshots. To survive
//     kill -9, open the store with package durable.
//   - [Store.Stats] has sizes and counters.
//   - [Backend] is the part that package remote also offers, on Redis or Valkey. The
//     packages session, ratelimit, queue and typed are built on it.
//
// # Returned strings
//
// The store copies what it is given. What it returns is not copied: a string
// points into the store's memory, which never changes under it. Such a string
// keeps the fields stored beside it, a few hundred bytes as a rule, from being
// collected, and a string's value keeps its key. A key or a field's name never keeps
// a large value. Use strings.Clone on small values that you keep by the thousand.
//
// # Testing
//
// Give the store a mock clock, move it, and call [Store.Sweep] if the test looks
// at events. Or make the store inside testing/synctest with the default clock,
// and sleep.
package store

// Package remote is [store.Commands] on Redis 7.4 or Valkey 9.0 and later,
// whether one server, a Sentinel group or a cluster. Code that takes a
// store.Commands moves there by a change of constructor:
//
//	s, err := store.New(store.Options{})
//	s, err := remote.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}))
//
// Keys are the server's ordinary strings and hashes, so other clients can
// share them. Package transfer moves data in and out. Update, Subscribe,
// GetOrLoad, Save and Stats are not in store.Commands, and do not carry over.
//
// # Calls
//
// Results and errors are those described on [store.Store]. A call is atomic
// and as a rule one round trip: a plain command where that is exact, and
// otherwise a Lua script with the effect of the commands that its method
// names. So the client needs the right to EVAL and EVALSHA.
//
// In a cluster, the keys of one call must share a hash tag, as "{user:1}:name"
// and "{user:1}:cart" do. Keys, Scan, DBSize, RandomKey and FlushAll cover
// every master, one after another.
//
// # Failures
//
// A failed connection is an error, never a miss. A write is never sent a
// second time after the server may have run it, whatever retries the client is
// set up for. So after a network error or a timeout it has been applied once
// or not at all, and whether to repeat it is the caller's choice. Reads are
// retried as the client's options say. A server that is out of memory gives
// [store.ErrFull].
//
// # Time
//
// The server's clock decides what has expired, and may keep an entry through
// the millisecond of its deadline. Until the server's sweeper has run, DBSize
// counts expired keys; Keys, Scan and RandomKey list a hash whose fields have
// all expired; and on Valkey, HLen of a hash of over 512 fields counts the
// expired ones. No other call sees what has expired.
package remote

// Package remote is a [store.Backend] on Redis or Valkey, whether one server, a
// Sentinel group or a cluster. It is tested on Redis 8.8 and Valkey 9.1. Code
// that takes a store.Backend moves there by a change of constructor:
//
//	s, err := store.New(store.Options{})
//	s, err := remote.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}))
//
// Keys are the server's ordinary strings and hashes, so other clients can
// share them. Package transfer moves data in and out. Subscribe, Save and Stats
// are not in store.Backend, and do not carry over.
//
// # Calls
//
// Results and errors are those described on [store.Store]. A call is atomic
// and as a rule one round trip: a plain command where that is exact, and
// otherwise a Lua script with the effect of the commands that its method
// names. docs/outgrowing.md lists the commands that a user needs.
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
// retried as the client's options say. Over TLS, keep the client's
// ConnMaxIdleTime below the server's idle timeout, or one write fails for each
// connection that the server has closed.
//
// A call that the server refuses has changed nothing. A refusal that may pass,
// such as TRYAGAIN, LOADING, CLUSTERDOWN or a timeout of the pool, is retried
// for five seconds. A server that is out of memory gives [store.ErrFull].
//
// # Time
//
// The server's clock decides what has expired, and may keep an entry through
// the millisecond of its deadline. Until the server's sweeper has run, DBSize
// counts expired keys; Keys, Scan and RandomKey list a hash whose fields have
// all expired; such a hash exists for every call if it has over 4,096 fields;
// and [Store.HLen] of a large hash counts expired ones. No other call sees what
// has expired.
package remote

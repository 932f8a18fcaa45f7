// Package remote is a [store.Backend] on Redis or Valkey, for a service that has
// outgrown one process. Code that takes a store.Backend moves there by a change of
// constructor:
//
//	s, err := store.New(store.Options{})
//	s, err := remote.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}))
//
// It works with one server, a Sentinel group or a cluster, and is tested on Redis 8.8
// and Valkey 9.1. Keys are the server's ordinary strings and hashes, so other clients
// can share them. Package transfer moves data in and out. docs/outgrowing.md has the
// rights that a user needs, the cost of each call, and what does not carry over.
//
// # Calls
//
// Results and errors are those described on [store.Store], whether or not the server
// has swept what has expired. The server's clock decides what has, and may keep an
// entry through the millisecond of its deadline.
//
// A call on named keys is atomic, and as a rule one round trip. It is a plain command
// where that is exact, and otherwise a Lua script with the effect of the commands that
// its method names. In a cluster, its keys must share a hash tag, as "{user:1}:name"
// and "{user:1}:cart" do. Keys, Scan, DBSize, RandomKey and FlushAll cover every master.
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
package remote

// Package transfer moves data between stores, with every key and field
// deadline exact to the millisecond:
//
//	totals, err := transfer.Copy(ctx, onRedis, embedded, transfer.Options{Pattern: "session:*"})
//
// [Copy] goes from any [store.Commands] to any other, so into Redis, Valkey or
// a cluster through package remote, and back. [Export] turns a snapshot into
// commands for redis-cli --pipe. The package compiles no Redis client.
//
// A key replaces the destination's key of the same name, and other keys there
// are left alone. Deadlines travel as absolute times, so what expires on the
// way is dropped. A large hash goes in chunks, each with all its deadlines: a
// transfer that is cut short leaves nothing that outlives its deadline, and
// running it again completes it.
package transfer

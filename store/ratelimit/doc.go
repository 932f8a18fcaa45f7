// Package ratelimit limits how often each client may do something. It counts in
// a [store.Backend], so the replicas of a service that share a Redis share the
// limit, and their own clocks do not matter.
//
//	limiter, err := ratelimit.New(backend, ratelimit.Options{Limit: 5, Window: time.Minute})
//	result, err := limiter.Allow(ctx, "ada")
//	if err == nil && !result.Allowed {
//		// Refuse, and say result.RetryAfter.
//	}
//
// A client is any string. It has one key, so it works on a cluster, and that key
// expires once the client is idle.
//
// [Counter] lets the middleware github.com/go-chi/httprate count in a backend.
package ratelimit

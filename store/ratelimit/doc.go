// Package ratelimit limits how often each client may do something. It counts in
// a [store.Backend], so the replicas of a service that share a Redis share the
// limit, and their own clocks do not matter.
//
//	limiter, err := ratelimit.New(backend, ratelimit.Options{Limit: 100, Window: time.Minute})
//	handler = limiter.Middleware(nil)(handler) // 100 requests a minute from each IP address
//
// Outside a middleware, ask the limiter yourself:
//
//	result, err := limiter.Allow(ctx, "ada")
//	if err == nil && !result.Allowed {
//		// Refuse, and say result.RetryAfter.
//	}
//
// A client is any string. It has one key, so it works on a cluster, and that key
// expires once the client is idle. [Options] chooses between a fixed window, a
// sliding window and a token bucket.
//
// [Counter] lets the middleware github.com/go-chi/httprate count in a backend.
package ratelimit

// Package expiry says when a key or a field of a store expires.
//
//	s.Set("code", "492817", expiry.After(10*time.Minute))
//	s.Expire("code", expiry.At(midnight), expiry.LT) // only if that is earlier
//	ttl, err := s.TTL("code")
//
// A write takes a [When], which says when the entry goes. A change of deadline
// also takes a [Cond], which says whether to make it, and answers with a
// [Result]. A question about a deadline is answered with a [TTL].
//
// Time is counted in whole Unix milliseconds, and an entry is gone from the
// millisecond of its deadline on.
package expiry

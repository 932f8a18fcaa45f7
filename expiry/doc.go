// Package expiry is the vocabulary of deadlines.
//
// A write takes a [When], which says when the entry goes. A change of deadline
// also takes a [Cond], which says whether to make it, and answers with a
// [Result]. A question about a deadline is answered with a [TTL].
//
// Time is counted in whole Unix milliseconds, and an entry is gone from the
// millisecond of its deadline on.
package expiry

package ratelimit

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// tokenBucket holds size tokens, and gains limit of them in each window. A
// client's key is its level, and expires when the bucket is full again.
//
// A token has window parts, and each millisecond adds limit parts. So no rate is
// rounded, but products need 128 bits.
type tokenBucket struct{ size, limit, window int64 }

// level is what a bucket held at a Unix millisecond.
type level struct{ tokens, parts, at int64 }

func (b tokenBucket) decide(backend store.Backend, key string, r request) (a answer, err error) {
	err = backend.Atomically([]string{key}, func(tx store.Commands) error {
		clock, err := tx.Time()
		if err != nil {
			return err
		}
		now := clock.UnixMilli()
		stored, err := b.read(tx, key, now)
		if err != nil {
			return err
		}
		l := b.refill(stored, now)
		a = answer{Result: Result{Allowed: l.tokens >= r.weight}}
		takes := a.Allowed && !r.peek
		if takes {
			l.tokens -= r.weight
		} else if !a.Allowed {
			a.RetryAfter = duration(b.until(l, r.weight))
		}
		a.Remaining, a.reset = int(l.tokens), duration(b.until(l, min(l.tokens, b.size-1)+1))
		// If the clock has stepped back, the bucket must fill from now on.
		if !takes && stored.at <= now {
			return nil
		}
		return tx.Set(key, fmt.Sprintf("%d %d %d", l.tokens, l.parts, l.at), expiry.AfterMilli(b.until(l, b.size)))
	})
	return a, err
}

func (b tokenBucket) read(tx store.Commands, key string, now int64) (l level, _ error) {
	value, err := tx.Get(key)
	if errors.Is(err, store.ErrNotFound) {
		return level{tokens: b.size, at: now}, nil
	} else if err != nil {
		return l, err
	}
	for _, number := range []*int64{&l.tokens, &l.parts, &l.at} {
		var word string
		word, value, _ = strings.Cut(value, " ")
		if *number, err = strconv.ParseInt(word, 10, 64); err != nil {
			return l, errDamaged
		}
	}
	if l.tokens < 0 || l.tokens >= b.size || l.parts < 0 || l.parts >= b.window {
		return l, errDamaged
	}
	return l, nil
}

func (b tokenBucket) refill(l level, now int64) level {
	elapsed := max(now-l.at, 0)
	if elapsed >= b.until(l, b.size) {
		return level{tokens: b.size, at: now}
	}
	gained, parts := mulAddDiv(elapsed, b.limit, l.parts, b.window)
	return level{tokens: l.tokens + gained, parts: parts, at: now}
}

// until returns the milliseconds that a level takes to reach so many tokens.
func (b tokenBucket) until(l level, tokens int64) int64 {
	if l.tokens >= tokens {
		return 0
	}
	// The millisecond that brings the last missing part is the first that has them all.
	milli, _ := mulAddDiv(tokens-l.tokens-1, b.window, b.window-l.parts-1, b.limit)
	return milli + 1
}

// mulAddDiv divides a*b + c by d. None is negative, and the quotient fits.
func mulAddDiv(a, b, c, d int64) (quotient, remainder int64) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(low, uint64(c), 0)
	q, r := bits.Div64(high+carry, low, uint64(d))
	return int64(q), int64(r)
}

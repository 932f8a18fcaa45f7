package ratelimit_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/ratelimit"
)

// model is the plainest code that gives a limiter's answers.
type model interface {
	ask(now time.Time, n int, counts bool) ratelimit.Result
}

// windowModel lists when each admitted request stops counting.
type windowModel struct {
	ratelimit.Options
	requests []admitted
}

type admitted struct {
	end    time.Time
	weight int
}

func (m *windowModel) ask(now time.Time, n int, counts bool) ratelimit.Result {
	m.requests = slices.DeleteFunc(m.requests, func(r admitted) bool { return !r.end.After(now) })
	left := m.Limit
	for _, r := range m.requests {
		left -= r.weight
	}
	if n > left {
		result := ratelimit.Result{Remaining: left}
		for i := 0; n > left; i++ {
			left, result.RetryAfter = left+m.requests[i].weight, m.requests[i].end.Sub(now)
		}
		return result
	}
	if counts {
		end := now.Add(m.Window)
		if !m.Sliding && len(m.requests) > 0 {
			end = m.requests[0].end
		}
		m.requests, left = append(m.requests, admitted{end, n}), left-n
	}
	return ratelimit.Result{Allowed: true, Remaining: left}
}

// bucketModel counts tokens as a fraction.
type bucketModel struct {
	ratelimit.Options
	tokens big.Rat
	last   time.Time
}

func floor(r *big.Rat) int64 { return new(big.Int).Div(r.Num(), r.Denom()).Int64() }

func (m *bucketModel) ask(now time.Time, n int, counts bool) ratelimit.Result {
	perMilli := big.NewRat(int64(m.Limit), m.Window.Milliseconds())
	m.tokens.Add(&m.tokens, new(big.Rat).Mul(perMilli, big.NewRat(now.Sub(m.last).Milliseconds(), 1)))
	if size := big.NewRat(int64(m.Burst), 1); m.tokens.Cmp(size) > 0 {
		m.tokens.Set(size)
	}
	m.last = now
	after := new(big.Rat).Sub(&m.tokens, big.NewRat(int64(n), 1))
	if after.Sign() < 0 {
		wait := -floor(after.Quo(after, perMilli))
		return ratelimit.Result{Remaining: int(floor(&m.tokens)), RetryAfter: time.Duration(wait) * time.Millisecond}
	}
	if counts {
		m.tokens.Set(after)
	}
	return ratelimit.Result{Allowed: true, Remaining: int(floor(&m.tokens))}
}

func TestAnswersAreExactToTheMillisecond(t *testing.T) {
	for _, options := range []ratelimit.Options{
		{Limit: 7, Window: 20 * time.Millisecond},
		{Limit: 1, Window: time.Millisecond},
		{Limit: math.MaxInt, Window: time.Second},
		{Limit: 7, Window: 20 * time.Millisecond, Sliding: true},
		{Limit: 1, Window: time.Millisecond, Sliding: true},
		{Limit: 150, Window: 200 * time.Millisecond, Sliding: true},
		{Limit: 2000, Window: 3 * time.Second, Sliding: true}, // more pages than a round of a search reads
		{Limit: math.MaxInt, Window: time.Second, Sliding: true},
		{Limit: 3, Window: 100 * time.Millisecond, Burst: 7},
		{Limit: 70, Window: 3 * time.Millisecond, Burst: 1},
		{Limit: math.MaxInt / 3, Window: time.Hour, Burst: math.MaxInt},
	} {
		t.Run(fmt.Sprintf("%d per %v, sliding %t, burst %d", options.Limit, options.Window, options.Sliding, options.Burst), func(t *testing.T) {
			s, now := openWithClock(t)
			limiter, random := must(ratelimit.New(s, options)), rand.New(rand.NewPCG(1, 2))
			var m model = &windowModel{Options: options}
			most := options.Limit
			if options.Burst > 0 {
				m, most = &bucketModel{Options: options}, options.Burst
			}
			refused := 0
			for step := range 8000 {
				n := 1
				if random.IntN(10) == 0 && step%4000 > 1500 {
					n += random.IntN(most)
				}
				require.Equal(t, m.ask(now.Now(), 1, false), must(limiter.Peek(t.Context(), "ada")), "peek at step %d", step)
				result := must(limiter.AllowN(t.Context(), "ada", n))
				require.Equal(t, m.ask(now.Now(), n, true), result, "step %d", step)
				if !result.Allowed {
					refused++
				}
				pause := int64(random.IntN(4))
				if random.IntN(1000) == 0 {
					pause = random.Int64N(options.Window.Milliseconds())
				}
				now.Add(time.Duration(pause) * time.Millisecond)
			}
			assert.Positive(t, refused)
			now.Add(4 * options.Window)
			assert.Empty(t, must(s.Keys("*")), "an idle client costs nothing")
		})
	}
}

package ratelimit_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store/ratelimit"
	"github.com/wilt/wilt/store/transfer"
)

// BenchmarkEmbedded shows the cost of a call against the limit and the weight, for a
// client that has as many requests on record as the limit.
func BenchmarkEmbedded(b *testing.B) {
	eachLimit(b, func(b *testing.B, options ratelimit.Options) {
		s, now := usedUpWithClock(b, options, time.Now())
		eachCall(b, options, func(b *testing.B, c call) {
			limiter := must(ratelimit.New(s, c.options))
			for b.Loop() {
				if c.admitted {
					now.Add(time.Millisecond) // or a sliding window would merge the requests
				}
				c.make(b, limiter)
			}
		})
	})
}

// BenchmarkRedis is BenchmarkEmbedded on Redis. It also reports the server's processor time.
func BenchmarkRedis(b *testing.B) {
	backend, client := openRedis(b)
	eachLimit(b, func(b *testing.B, options ratelimit.Options) {
		if err := backend.FlushAll(); err != nil {
			b.Fatal(err)
		}
		must(transfer.Copy(b.Context(), backend, usedUp(b, options, time.Now()), transfer.Options{}))
		eachCall(b, options, func(b *testing.B, c call) {
			limiter, before := must(ratelimit.New(backend, c.options)), serverSeconds(b, client)
			for b.Loop() {
				c.make(b, limiter)
			}
			b.ReportMetric((serverSeconds(b, client)-before)*1e9/float64(b.N), "server-ns/op")
		})
	})
}

func serverSeconds(b *testing.B, client *redis.Client) float64 {
	return serverInfo(b, client, "CPU", "used_cpu_sys") + serverInfo(b, client, "CPU", "used_cpu_user")
}

func eachLimit(b *testing.B, run func(*testing.B, ratelimit.Options)) {
	for _, k := range kinds {
		for _, limit := range []int{100, 50_000, 1_000_000} {
			options := k.options(limit, 1_000_000*time.Hour) // no request leaves, and no token arrives, meanwhile
			options.Prefix = "api:"
			b.Run(fmt.Sprintf("%s/limit=%d", k, limit), func(b *testing.B) { run(b, options) })
		}
	}
}

type call struct {
	options  ratelimit.Options
	weight   int
	admitted bool
}

func (c call) make(b *testing.B, limiter *ratelimit.Limiter) {
	if must(limiter.AllowN(b.Context(), "ada", c.weight)).Allowed != c.admitted {
		b.Fatal("the call had the other outcome")
	}
}

// eachCall runs the refusals, and then the admissions. Those go to a limiter with the
// same prefix and no practical limit, which has the same requests on record unless it
// is a bucket.
func eachCall(b *testing.B, options ratelimit.Options, run func(*testing.B, call)) {
	roomy := options
	if roomy.Limit = math.MaxInt; roomy.Burst > 0 {
		roomy.Burst = math.MaxInt
	}
	half := options.Limit / 2
	for _, c := range []call{{options, 1, false}, {options, half, false}, {roomy, 1, true}, {roomy, half, true}} {
		b.Run(fmt.Sprintf("admitted=%t/weight=%d", c.admitted, c.weight), func(b *testing.B) {
			b.ReportAllocs()
			run(b, c)
		})
	}
}

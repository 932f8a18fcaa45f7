package lua_test

import (
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/lua"
)

const tokenBucket = `local time = redis.call('TIME')
local now, rate = time[1] + time[2] / 1e6, tonumber(ARGV[1])
local bucket = redis.call('HMGET', 'k', 'tokens', 'at')
local tokens = math.min(rate, (tonumber(bucket[1]) or rate) + (now - (tonumber(bucket[2]) or now)) * rate)
redis.call('HSET', 'k', 'tokens', math.max(tokens - 1, 0), 'at', now)
redis.call('EXPIRE', 'k', 60)
return {tokens >= 1 and 1 or 0, tostring(tokens)}`

func BenchmarkEvalSHA(b *testing.B) {
	for _, run := range []struct{ name, script, key string }{
		{"empty", "return 1", "k"},
		{"unlock", "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0", "k"},
		{"bucket", tokenBucket, "k"},
		{"undeclared", tokenBucket, "other"},
	} {
		b.Run(run.name, func(b *testing.B) {
			c := newClient(b, store.Options{}, lua.Interpreter{})
			args := []string{"EVALSHA", c.do("SCRIPT", "LOAD", run.script), "1", run.key, "100"}
			b.ReportAllocs()
			for b.Loop() {
				if reply := c.Do(args); reply.Kind == command.KindError {
					b.Fatal(reply.Text)
				}
			}
		})
	}
}

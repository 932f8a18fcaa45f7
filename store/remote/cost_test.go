package remote_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/test/redistest"
)

// figure sums the numbers that follow a pattern in a section of INFO.
func figure(t *testing.T, client *redis.Client, section, pattern string) (sum int) {
	info, err := client.Info(t.Context(), section).Result()
	assert.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern+`(\d+)`).FindAllStringSubmatch(info, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

// commandsOf counts the commands that a server runs for fn, in scripts or not.
func commandsOf(s scene, client *redis.Client, pattern string, fn func()) int {
	s.ok(client.ConfigResetStat(s.t.Context()).Err())
	fn()
	return figure(s.t, client, "commandstats", `cmdstat_(?:`+pattern+`):calls=`)
}

func TestNoCallOnNamedFieldsWorksThroughABacklog(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		client := dial(t, startUnswept(t, program).Addr)
		s := scene{open(t, client), t}
		names, all := numbered(10_000)
		s.ok(s.HMSet(h, never, all...))
		s.ok(s.Expire(h, at(late), expiry.Always))
		s.lapse(h, names[:9000]...)
		for i, call := range []func(){
			func() { s.ok(s.Exists(h)) },
			func() { s.ok(s.TTL(h)) },
			func() { s.ok(s.HMGet(h, "f1", "f2")) },
			func() { s.ok(s.HExpire(h, "f1", hour, expiry.Always)) },
			func() { s.is(0)(s.HDel(h, "f1", "f2")) },
			func() { s.ok(s.HSet(h, "f3", "", past)) },
			func() { s.is(1)(s.HIncrBy(h, "f4", 1, past)) },
			func() { s.ok(s.atomically(func(tx scene) { tx.is(true)(tx.HSet(h, "f5", "", hour)) }, h)) },
		} {
			assert.LessOrEqual(t, commandsOf(s, client, `h\w+`, call), 40, "call %d", i)
			assert.Zero(t, figure(t, client, "commandstats", "cmdstat_hkeys:calls="), "call %d", i)
		}
	})
}

func TestRedisGoesThroughABacklogOnce(t *testing.T) {
	t.Parallel()
	client := dial(t, startUnswept(t, redistest.Redis).Addr)
	s := scene{open(t, client), t}
	names, all := numbered(10_000)
	s.ok(s.HMSet(h, never, all...))
	s.lapse(h, names[:5000]...)
	assert.Zero(t, commandsOf(s, client, "hkeys|hscan", func() { s.is(5000)(s.HLen(h)) }))
	s.lapse(h, names[5000:]...)
	assert.Less(t, commandsOf(s, client, `h\w+`, func() { s.is(0)(s.Exists(h)) }), 20)
	assert.Zero(t, commandsOf(s, client, `h\w+`, func() { s.is(0)(s.Exists(h)) }))
}

// The benchmark has the times. They hold while the commands stay this few.
func TestCommonCallsTakeFewCommands(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		client := dial(t, startUnswept(t, program).Addr)
		s := scene{open(t, client), t}
		_, hundred := numbered(100)
		s.ok(s.HDel(h, "g")) // loads its script
		for i, test := range []struct {
			commands int
			call     func()
		}{
			{1, func() { s.ok(s.SetNX(a, "1", hour)) }},
			{2, func() { s.ok(s.IncrBy(a, 1, hour)) }},
			{3, func() { s.ok(s.HMSet(h, hour, hundred...)) }},
			{2, func() { s.ok(s.HMSet(h, hour, hundred...)) }},
			{1, func() { s.ok(s.HSet(h, "f1", "1", hour)) }},
			{3, func() { s.ok(s.HSet(h, "g", "1", hour)) }},
			{1, func() { s.ok(s.HGetEx(h, "g", hour)) }},
			{2, func() { s.ok(s.HExpire(h, "g", hour, expiry.Always)) }},
			{3, func() { s.ok(s.HDel(h, "g")) }}, // one revokes the lease
		} {
			assert.Equal(t, test.commands, commandsOf(s, client, `[hpst]\w+|get|incrby`, test.call), "call %d", i)
		}
	})
}

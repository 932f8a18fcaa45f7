package server_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func (f *fixture) fillHash(key string, fields int, value func(i int) string) {
	for i := range fields {
		_, err := f.store.HSet(key, fmt.Sprint(i), value(i), expiry.Never())
		require.NoError(f.t, err)
	}
}

func short(int) string { return "v" }

func inMulti(commands string) string { return "MULTI\r\n" + commands + "EXEC\r\n" }

func TestAReplyIsTheSameInATransaction(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	f.fillHash("h", 300, func(i int) string { return strings.Repeat("\xff", i) })
	f.fillHash("one", 1, short)
	client := dial(t, f.onTCP())
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		client.do(hello)
		for _, read := range []string{
			"HGETALL h", "HVALS h", "HSCAN h 0 COUNT 1000", "HSCAN h 0 MATCH 1 COUNT 1000", "HRANDFIELD one -20 WITHVALUES",
			"HMGET h" + strings.Repeat(" 0 none 55 56 255", 5), "HTTL h FIELDS 20" + strings.Repeat(" 1 none", 10),
		} {
			alone := client.do(read)
			client.do("MULTI")
			client.do(read)
			client.do("CLIENT GETNAME")
			client.expect("EXEC", "*2 "+alone+" "+map[string]string{"HELLO 2": "$-1", "HELLO 3": "_"}[hello])
		}
	}
}

func TestUnreadRepliesTakeLittleMemory(t *testing.T) {
	for _, c := range []struct {
		request       string
		backlog, most int
	}{
		{strings.Repeat("GET large\r\n", 60), 64 << 20, 1 << 20},
		// A field is 17 bytes when encoded, and 7 while it waits for that.
		{inMulti(strings.Repeat("HGETALL h\r\n", 40)), 64 << 20, 40 * 2000 * 25},
		{inMulti(strings.Repeat("HGETALL h\r\n", 40)), 1000, 40 * 2000 * 12},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, store.Options{}, server.Options{MaxBacklogBytes: c.backlog})
			f.fillHash("h", 2000, short)
			require.NoError(t, f.store.Set("large", strings.Repeat("x", 1<<20), expiry.Never()))
			client, before := f.onPipes()(), liveHeap()
			client.send(c.request)
			synctest.Wait()
			assert.Less(t, liveHeap()-before, c.most)
		})
	}
}

func TestSlowClientsWaitAtHalfTheTotalLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		f := newFixture(t, store.Options{}, server.Options{MaxTotalBacklogBytes: limit})
		value := strings.Repeat("x", 10_000)
		require.NoError(t, f.store.Set("k", value, expiry.Never()))
		connect := f.onPipes()
		slow, other := []*wire{connect(), connect(), connect()}, connect()
		for _, client := range slow {
			client.send(strings.Repeat("GET k\r\n", 100))
		}
		synctest.Wait()
		other.expect("MULTI", "+OK")
		other.expect("STRLEN k", "+QUEUED")
		other.expect("EXEC", "*1 :10000")
		assert.InDelta(t, limit/2, other.figure("Memory/mem_clients_normal"), 4*16<<10)
		for _, client := range slow {
			for range 100 {
				require.Equal(t, "$10000 "+value, client.reply())
			}
		}
		synctest.Wait()
		assert.Zero(t, other.figure("Memory/mem_clients_normal"))
		assert.Empty(t, f.logged())
	})
}

func TestTheClientThatHoldsMostIsDroppedAtTheTotalLimit(t *testing.T) {
	for name, request := range map[string]string{
		"transaction": inMulti(strings.Repeat("HGETALL h\r\n", 40) + "SET last 1\r\n"),
		"reply":       "SET last 1\r\nHRANDFIELD h -3000\r\n",
		"messages":    "SET last 1\r\nSUBSCRIBE c\r\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, store.Options{}, server.Options{MaxTotalBacklogBytes: 128 << 10})
			f.fillHash("h", 1000, short)
			connect := f.onPipes()
			modest, greedy, other := connect(), connect(), connect()
			modest.send(inMulti("HGETALL h\r\n"))
			greedy.send(request)
			synctest.Wait()
			for range 30 {
				other.do("PUBLISH c " + strings.Repeat("x", 8000))
			}
			synctest.Wait()
			assert.Contains(t, f.logged(), "MaxTotalBacklogBytes", name)
			assert.Equal(t, 1, other.figure("Stats/evicted_clients"), name)
			other.expect("GET last", "$1 1")
			require.Equal(t, "+OK +QUEUED *1 *2000", strings.Join([]string{modest.reply(), modest.reply(), modest.reply()[:8]}, " "))
			synctest.Wait()
			assert.Zero(t, other.figure("Memory/mem_clients_normal"), name)
		})
	}
}

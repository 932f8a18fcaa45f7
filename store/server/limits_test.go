package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

func TestBadOptionsAreRefused(t *testing.T) {
	s := servertest.Start(t, server.Options{}).Store
	for _, opts := range []server.Options{
		{MaxConns: -1}, {MaxArgs: -1}, {MaxBulkBytes: -1}, {MaxCommandBytes: -1}, {MaxInlineBytes: -1},
		{MaxBacklogBytes: -1}, {MaxTotalBacklogBytes: -1}, {WriteTimeout: -1},
		{Password: strings.Repeat("x", 16<<10+1)},
		{NotifyKeyspaceEvents: "KEQ"},
		{Sections: []command.Section{{Name: "NoFields"}}},
		{Rows: []command.Row[struct{}]{{Spec: command.Spec{Name: "NORUN", Arity: 1}}}},
	} {
		_, err := server.New(s, opts)
		require.ErrorIs(t, err, store.ErrInvalidArgument)
	}
	_, err := server.New(nil, server.Options{})
	require.ErrorIs(t, err, store.ErrInvalidArgument)
}

func TestAnOversizedFrameIsRefusedFromItsHeader(t *testing.T) {
	for _, c := range []struct {
		opts        server.Options
		input, want string
	}{
		{server.Options{}, "*1048577\r\n", "invalid multibulk length"},
		{server.Options{}, "*1\r\n$67108865\r\n", "invalid bulk length"},
		{server.Options{}, "*1\r\n$9223372036854775807\r\n", "invalid bulk length"},
		{server.Options{}, strings.Repeat("a", 64<<10+1), "too big inline request"},
		{server.Options{MaxArgs: 2}, "*3\r\n", "invalid multibulk length"},
		{server.Options{MaxBulkBytes: 5}, "*1\r\n$6\r\n", "invalid bulk length"},
		{server.Options{MaxCommandBytes: 5}, "*2\r\n$3\r\nGET\r\n$3\r\n", "too big request"},
		{server.Options{MaxInlineBytes: 5}, "GET ab", "too big inline request"},
		{server.Options{Password: "pw"}, "*11\r\n", "invalid multibulk length"},
		{server.Options{Password: "pw"}, "*1\r\n$16385\r\n", "invalid bulk length"},
		{server.Options{Password: "pw"}, strings.Repeat("a", 16<<10+1), "too big inline request"},
	} {
		client := dial(t, servertest.Start(t, c.opts).Addr)
		client.send("RESET\r\n" + c.input)
		require.Equal(t, "+RESET\r\n-ERR Protocol error: "+c.want+"\r\n", client.rest())
	}
}

func TestThePasswordLiftsTheTightLimitsWithinAPipeline(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{Password: "pw"}).Addr)
	client.send("AUTH pw\r\nAPPEND a " + strings.Repeat("x", 20_000) + "\r\nQUIT\r\n")
	require.Equal(t, "+OK\r\n:20000\r\n+OK\r\n", client.rest())
}

func TestAClientWithoutThePasswordCannotStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := newFixture(t, store.Options{}, server.Options{Password: "pw"}).onPipes()
		stranger, friend, start := connect(), connect(), time.Now()
		friend.expect("AUTH pw", "+OK")
		stranger.expect("PING", "-NOAUTH Authentication required.")
		require.Empty(t, stranger.rest())
		require.Equal(t, 30*time.Second, time.Since(start))
		synctest.Wait()
		friend.expect("PING", "+PONG")
	})
}

func TestMaxConns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := newFixture(t, store.Options{}, server.Options{MaxConns: 1}).onPipes()
		first := connect()
		first.expect("PING", "+PONG")
		require.Equal(t, "-ERR max number of clients reached\r\n", connect().rest())
		for range 64 {
			synctest.Wait()
			connect() // it never reads its refusal
		}
		require.Empty(t, connect().rest())
		require.Contains(t, first.do("INFO clients"), "connected_clients:1\r\n")

		require.NoError(t, first.Close())
		synctest.Wait()
		connect().expect("PING", "+PONG")
	})
}

func TestHTTPExecutesNothing(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	require.NoError(t, srv.Store.Set("/kept", "1", expiry.Never()))
	const body = "\r\nSET added 1\r\n*1\r\n$8\r\nFLUSHALL\r\n"
	for _, method := range []string{"POST", "GET", "PUT", "OPTIONS", "DEL", "SET"} {
		client := dial(t, srv.Addr)
		client.send(method + " /kept HTTP/1.0\r\n\r\n" + body)
		require.Equal(t, "-ERR Protocol error: this port speaks the Redis protocol, not HTTP\r\n", client.rest())

		request, err := http.NewRequest(method, "http://"+srv.Addr+"/kept", strings.NewReader(body))
		require.NoError(t, err)
		_, err = new(http.Transport).RoundTrip(request)
		require.Error(t, err)
	}
	client := dial(t, srv.Addr)
	client.expect("KEYS *", "*1 $5 /kept")
	client.expect("GET /kept", "$1 1")
}

func TestAClientMayWriteItsWholePipelineBeforeItReads(t *testing.T) {
	const commands = 2000 // far more than sockets hold, in both directions
	padding := strings.Repeat("x", 10_000)
	f := newFixture(t, store.Options{}, server.Options{})
	for _, client := range []*wire{dial(t, f.onTCP()), f.onPipes()()} {
		for i := range commands {
			client.send(fmt.Sprintf("*2\r\n$4\r\nECHO\r\n$10004\r\n%04d%s\r\n", i, padding))
		}
		for i := range commands {
			require.Equal(t, fmt.Sprintf("$10004 %04d%s", i, padding), client.reply())
		}
		client.expect("PING", "+PONG")
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{}, server.Options{MaxBacklogBytes: 100_000})
		connect := f.onPipes()
		require.NoError(t, f.store.Set("big", strings.Repeat("x", 1<<20), expiry.Never()))
		stuck, other := connect(), connect()
		stuck.send("GET big\r\nSET later 1\r\n")

		time.Sleep(29 * time.Second)
		other.expect("SET big small", "+OK")
		other.expect("EXISTS later", ":0")
		require.Empty(t, f.logged())

		time.Sleep(2 * time.Second)
		require.Contains(t, f.logged(), "it stopped reading")
		require.Empty(t, stuck.rest())
		other.expect("EXISTS later", ":0")
	})
}

func TestAStuckSocketIsDropped(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{WriteTimeout: 50 * time.Millisecond, MaxBacklogBytes: 1 << 20})
	require.NoError(t, f.store.Set("big", strings.Repeat("x", 1<<20), expiry.Never()))
	dial(t, f.onTCP()).send("MGET" + strings.Repeat(" big", 10_000) + "\r\n")
	require.Eventually(t, func() bool { return strings.Contains(f.logged(), "it stopped reading") }, patience, time.Millisecond)
}

func TestASlowReaderGetsAReplyLargerThanTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{}, server.Options{MaxBacklogBytes: 50_000, WriteTimeout: time.Second})
		value := strings.Repeat("0123456789", 100_000)
		require.NoError(t, f.store.Set("big", value, expiry.Never()))
		client := f.onPipes()()
		client.send("GET big\r\nQUIT\r\n")
		var got strings.Builder
		for err := error(nil); err == nil; time.Sleep(400 * time.Millisecond) {
			_, err = io.CopyN(&got, client, 16<<10)
		}
		require.True(t, got.String() == "$1000000\r\n"+value+"\r\n+OK\r\n")
	})
}

func TestAStuckSubscriberDelaysNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{EventBuffer: 16}, server.Options{NotifyKeyspaceEvents: "Ex", MaxBacklogBytes: 10_000})
		connect := f.onPipes()
		stuck, reading, start := connect(), connect(), time.Now()
		stuck.do("PSUBSCRIBE *")
		reading.do("SUBSCRIBE __keyevent@0__:expired")
		for range 1000 {
			require.NoError(t, f.store.Set("key", "1", expiry.After(time.Millisecond)))
			time.Sleep(time.Millisecond)
			f.store.Sweep()
			require.Equal(t, "*3 $7 message $22 __keyevent@0__:expired $3 key", reading.reply())
		}
		require.Equal(t, time.Second, time.Since(start))
		require.Contains(t, f.logged(), "it fell behind its subscriptions")
		connect().expect("PUBLISH anywhere hello", ":0")
	})
}

func TestSubscriptionsAreBounded(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{MaxInlineBytes: 5 << 20}).Addr)
	long := strings.Repeat("x", 4<<20-2*64-1)
	require.True(t, strings.HasSuffix(client.do("SUBSCRIBE "+long), " :1"))
	require.Contains(t, client.do("SUBSCRIBE a b"), "-ERR too many subscriptions")
	client.expect("PSUBSCRIBE c", "*3 $10 psubscribe $1 c :2")
	client.expect("PUNSUBSCRIBE", "*3 $12 punsubscribe $1 c :1")
	client.expect("SUBSCRIBE d d", "*3 $9 subscribe $1 d :2")
}

package server_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
)

func (w *wire) track(options string) *wire {
	w.do("HELLO 3")
	w.expect("CLIENT TRACKING ON "+options, "+OK")
	return w
}

// invalidated returns the keys of the invalidations that precede a PING's reply,
// with "*" for every key.
func (w *wire) invalidated() (keys []string) {
	for n := w.ask("PING"); n.kind == '>'; n = w.node() {
		keys = append(keys, n.invalidates()...)
	}
	return keys
}

func (n node) invalidates() (keys []string) {
	if n.items[1].kind == '_' {
		return []string{"*"}
	}
	for _, key := range n.items[1].items {
		keys = append(keys, key.text)
	}
	return keys
}

func TestWhatTheProgramDoesInvalidates(t *testing.T) {
	errorOf := func(_ any, err error) error { return err }
	for name, c := range map[string]struct {
		change func(*servertest.Server) error
		want   []string
	}{
		"write":      {func(s *servertest.Server) error { return s.Store.Set("s", "2", expiry.Keep()) }, []string{"s"}},
		"new key":    {func(s *servertest.Server) error { return s.Store.Set("none", "2", expiry.Keep()) }, []string{"none"}},
		"deadline":   {func(s *servertest.Server) error { return errorOf(s.Store.HPersist("h", "a")) }, []string{"h"}},
		"rename":     {func(s *servertest.Server) error { return s.Store.Rename("s", "none") }, []string{"none", "s"}},
		"flush":      {func(s *servertest.Server) error { return s.Store.FlushAll() }, []string{"*"}},
		"field ends": {func(s *servertest.Server) error { s.Advance(time.Second); return nil }, []string{"h"}},
		"key ends":   {func(s *servertest.Server) error { s.Advance(time.Minute); return nil }, []string{"h", "s"}},
		"restore": {func(s *servertest.Server) error {
			var saved bytes.Buffer
			require.NoError(t, s.Store.Save(&saved))
			return s.Store.Restore(&saved)
		}, []string{"*"}},
		"undone": {func(s *servertest.Server) error {
			require.ErrorIs(t, s.Store.Update([]string{"s"}, func(tx *store.Tx) error {
				require.NoError(t, tx.Set("s", "2", expiry.Never()))
				return assert.AnError
			}), assert.AnError)
			return nil
		}, nil},
	} {
		srv := servertest.Start(t, server.Options{})
		reader, listener := dial(t, srv.Addr), dial(t, srv.Addr)
		reader.do("SET s 1 EX 60")
		reader.do("HSETEX h EX 1 FIELDS 1 a 1")
		reader.do("HSET h b 1")
		reader.track("").do("MGET s h none")
		listener.track("BCAST")
		require.NoError(t, c.change(srv))
		assert.ElementsMatch(t, c.want, reader.invalidated(), name)
		assert.ElementsMatch(t, c.want, listener.invalidated(), name)
	}
}

func TestEvictionInvalidates(t *testing.T) {
	f := newFixture(t, store.Options{MaxBytes: 500_000, Eviction: store.EvictSoonest}, server.Options{})
	client := dial(t, f.onTCP()).track("NOLOOP")
	client.do("HSETEX h EX 1000 FIELDS 1 a 1")
	client.do("SET s 1 EX 1000")
	client.do("EXISTS h s")
	var keys []string
	for i := range 99 {
		for n := client.ask("SET", fmt.Sprint(i), strings.Repeat("x", 10_000), "EX", "9000"); n.kind == '>'; n = client.node() {
			keys = append(keys, n.invalidates()...)
		}
	}
	assert.ElementsMatch(t, []string{"h", "s"}, append(keys, client.invalidated()...))
}

func TestAClientThatIsNotToldOfItsOwnWriteStaysAReader(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client := dial(t, srv.Addr).track("NOLOOP")
	for _, line := range []string{"MULTI", "SET a 1", "GET a", "EXEC"} {
		client.do(line)
	}
	assert.Empty(t, client.invalidated())
	require.NoError(t, srv.Store.Set("a", "2", expiry.Never()))
	assert.Equal(t, []string{"a"}, client.invalidated())
}

func TestAClientIsAReaderBeforeItReads(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client, other := dial(t, srv.Addr).track(""), dial(t, srv.Addr)
	require.NoError(t, srv.Store.Update([]string{"k"}, func(tx *store.Tx) error {
		client.send("GET k\r\n")
		require.Eventually(t, func() bool { return other.figure("Stats/tracking_total_keys") == 1 }, patience, time.Millisecond)
		return tx.Set("k", "1", expiry.Never())
	}))
	require.Equal(t, "$1 1", client.reply(), "the invalidation was posted first, and must not overtake")
	assert.Equal(t, []string{"k"}, client.invalidated())
}

func TestTrackingCannotStartTooLateForATransaction(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{}).Addr)
	client.do("MULTI")
	client.expect("CLIENT TRACKING on", "-ERR Command not allowed inside a transaction")
}

func TestAFullTableInvalidatesWhatItForgets(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client, other := dial(t, srv.Addr).track(""), dial(t, srv.Addr)
	other.expect("CONFIG SET tracking-table-max-keys 10", "+OK")
	var keys []string
	for i := range 100 {
		keys = append(keys, fmt.Sprint(i))
	}
	require.Equal(t, byte('*'), client.ask(append([]string{"MGET"}, keys...)...).kind, "the reply comes first")
	forgotten := client.invalidated()
	assert.Len(t, forgotten, 90)
	other.expect("CONFIG SET tracking-table-max-keys 4", "+OK")
	assert.Equal(t, 4, other.figure("Stats/tracking_total_keys"))
	for _, key := range keys {
		other.do("SET " + key + " 1")
	}
	assert.ElementsMatch(t, keys, append(forgotten, client.invalidated()...))
}

func TestPrefixesAreBounded(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{}).Addr)
	assert.Contains(t, client.ask("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", strings.Repeat("x", 4<<20)).text, "too many prefixes")
	client.expect("CLIENT GETREDIR", ":-1")
}

func TestAServerObservesOnlyWhileItHasAUseForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{}, server.Options{})
		connect := f.onPipes()
		observed := func() bool { return engine.Of(f.store).Group.Feed.Wanted() != 0 }
		client := connect()
		assert.False(t, observed())
		for _, pair := range [][2]string{
			{"CLIENT TRACKING ON", "CLIENT TRACKING OFF"},
			{"CLIENT TRACKING ON BCAST", "RESET"},
			{"CONFIG SET notify-keyspace-events KEA", "CONFIG SET notify-keyspace-events A"},
			{"CONFIG SET notify-keyspace-events Ex", "CONFIG SET notify-keyspace-events KElz"},
			{"CLIENT TRACKING ON", "QUIT"},
		} {
			client.do(pair[0])
			client.do("GET a")
			assert.True(t, observed(), pair[0])
			client.do(pair[1])
			assert.False(t, observed(), pair[1])
		}
		client = connect().track("")
		client.do("GET a")
		require.NoError(t, client.Close())
		synctest.Wait()
		assert.False(t, observed())
		assert.Zero(t, connect().figure("Stats/tracking_total_keys"))
	})
}

func TestAStalledClientHoldsNamesAndNotTheirValues(t *testing.T) {
	const keys = 40
	mock := clock.NewMock()
	f := newFixture(t, store.Options{Clock: mock, ManualSweep: true}, server.Options{
		NotifyKeyspaceEvents: "KEASTIV", MaxBacklogBytes: 100_000, WriteTimeout: time.Hour,
	})
	connect, value := f.onPipes(), strings.Repeat("x", 1<<20)
	require.NoError(t, f.store.Set("filler", value, expiry.Never()))
	for i := range keys {
		require.NoError(t, f.store.Set(fmt.Sprint(i), value, expiry.After(time.Second)))
	}
	reader, listener, subscriber := connect().track(""), connect().track("BCAST"), connect()
	for i := range keys {
		reader.do(fmt.Sprint("STRLEN ", i))
	}
	subscriber.do("HELLO 3")
	subscriber.do("PSUBSCRIBE *")
	for _, client := range []*wire{reader, listener, subscriber} {
		client.send("GET filler\r\n") // until it is read, messages stay in the mailbox
		_, err := client.in.Peek(1)
		require.NoError(t, err)
	}
	before := liveHeap()
	mock.Add(time.Second)
	f.store.Sweep()
	assert.Greater(t, before-liveHeap(), (keys-2)<<20)
	reader.reply()
	assert.Len(t, reader.invalidated(), keys)
}

// cachingClient keeps what it reads until it is told otherwise.
type cachingClient struct {
	*wire
	cache map[string]string
}

func (c *cachingClient) await() node {
	for {
		n := c.node()
		if n.kind != '>' {
			return n
		}
		for _, key := range n.invalidates() {
			if delete(c.cache, key); key == "*" {
				clear(c.cache)
			}
		}
	}
}

// read caches a key by one of the ways to read it, all of which answer last.
func (c *cachingClient) read(key string, way int) {
	request := []string{
		"GET " + key + "\r\n",
		inMulti("GET " + key + "\r\n"),
		inMulti("INCR " + key + "\r\nGET " + key + "\r\n"),
		`EVAL "return redis.call('GET', ARGV[1])" 0 ` + key + "\r\n",
	}[way]
	c.send("CLIENT CACHING YES\r\n" + request)
	var reply node
	for range 1 + strings.Count(request, "\n") {
		reply = c.await()
	}
	if reply.kind == '*' {
		reply = reply.items[len(reply.items)-1]
	}
	assert.NotEqual(c.t, byte('-'), reply.kind, reply.text)
	c.cache[key] = reply.text
}

// An invalidation that is lost, or that overtakes its reply, leaves a stale entry.
func TestHundredsOfCachesEndUpRight(t *testing.T) {
	const clients, rounds, keys = 200, 6, 6
	srv := servertest.Start(t, server.Options{})
	control := dial(t, srv.Addr)
	caches := make([]*cachingClient, clients)
	for i := range caches {
		caches[i] = &cachingClient{dial(t, srv.Addr).track([]string{"", "OPTIN", "BCAST", "OPTIN"}[i%4]), map[string]string{}}
	}
	for round := range rounds {
		control.expect(fmt.Sprint("CONFIG SET tracking-table-max-keys ", round%2*(keys-1)), "+OK")
		var working sync.WaitGroup
		for i, c := range caches {
			require.NoError(t, c.SetDeadline(time.Now().Add(10*patience)))
			working.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(i)))
				for range 3 {
					key := fmt.Sprint("k", random.IntN(keys))
					c.read(key, random.IntN(4))
					switch random.IntN(40) {
					case 0:
						assert.NoError(t, srv.Store.FlushAll())
					case 1:
						srv.Advance(time.Second)
					case 2, 3, 4, 5:
						assert.NoError(t, srv.Store.Set(key, fmt.Sprint(random.IntN(1e9)), expiry.After(time.Second)))
					}
				}
			})
		}
		working.Wait()
		for _, c := range caches {
			c.send("PING\r\n")
			c.await()
			for key, cached := range c.cache {
				value, _ := srv.Store.Get(key)
				require.Equal(t, value, cached, key)
			}
		}
	}
}

package server_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pong = "*2 $4 pong $0 "

func TestTheClassOfMissesIsRefused(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{NotifyKeyspaceEvents: "Ex"}).Addr)
	require.Contains(t, client.do("CONFIG SET notify-keyspace-events KEAm"), "the class 'm' is not supported")
	client.expect("CONFIG GET notify-keyspace-events", "*2 $22 notify-keyspace-events $2 xE")
}

// events returns the messages that precede a PING's reply, as in "set k".
func (w *wire) events() (events []string) {
	for n := w.ask("PING"); len(n.items) > 2; n = w.node() {
		channel, payload := n.items[len(n.items)-2], n.items[len(n.items)-1]
		events = append(events, strings.TrimPrefix(channel.text, "__keyevent@0__:")+" "+payload.text)
	}
	return events
}

func TestWhatTheProgramDoesIsPublished(t *testing.T) {
	srv := servertest.Start(t, server.Options{NotifyKeyspaceEvents: "EA"})
	s, subscriber, minute := srv.Store, dial(t, srv.Addr), expiry.After(time.Minute)
	subscriber.do("PSUBSCRIBE *")
	check := func(_ any, err error) { require.NoError(t, err) }
	check(nil, s.Set("s", "1", minute))
	check(s.IncrBy("s", 1, expiry.Never()))
	check(s.IncrByFloat("s", 0.5, expiry.Never()))
	check(s.Append("s", "0"))
	check(s.Persist("s"))
	check(nil, s.Update([]string{"s", "t", "h"}, func(tx *store.Tx) error {
		check(nil, tx.Rename("s", "t"))
		check(tx.HMSet("h", minute, store.Pair{Name: "a"}, store.Pair{Name: "b"}))
		check(tx.Del("t"))
		return nil
	}))
	require.Error(t, s.Update([]string{"u"}, func(tx *store.Tx) error {
		check(nil, tx.Set("u", "1", minute))
		return assert.AnError
	}))
	srv.Advance(time.Minute)
	require.Equal(t, []string{
		"set s", "expire s", "incrby s", "incrbyfloat s", "append s", "persist s",
		"rename_from s", "rename_to t", "hset h", "hexpire h", "del t", "hexpired h", "hexpired h", "del h",
	}, subscriber.events())
}

func TestADeadlineThatIsGivenAgainIsPublishedOnAClockThatStands(t *testing.T) {
	srv := servertest.Start(t, server.Options{NotifyKeyspaceEvents: "Eg"})
	client, subscriber := dial(t, srv.Addr), dial(t, srv.Addr)
	subscriber.do("PSUBSCRIBE *")
	for _, write := range []string{"SET k 1 EX 9", "SET k 1 EX 9", "SETEX k 9 1", "MSETEX 1 k 1 EX 9", "INCREX k EX 9", "EXPIRE k 9"} {
		client.do(write)
		client.do("SET k 1 KEEPTTL")
		client.do("INCREX k EX 9 ENX")
		require.Equal(t, []string{"expire k"}, subscriber.events(), write)
	}
}

func TestNoEventIsLostOrRepeatedWhileTheFlagsChange(t *testing.T) {
	srv := servertest.Start(t, server.Options{NotifyKeyspaceEvents: "E$"})
	client, subscriber := dial(t, srv.Addr), dial(t, srv.Addr)
	subscriber.do("SUBSCRIBE __keyevent@0__:set")
	const writes = 10_000
	var writing sync.WaitGroup
	var done atomic.Bool
	writing.Go(func() {
		defer done.Store(true)
		for range writes {
			assert.NoError(t, srv.Store.Set("k", "v", expiry.Never()))
		}
	})
	for !done.Load() {
		client.send(strings.Repeat("CONFIG SET notify-keyspace-events EA\r\nCONFIG SET notify-keyspace-events E$\r\n", 100))
		for range 200 {
			require.Equal(t, "+OK", client.reply())
		}
	}
	writing.Wait()
	require.Equal(t, writes, len(subscriber.events()))
}

func TestNotificationsSwitchOnAndOff(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client, subscriber := dial(t, srv.Addr), dial(t, srv.Addr)
	subscriber.do("SUBSCRIBE __keyevent@0__:expired")
	for _, flags := range []string{`""`, "Ex", "Exh", "E", "Ex", `""`} {
		client.expect("CONFIG SET notify-keyspace-events "+flags, "+OK")
		client.do("HSET h a 1 b 2")
		client.do("EXPIRE h 1")
		srv.Advance(time.Second)
		if strings.Contains(flags, "x") {
			require.Equal(t, "*3 $7 message $22 __keyevent@0__:expired $1 h", subscriber.reply())
		}
		subscriber.expect("PING", pong)
	}
}

func TestAFullStoreAnswersAlikeWithNotificationsOn(t *testing.T) {
	for _, policy := range []store.Eviction{store.EvictNone, store.EvictSoonest} {
		var replies [2][]string
		for i, flags := range []string{"", "KEA"} {
			mock := clock.NewMock()
			f := newFixture(t, store.Options{MaxBytes: 300_000, Eviction: policy, Clock: mock, ManualSweep: true},
				server.Options{NotifyKeyspaceEvents: flags})
			client, value := dial(t, f.onTCP()), strings.Repeat("x", 40_000)
			for key := range 30 {
				if key == 15 {
					mock.Add(time.Minute) // all that fills the store is now due
				}
				replies[i] = append(replies[i], client.ask("SET", fmt.Sprint(key), value, "EX", "60").text)
			}
		}
		require.Equal(t, "OK", replies[1][15], policy)
		require.Equal(t, replies[0], replies[1], policy)
	}
}

func TestEvictionIsPublished(t *testing.T) {
	value := strings.Repeat("x", 10_000)
	for write, want := range map[string][]string{
		"SET k%02d %s": {"$22 __keyevent@0__:evicted $3 k00"},
		"HSET k%02d f %s": {
			"$23 __keyevent@0__:hevicted $3 k00",
			"$26 __subkeyevent@0__:hevicted $9 3:k00|1:f",
			"$22 __keyevent@0__:evicted $3 k00",
		},
	} {
		f := newFixture(t, store.Options{MaxBytes: 500_000, Eviction: store.EvictLRU}, server.Options{NotifyKeyspaceEvents: "ETe"})
		addr := f.onTCP()
		client, subscriber := dial(t, addr), dial(t, addr)
		subscriber.do("PSUBSCRIBE *")
		for i := range 99 {
			require.NotContains(t, client.do(fmt.Sprintf(write, i, value)), "-")
		}
		first := subscriber.reply()
		victim := first[len(first)-len("k00"):]
		client.expect("EXISTS "+victim, ":0")
		got := []string{first}
		for range want[1:] {
			got = append(got, subscriber.reply())
		}
		for i, message := range want {
			require.Equal(t, "*4 $8 pmessage $1 * "+strings.ReplaceAll(message, "k00", victim), got[i])
		}
	}
}

package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

const pong = "*2 $4 pong $0 "

func TestFlagsOfEventsThatAreNeverPublishedAreRefused(t *testing.T) {
	client := dial(t, servertest.Start(t, server.Options{NotifyKeyspaceEvents: "Ex"}).Addr)
	for _, flag := range "Ag$lsztmdnocaQé" {
		require.Contains(t, client.do("CONFIG SET notify-keyspace-events KE"+string(flag)), fmt.Sprintf("unsupported flag %q", flag))
	}
	client.expect("CONFIG GET notify-keyspace-events", "*2 $22 notify-keyspace-events $2 xE")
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

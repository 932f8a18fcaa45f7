package server_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/require"
)

func withRow(name string, run func() command.Reply) server.Options {
	return server.Options{Rows: []command.Row[struct{}]{{
		Spec: command.Spec{Name: name, Arity: -1},
		Run:  func(struct{}, []string) command.Reply { return run() },
	}}}
}

func TestCloseEndsAWriteThatWaitsForAHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{EventBuffer: 1}, server.Options{})
		release := make(chan struct{})
		defer close(release)
		f.store.Subscribe(store.Written, func(store.Event) { <-release })
		f.onPipes()().send(strings.Repeat("INCR n\r\n", 10))
		synctest.Wait()
		began := time.Now()
		require.NoError(t, f.Close())
		require.Zero(t, time.Since(began))
	})
}

func TestShutdownFinishesWhatWasRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{}, withRow("SLOW", func() command.Reply {
			time.Sleep(time.Minute)
			return command.OK()
		}))
		connect := f.onPipes()
		busy, idle := connect(), connect()
		idle.expect("MULTI", "+OK")
		idle.expect("SET queued 1", "+QUEUED")
		busy.send("SLOW\r\nINCR n\r\nSET partial 1")

		done := make(chan error)
		go func() { done <- f.Shutdown(t.Context()) }()
		require.Empty(t, idle.rest())
		require.Equal(t, "+OK\r\n:1\r\n", busy.rest())
		require.NoError(t, <-done)
		keys, err := f.store.Keys("*")
		require.NoError(t, err)
		require.Equal(t, []string{"n"}, keys)
	})
}

func TestShutdownAnswersEveryCommandThatRan(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	client := dial(t, f.onTCP())
	client.expect("INCR n", ":1")
	done := make(chan error)
	batch := strings.Repeat("*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n", 10_000)
	client.send(batch)
	go func() { done <- f.Shutdown(t.Context()) }()
	client.send(batch)
	answered := strings.Count(client.rest(), "\r\n")
	require.NoError(t, <-done)
	n, err := f.store.Get("n")
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(1+answered), n)
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, store.Options{}, server.Options{})
		stuck, start := f.onPipes()(), time.Now()
		stuck.send("PING\r\n")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, f.Shutdown(ctx), context.DeadlineExceeded)
		synctest.Wait()
		require.Empty(t, stuck.rest())
		require.Equal(t, time.Second, time.Since(start))
	})
}

func TestServeAfterCloseClosesTheListener(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	require.NoError(t, f.Close())
	listener := listen(t)
	require.NoError(t, f.Serve(listener))
	require.ErrorIs(t, listener.Close(), net.ErrClosed)
	require.NoError(t, f.Shutdown(t.Context()))
}

func TestServeRefusesANilListener(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	require.ErrorIs(t, f.Serve(nil), store.ErrInvalidArgument)
}

// exhaustedListener is out of descriptors at first.
type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestServeOutlastsOnlyPassingErrors(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	listener := &exhaustedListener{listen(t), 2}
	served := make(chan error)
	go func() { served <- f.Serve(listener) }()
	dial(t, listener.Addr().String()).expect("PING", "+PONG")
	require.Equal(t, 1, strings.Count(f.logged(), "cannot accept"))
	require.NoError(t, listener.Close())
	require.ErrorIs(t, <-served, net.ErrClosed)
}

func TestTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // only for its certificate
	certified.Close()
	f := newFixture(t, store.Options{}, server.Options{})
	listener := tls.NewListener(listen(t), certified.TLS)
	f.serve(listener)
	conn, err := tls.Dial("tcp", listener.Addr().String(), certified.Client().Transport.(*http.Transport).TLSClientConfig)
	require.NoError(t, err)
	client := newWire(t, conn)
	client.send("PING\r\nQUIT\r\n")
	require.Equal(t, "+PONG\r\n+OK\r\n", client.rest())

	dial(t, listener.Addr().String()) // it never shakes hands
	require.NoError(t, f.Shutdown(t.Context()))
}

func TestAPanicEndsOnlyItsConnection(t *testing.T) {
	f := newFixture(t, store.Options{}, withRow("BOOM", func() command.Reply { panic("on purpose") }))
	addr := f.onTCP()
	victim, other := dial(t, addr), dial(t, addr)
	victim.send("SET a 1\r\nBOOM\r\nSET a 2\r\n")
	require.Equal(t, "+OK\r\n-ERR internal error: the command panicked\r\n", victim.rest())
	require.Contains(t, f.logged(), "on purpose")
	other.expect("GET a", "$1 1")
}

func TestAddedRowsNeedThePasswordAndCanReplaceOurs(t *testing.T) {
	opts := withRow("config", func() command.Reply { return command.Status("MINE") })
	opts.Password = "pw"
	client := dial(t, newFixture(t, store.Options{}, opts).onTCP())
	client.expect("CONFIG REWRITE", "-NOAUTH Authentication required.")
	client.expect("AUTH pw", "+OK")
	client.expect("CONFIG REWRITE", "+MINE")
}

func TestEveryKindOfReplyInBothProtocols(t *testing.T) {
	two := []command.Reply{command.Bulk("a"), command.Integer(1)}
	client := dial(t, newFixture(t, store.Options{}, withRow("KINDS", func() command.Reply {
		return command.Array([]command.Reply{
			{Kind: command.KindNull}, {Kind: command.KindNullArray},
			{Kind: command.KindDouble, Text: "1.5"}, {Kind: command.KindVerbatim, Text: "v"},
			{Kind: command.KindSet, Items: two}, {Kind: command.KindMap, Items: two}, {Kind: command.KindPairs, Items: two},
		}...)
	})).onTCP())
	client.expect("KINDS", "*7 $-1 *-1 $3 1.5 $1 v *2 $1 a :1 *2 $1 a :1 *2 $1 a :1")
	require.Regexp(t, `^%7 \$6 server \$4 wilt \$7 version \$5 8.8.0 \$5 proto :3 `, client.do("HELLO 3"))
	client.expect("KINDS", "*7 _ _ ,1.5 =5 txt:v ~2 $1 a :1 %1 $1 a :1 *1 *2 $1 a :1")
}

func TestMessagesNeverSplitAReplyOrFollowAnUnsubscribe(t *testing.T) {
	addr := newFixture(t, store.Options{}, server.Options{}).onTCP()
	publisher, client := dial(t, addr), dial(t, addr)
	client.do("HELLO 3")
	long := strings.Repeat("x", 40_000)
	client.expect("SET long "+long, "+OK")
	replyAfterMessages := func() string {
		for {
			if reply := client.reply(); reply != ">3 $7 message $1 c $1 m" {
				return reply
			}
		}
	}
	for range 50 {
		client.expect("SUBSCRIBE c", ">3 $9 subscribe $1 c :1")
		var publishing sync.WaitGroup
		publishing.Go(func() { _, _ = publisher.Write([]byte(strings.Repeat("PUBLISH c m\r\n", 100))) })
		client.send("GET long\r\nGET long\r\nUNSUBSCRIBE\r\n")
		for _, want := range []string{"$40000 " + long, "$40000 " + long, ">3 $11 unsubscribe $1 c :0"} {
			require.Equal(t, want, replyAfterMessages())
		}
		publishing.Wait()
		for range 100 {
			require.Contains(t, []string{":0", ":1"}, publisher.reply())
		}
		client.expect("PING", "+PONG")
	}
}

package server_test

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// relabelled is a loopback listener whose clients seem to come from peer.
type relabelled struct {
	net.Listener
	peer net.Addr
}

type relabelledConn struct {
	*net.TCPConn // with CloseWrite, without which a refusal can end in a reset
	peer         net.Addr
}

func (l relabelled) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	socket, _ := conn.(*net.TCPConn)
	return relabelledConn{socket, l.peer}, err
}

func (c relabelledConn) RemoteAddr() net.Addr { return c.peer }

func (f *fixture) dialFrom(peer net.Addr) *wire {
	listener := listen(f.t)
	f.serve(relabelled{listener, peer})
	return dial(f.t, listener.Addr().String())
}

func tcp(addr string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr)) }

func TestWithoutAPasswordOnlyLocalClientsAreServed(t *testing.T) {
	f := newFixture(t, store.Options{}, server.Options{})
	require.NoError(t, f.store.Set("k", "v", expiry.Never()))
	for _, peer := range []net.Addr{tcp("192.0.2.7:1"), tcp("[2001:db8::1]:1"), tcp("[::ffff:192.0.2.7]:1"), tcp("0.0.0.0:1"), &net.IPAddr{}, nil} {
		client := f.dialFrom(peer)
		client.send("GET k\r\nFLUSHALL\r\n")
		assert.Regexp(t, `^-DENIED .*Password.*\r\n$`, client.rest(), peer)
	}
	assert.Equal(t, 1, strings.Count(f.logged(), "no password is set"))
	for _, peer := range []net.Addr{tcp("127.0.0.1:1"), tcp("127.9.9.9:1"), tcp("[::1]:1"), tcp("[::ffff:127.0.0.1]:1")} {
		f.dialFrom(peer).expect("GET k", "$1 v")
	}
}

func TestAUnixSocketNeedsNoPassword(t *testing.T) {
	dir, err := os.MkdirTemp("", "wilt") // t.TempDir can be too long for a socket's name
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	require.NoError(t, err)
	newFixture(t, store.Options{}, server.Options{}).serve(listener)
	conn, err := net.Dial("unix", listener.Addr().String())
	require.NoError(t, err)
	newWire(t, conn).expect("PING", "+PONG")
}

func TestAPasswordOrAnOptionLetsOthersIn(t *testing.T) {
	peer := tcp("192.0.2.7:1")
	newFixture(t, store.Options{}, server.Options{Unprotected: true}).dialFrom(peer).expect("PING", "+PONG")

	client := newFixture(t, store.Options{}, server.Options{Password: "pw", Unprotected: true}).dialFrom(peer)
	client.expect("PING", "-NOAUTH Authentication required.")
	newFixture(t, store.Options{}, server.Options{Password: "pw"}).dialFrom(peer).expect("AUTH pw", "+OK")
}

func TestAUserIsAskedForAsRedisDoes(t *testing.T) {
	redis := redistest.Start(t, redistest.Redis, "--user", "default", "off", "--user", "app", "on", ">pw", "~*", "+@all")
	srv := servertest.Start(t, server.Options{User: "app", Password: "pw"})
	requireSameReplies(t, dial(t, srv.Addr), dial(t, redis.Addr), `GET a | AUTH pw | AUTH default pw | AUTH App pw | AUTH app x
		AUTH "" pw | HELLO 3 | HELLO 3 AUTH default pw | GET a | AUTH app pw | GET a | AUTH pw | GET a | RESET | GET a
		HELLO 3 AUTH app pw | GET a | QUIT`)

	client := dial(t, srv.Addr)
	client.expect("AUTH app pw", "+OK")
	assert.Contains(t, client.do("CLIENT INFO"), " user=app ")
}

func TestAUserNeedsAPasswordAndAPlainName(t *testing.T) {
	s := newFixture(t, store.Options{}, server.Options{}).store
	for _, opts := range []server.Options{{User: "app"}, {User: "a b", Password: "pw"}, {User: strings.Repeat("a", 16<<10+1), Password: "pw"}} {
		_, err := server.New(s, opts)
		assert.ErrorIs(t, err, store.ErrInvalidArgument)
	}
}

func TestAReadOnlyServerRefusesEveryWrite(t *testing.T) {
	srv := servertest.Start(t, server.Options{ReadOnly: true})
	require.NoError(t, srv.Store.Set("k", "v", expiry.Never()))
	client := dial(t, srv.Addr)
	for _, line := range []string{"SET k w", "GETEX k PX 1", "FLUSHALL", `EVAL "return redis.call('DEL', 'k')" 0`} {
		assert.Regexp(t, "^-READONLY ", client.do(line), line)
	}
	client.do("MULTI")
	client.do("DEL k")
	assert.Regexp(t, `^\*1 -READONLY `, client.do("EXEC"))
	client.expect("GET k", "$1 v")
}

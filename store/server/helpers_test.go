package server_test

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

// wire is a client that shows replies as they are sent, with spaces for CRLF.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func newWire(t *testing.T, conn net.Conn) *wire {
	t.Cleanup(func() { _ = conn.Close() })
	return &wire{conn, t, bufio.NewReader(conn)}
}

func dial(t *testing.T, addr string) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return newWire(t, conn)
}

func (w *wire) send(raw string) {
	w.t.Helper()
	_, err := io.WriteString(w, raw)
	require.NoError(w.t, err)
}

func (w *wire) do(line string) string {
	w.t.Helper()
	w.send(line + "\r\n")
	return w.reply()
}

func (w *wire) expect(line, want string) {
	w.t.Helper()
	require.Equal(w.t, want, w.do(line), line)
}

func (w *wire) reply() string {
	w.t.Helper()
	line, err := w.in.ReadString('\n')
	require.NoError(w.t, err)
	parts := []string{strings.TrimSuffix(line, "\r\n")}
	n, _ := strconv.Atoi(parts[0][1:])
	switch line[0] {
	case '$', '=':
		if n >= 0 {
			text := make([]byte, n+2)
			_, err := io.ReadFull(w.in, text)
			require.NoError(w.t, err)
			require.Equal(w.t, "\r\n", string(text[n:]))
			parts = append(parts, string(text[:n]))
		}
	case '%':
		n *= 2
		fallthrough
	case '*', '~', '>':
		for range n {
			parts = append(parts, w.reply())
		}
	}
	return strings.Join(parts, " ")
}

// rest reads until the server hangs up.
func (w *wire) rest() string {
	w.t.Helper()
	text, err := io.ReadAll(w.in)
	require.NoError(w.t, err)
	return string(text)
}

// fixture is a server whose log can be read.
type fixture struct {
	*server.Server
	t     *testing.T
	store *store.Store

	mu  sync.Mutex
	log strings.Builder
}

func newFixture(t *testing.T, storeOpts store.Options, opts server.Options) *fixture {
	t.Helper()
	f := &fixture{t: t}
	var err error
	f.store, err = store.New(storeOpts)
	require.NoError(t, err)
	opts.Logger = slog.New(slog.NewTextHandler(f, nil))
	f.Server, err = server.New(f.store, opts)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, f.Close())
		require.NoError(t, f.store.Close())
	})
	return f
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(p)
}

func (f *fixture) logged() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.String()
}

func (f *fixture) serve(listener net.Listener) {
	served := make(chan error, 1)
	go func() { served <- f.Serve(listener) }()
	f.t.Cleanup(func() {
		require.NoError(f.t, f.Close())
		require.NoError(f.t, <-served)
	})
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func (f *fixture) onTCP() (addr string) {
	listener := listen(f.t)
	f.serve(listener)
	return listener.Addr().String()
}

// onPipes returns a way to connect in memory, with no buffer in between, which
// also works under synctest.
func (f *fixture) onPipes() (connect func() *wire) {
	listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	f.serve(listener)
	return func() *wire {
		ours, theirs := net.Pipe()
		listener.conns <- theirs
		return newWire(f.t, ours)
	}
}

type pipeListener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

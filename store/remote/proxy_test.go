package remote_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
)

// proxy stands between a client and its servers. It passes every request on,
// and can cut the connection in place of the reply once the server has acted.
type proxy struct {
	marker atomic.Pointer[string]
	lost   atomic.Int64
}

// loseReplies loses, while fn runs, the reply to each request that contains
// marker, and returns how many that was.
func (p *proxy) loseReplies(marker string, fn func()) int {
	p.marker.Store(&marker)
	defer p.marker.Store(nil)
	fn()
	return int(p.lost.Swap(0))
}

// dial is the Dialer of a client's options.
func (p *proxy) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &proxiedConn{Conn: conn, proxy: p}, nil
}

type proxiedConn struct {
	net.Conn
	proxy  *proxy
	doomed atomic.Bool
}

func (c *proxiedConn) Write(request []byte) (int, error) {
	if marker := c.proxy.marker.Load(); marker != nil && bytes.Contains(request, []byte(*marker)) {
		c.doomed.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *proxiedConn) Read(reply []byte) (int, error) {
	if !c.doomed.Load() {
		return c.Conn.Read(reply)
	}
	if _, err := c.Conn.Read(reply); err == nil {
		c.proxy.lost.Add(1)
		_ = c.Close()
	}
	return 0, io.EOF
}

package server

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// chunkBytes is the unit in which a backlog is copied and sent.
	chunkBytes = 16 << 10
	// loanBytes is the most of a large value that joins the backlog at a time.
	loanBytes = 1 << 20
)

// outbox is a writer that does not wait for the client until the backlog is
// full. Many clients write a whole pipeline before they read anything, so a
// server that stopped reading when the socket filled would deadlock with them.
//
// Write and WriteString must not be called by two goroutines at once.
type outbox struct {
	socket  net.Conn
	timeout time.Duration
	account *account
	written *atomic.Int64
	failed  func(error)
	// tryWrite writes as much as the socket takes at once. It spares the usual
	// reply a copy and a change of goroutine, and is nil where there is no way.
	tryWrite func([]byte) int
	sending  sync.WaitGroup

	mu        sync.Mutex
	changed   sync.Cond
	limit     int
	backlog   []segment
	unsent    int    // bytes in backlog and being sent; send runs if there are any
	staging   []byte // carries a string to the socket; send's own while it runs
	abandoned bool
}

// segment is a part of the backlog. One of its fields is empty.
type segment struct {
	copied []byte
	lent   string // part of a large value, which is seldom held for this alone
}

func newOutbox(c *conn) *outbox {
	o := &outbox{
		socket: c.socket, timeout: c.server.opts.WriteTimeout, tryWrite: nonblockingWriter(c.socket),
		account: &c.account, written: &c.traffic.bytesOut, failed: c.writeFailed,
	}
	o.changed.L = &o.mu
	return o
}

func (o *outbox) setLimit(limit int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.limit = limit
}

func (o *outbox) segments() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.backlog)
}

func (o *outbox) Write(p []byte) (n int, err error) {
	o.written.Add(int64(len(p)))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isClear() {
		n = o.tryWrite(p)
	}
	for n < len(p) {
		size, err := o.reserve(min(len(p)-n, chunkBytes))
		if err != nil {
			return n, err
		}
		if last := len(o.backlog) - 1; last < 0 || o.backlog[last].lent != "" || len(o.backlog[last].copied)+size > chunkBytes {
			o.backlog = append(o.backlog, segment{})
		}
		last := &o.backlog[len(o.backlog)-1]
		last.copied = append(last.copied, p[n:n+size]...)
		n += size
	}
	return n, nil
}

// WriteString keeps what the socket does not take, without copying it. The
// encoder hands it only the texts that are larger than its buffer.
func (o *outbox) WriteString(text string) (n int, err error) {
	o.written.Add(int64(len(text)))
	o.mu.Lock()
	defer o.mu.Unlock()
	for taking := o.isClear(); taking && n < len(text); {
		piece := o.stage(text[n:])
		taken := o.tryWrite(piece)
		n, taking = n+taken, taken == len(piece)
	}
	for n < len(text) {
		size, err := o.reserve(min(len(text)-n, loanBytes))
		if err != nil {
			return n, err
		}
		o.backlog = append(o.backlog, segment{lent: text[n : n+size]})
		n += size
	}
	return n, nil
}

// isClear reports whether a write may go straight to the socket. It needs mu.
func (o *outbox) isClear() bool { return o.unsent == 0 && o.tryWrite != nil && !o.abandoned }

// stage returns the first chunk of text as bytes. It needs mu.
func (o *outbox) stage(text string) []byte {
	o.staging = append(o.staging[:0], text[:min(len(text), chunkBytes)]...)
	return o.staging
}

// reserve waits for room, and returns how much of the wanted size it got. The
// caller holds mu, and adds that many bytes to the backlog before it lets go.
func (o *outbox) reserve(wanted int) (size int, err error) {
	for !o.abandoned && (o.unsent >= o.limit || o.unsent > 0 && o.account.budget.isTight()) {
		o.changed.Wait()
	}
	if o.abandoned {
		return 0, net.ErrClosed
	}
	if o.unsent == 0 {
		o.sending.Go(o.send)
	}
	size = min(wanted, o.limit-o.unsent)
	o.unsent += size
	o.account.add(int64(size))
	return size, nil
}

// send writes the backlog until it is empty.
func (o *outbox) send() {
	for chunk := o.next(0); chunk != nil; chunk = o.next(len(chunk)) {
		if _, err := o.socket.Write(chunk); err != nil {
			o.failed(err)
			return
		}
	}
}

// next accounts for the bytes just sent, and returns the next chunk, if any.
// The deadline is set under mu so that it cannot undo that of a cut-off.
func (o *outbox) next(sent int) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsent -= sent
	o.account.add(-int64(sent))
	o.changed.Signal()
	if o.abandoned {
		return nil
	}
	if o.unsent == 0 {
		o.backlog = nil
		_ = o.socket.SetWriteDeadline(time.Time{})
		return nil
	}
	first := &o.backlog[0]
	chunk := first.copied
	if first.lent != "" {
		chunk = o.stage(first.lent)
		first.lent = first.lent[len(chunk):]
	}
	if first.lent == "" {
		*first, o.backlog = segment{}, o.backlog[1:]
	}
	_ = o.socket.SetWriteDeadline(time.Now().Add(o.timeout))
	return chunk
}

// abandon drops the backlog and fails every write from now on.
func (o *outbox) abandon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abandoned, o.backlog = true, nil
	o.changed.Signal()
}

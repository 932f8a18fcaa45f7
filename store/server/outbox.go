package server

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// chunkBytes is the unit in which a backlog is kept and sent.
const chunkBytes = 16 << 10

// outbox is a writer that does not wait for the client until the backlog is
// full. Many clients write a whole pipeline before they read anything, so a
// server that stopped reading when the socket filled would deadlock with them.
type outbox struct {
	socket  net.Conn
	timeout time.Duration
	written *atomic.Int64
	failed  func(error)
	// tryWrite writes as much as the socket takes at once. It spares the usual
	// reply a copy and a change of goroutine, and is nil where there is no way.
	tryWrite func([]byte) int
	sending  sync.WaitGroup

	mu        sync.Mutex
	changed   sync.Cond
	limit     int
	chunks    [][]byte
	unsent    int // bytes in chunks and being sent; send runs if there are any
	abandoned bool
}

func newOutbox(socket net.Conn, timeout time.Duration, written *atomic.Int64, failed func(error)) *outbox {
	o := &outbox{socket: socket, timeout: timeout, written: written, failed: failed, tryWrite: nonblockingWriter(socket)}
	o.changed.L = &o.mu
	return o
}

func (o *outbox) setLimit(limit int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.limit = limit
}

// Write must not be called by two goroutines at once.
func (o *outbox) Write(p []byte) (n int, err error) {
	o.written.Add(int64(len(p)))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unsent == 0 && o.tryWrite != nil && !o.abandoned {
		n = o.tryWrite(p)
	}
	for n < len(p) {
		for o.unsent >= o.limit && !o.abandoned {
			o.changed.Wait()
		}
		if o.abandoned {
			return n, net.ErrClosed
		}
		if o.unsent == 0 {
			o.sending.Go(o.send)
		}
		part := p[n:][:min(len(p)-n, o.limit-o.unsent, chunkBytes)]
		if last := len(o.chunks) - 1; last < 0 || len(o.chunks[last])+len(part) > chunkBytes {
			o.chunks = append(o.chunks, nil)
		}
		chunk := &o.chunks[len(o.chunks)-1]
		*chunk = append(*chunk, part...)
		o.unsent += len(part)
		n += len(part)
	}
	return n, nil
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
	o.changed.Signal()
	if o.abandoned {
		return nil
	}
	if o.unsent == 0 {
		o.chunks = nil
		_ = o.socket.SetWriteDeadline(time.Time{})
		return nil
	}
	chunk := o.chunks[0]
	o.chunks[0], o.chunks = nil, o.chunks[1:]
	_ = o.socket.SetWriteDeadline(time.Now().Add(o.timeout))
	return chunk
}

// abandon drops the backlog and fails every Write from now on.
func (o *outbox) abandon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abandoned, o.chunks = true, nil
	o.changed.Signal()
}

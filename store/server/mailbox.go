package server

import (
	"sync"

	"github.com/wilt/wilt/store/internal/resp"
)

// entryBytes is what a waiting message or a subscription counts for, besides
// its text.
const entryBytes = 64

type message struct {
	matching                  matching
	pattern, channel, payload string
}

func (m *message) size() int { return entryBytes + len(m.pattern) + len(m.channel) + len(m.payload) }

// mailbox holds the messages that are published to a client until they can be
// encoded, so that a publisher never waits for one.
type mailbox struct {
	delivering sync.WaitGroup

	mu      sync.Mutex
	waiting []message
	bytes   int  // of waiting, and of the messages being encoded
	awake   bool // deliver is running, and will look at waiting again
}

func (c *conn) post(m message) {
	defer c.server.shed()
	box := &c.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	switch {
	case c.cut.Load():
	case box.bytes >= c.server.opts.MaxBacklogBytes:
		box.waiting = nil
		c.drop("it fell behind its subscriptions")
	default:
		box.waiting = append(box.waiting, m)
		box.bytes += m.size()
		c.account.add(int64(m.size()))
		if !box.awake {
			box.awake = true
			box.delivering.Go(c.deliver)
		}
	}
}

func (c *conn) deliver() {
	for more := true; more; more = c.mailbox.staysAwake() {
		c.mu.Lock()
		c.encodeMessages()
		_ = c.encoder.Flush() // a failure has already cut the client off
		c.mu.Unlock()
	}
}

func (box *mailbox) staysAwake() bool {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.awake = len(box.waiting) > 0
	return box.awake
}

// encodeMessages empties the mailbox. The caller holds c.mu.
func (c *conn) encodeMessages() {
	box, e := &c.mailbox, &c.encoder
	box.mu.Lock()
	batch := box.waiting
	box.waiting = nil
	box.mu.Unlock()

	for _, m := range batch {
		if m.matching == byPattern {
			e.push(4)
			e.Blob(resp.Bulk, "pmessage")
			e.Blob(resp.Bulk, m.pattern)
		} else {
			e.push(3)
			e.Blob(resp.Bulk, "message")
		}
		e.Blob(resp.Bulk, m.channel)
		e.Blob(resp.Bulk, m.payload)
		box.mu.Lock()
		box.bytes -= m.size()
		box.mu.Unlock()
		c.account.add(-int64(m.size()))
	}
}

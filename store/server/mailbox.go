package server

import (
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
)

const (
	// entryBytes is what a subscription or a name counts for, besides its text.
	entryBytes = 64
	// messageBytes is what a waiting message does.
	messageBytes = 96

	invalidationChannel = "__redis__:invalidate"
)

type messageKind uint8

const (
	published        messageKind = iota // channel and payload
	matchedByPattern                    // pattern, channel and payload
	invalidation                        // keys, or none for every key
	redirectedInvalidation
	brokenRedirect // client
)

// message is what a client is sent unasked. Its strings hold no memory but their own.
type message struct {
	kind                      messageKind
	pattern, channel, payload string
	keys                      []string
	client                    int64
}

func (m *message) size() int {
	size := messageBytes + len(m.pattern) + len(m.channel) + len(m.payload)
	for _, key := range m.keys {
		size += entryBytes + len(key)
	}
	return size
}

// mailbox holds the messages for a client until they can be encoded, so that a
// publisher or a writer never waits for one.
type mailbox struct {
	delivering sync.WaitGroup
	hasMail    atomic.Bool // waiting is not empty

	mu      sync.Mutex
	waiting []message
	bytes   int  // of waiting, and of the messages being encoded
	awake   bool // deliver is running, and will look at waiting again
	closed  bool
}

// post reports whether the client is still there. It is dropped rather than miss
// a message.
func (c *conn) post(m message) bool {
	defer c.server.shed()
	box := &c.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.closed || c.cut.Load() {
		return false
	}
	if box.bytes >= c.server.opts.MaxBacklogBytes {
		box.waiting = nil
		c.drop("it fell behind its subscriptions")
		return false
	}
	box.waiting = append(box.waiting, m)
	box.hasMail.Store(true)
	size := m.size()
	box.bytes += size
	c.account.add(int64(size))
	if !box.awake {
		box.awake = true
		box.delivering.Go(c.deliver)
	}
	return true
}

// close returns once all that was posted is encoded.
func (box *mailbox) close() {
	box.mu.Lock()
	box.closed = true
	box.mu.Unlock()
	box.delivering.Wait()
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
	box := &c.mailbox
	if !box.hasMail.Load() {
		return
	}
	box.mu.Lock()
	batch := box.waiting
	box.waiting = nil
	box.hasMail.Store(false)
	box.mu.Unlock()

	for i := range batch {
		c.encodeMessage(&batch[i])
		size := batch[i].size()
		batch[i] = message{}
		box.mu.Lock()
		box.bytes -= size
		box.mu.Unlock()
		c.account.add(-int64(size))
	}
}

// encodeMessage leaves out what a RESP2 client would take for a reply.
func (c *conn) encodeMessage(m *message) {
	switch e := &c.encoder; {
	case m.kind == published:
		e.push(3, "message", m.channel, m.payload)
	case m.kind == matchedByPattern:
		e.push(4, "pmessage", m.pattern, m.channel, m.payload)
	case m.kind == brokenRedirect && e.resp3:
		e.push(2, "tracking-redir-broken")
		e.Number(resp.Integer, m.client)
	case e.resp3:
		e.push(2, "invalidate")
		e.keys(m.keys)
	case m.kind == redirectedInvalidation && c.subscriptions.count() > 0:
		e.push(3, "message", invalidationChannel)
		e.keys(m.keys)
	}
}

func (e *encoder) keys(keys []string) {
	if keys == nil {
		e.reply(&command.Reply{Kind: command.KindNull})
		return
	}
	e.Number(resp.Array, int64(len(keys)))
	for _, key := range keys {
		e.Blob(resp.Bulk, key)
	}
}

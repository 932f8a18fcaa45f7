package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/server/internal/resp"
)

// linger is how long input is still taken after the last reply. Closing a
// socket with unread input resets it, which can destroy replies on their way.
const linger = 100 * time.Millisecond

// conn is one client. Its goroutine reads a command, runs it and encodes the
// reply; the replies go out together when the input runs dry. Two more
// goroutines exist only while they have work: the outbox's, when the client is
// slow to read, and the mailbox's, when messages have been published to it.
type conn struct {
	server  *Server
	socket  net.Conn
	id      int64
	started time.Time
	session *command.Session[*conn]
	outbox  *outbox
	mailbox mailbox
	account account
	traffic traffic
	tracker *tracker

	interrupt sync.Once              // ends the reading of commands
	endWaits  context.CancelFunc     // those of its commands, for a disk or a handler
	cut       atomic.Bool            // the client has been cut off
	dropped   atomic.Pointer[string] // why, if the client was at fault

	// mu is held for a whole reply or message, so that they never mix.
	mu      sync.Mutex
	encoder encoder

	// The rest belongs to the connection's goroutine.
	readSocket    func([]byte) (int, error)
	reader        *resp.Reader
	authenticated bool
	authTimer     *time.Timer // nil if there is no password
	answered      bool        // a command has run since the last read
	leaving       bool        // no further command is to be read
	held          int64       // what the reply in hand has added to account
	labels        labels
	subscriptions subscriptions // deliver reads it too, so it changes under mu
	tracking      *trackingMode // what tracker.mode holds
	caching       bool          // CLIENT CACHING holds for the next command
	queuedSlots   slotSet       // of the open transaction, in a cluster
}

func newConn(s *Server, socket net.Conn, id int64) *conn {
	c := &conn{server: s, socket: socket, id: id, started: time.Now(), tracker: &tracker{id: id}}
	c.account.budget = &s.budget
	ctx, endWaits := context.WithCancel(context.Background())
	c.session, c.endWaits = s.table.Bind(ctx).NewSession(c), endWaits
	c.readSocket, c.reader = directReader(socket), resp.NewReader(c, command.Split)
	c.outbox = newOutbox(c)
	c.encoder.Writer = resp.NewWriter(c.outbox)
	c.setAuthenticated(s.opts.Password == "")
	return c
}

func (c *conn) serve() {
	defer c.hangUp()
	if !c.authenticated {
		c.authTimer = time.AfterFunc(strangerTimeout, func() { c.drop("it gave no password") })
		defer c.authTimer.Stop()
	}
	core, ahead, warmed := engine.Of(c.server.store), make([][]byte, 0, 16), 0
	for !c.leaving && !c.cut.Load() {
		// The keys of a pipeline are fetched from memory together, a batch at a time.
		if warmed--; warmed <= 0 {
			if ahead, warmed = c.reader.Ahead(ahead[:0]); len(ahead) > 1 {
				core.Group.Prefetch(ahead)
			}
		}
		args, err := c.reader.Next(c.server.opts.readLimits(c.authenticated))
		if err != nil {
			var malformed resp.ProtocolError
			if errors.As(err, &malformed) {
				c.refuse("ERR " + malformed.Error())
			}
			return
		}
		c.run(args)
		c.answered = true
		c.traffic.commands.Add(1)
	}
}

// Read sends the replies so far before it waits for more input, so a pipeline
// costs one write.
func (c *conn) Read(p []byte) (int, error) {
	if err := c.flush(); err != nil {
		return 0, err
	}
	if c.answered {
		// The client has only just been answered, so a read now would find nothing
		// and put this goroutine to sleep. Once the others have had their turns,
		// its next command or pipeline has usually come.
		runtime.Gosched()
	}
	c.answered = false
	n, err := c.readSocket(p)
	c.traffic.bytesIn.Add(int64(n))
	return n, err
}

func (c *conn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Flush()
}

func (c *conn) run(args []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			c.server.opts.Logger.Error("wilt: a command panicked", "command", args[0], "panic", cause, "stack", string(debug.Stack()))
			c.encoder.Line(resp.Error, "ERR internal error: the command panicked")
			c.leaving = true // what became of its transaction is unknown
		}
	}()
	c.encodeMessages() // so that the answer to a PING follows all that came before it
	reply := c.session.Do(args)
	c.answer(&reply)
	c.endCaching(args[0])
	c.encodeMessages() // so that a write and its invalidations go out together
}

// refuse gives the reason for hanging up.
func (c *conn) refuse(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.encoder.Line(resp.Error, reason)
}

func (c *conn) setAuthenticated(authenticated bool) {
	c.authenticated = authenticated
	c.outbox.setLimit(c.server.opts.backlogLimit(authenticated))
	if c.authTimer != nil && authenticated {
		c.authTimer.Stop()
	}
}

// stopReading lets the connection finish the commands that it has read.
func (c *conn) stopReading() {
	c.interrupt.Do(func() { _ = c.socket.SetReadDeadline(time.Now()) })
}

// cutOff ends the connection whatever is unsent. It never waits, as closing a
// TLS connection might; hangUp does the closing.
func (c *conn) cutOff() {
	c.cut.Store(true)
	c.endWaits()
	c.outbox.abandon()
	c.account.close()
	_ = c.socket.SetDeadline(time.Now())
}

// drop leaves the logging to hangUp, since its caller may be holding up the store.
func (c *conn) drop(reason string) {
	c.dropped.CompareAndSwap(nil, &reason)
	c.cutOff()
}

func (c *conn) writeFailed(err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) && !c.cut.Load() {
		c.drop("it stopped reading")
	} else {
		c.cutOff()
	}
}

// hangUp releases what the client held, sends what it is owed, and closes.
func (c *conn) hangUp() {
	c.session.Reset()
	c.setTracking(nil)

	// Input is discarded meanwhile, or a client that reads only after it has
	// written its whole pipeline would never get to read.
	c.interrupt.Do(func() {})
	_ = c.socket.SetReadDeadline(time.Time{})
	var discarding sync.WaitGroup
	discarding.Go(func() { _, _ = io.Copy(io.Discard, c.socket) })

	c.mailbox.close()
	c.unsubscribeAll()
	_ = c.flush()
	c.outbox.sending.Wait()
	if halfCloser, ok := c.socket.(interface{ CloseWrite() error }); ok && !c.cut.Load() {
		_ = halfCloser.CloseWrite()
		_ = c.socket.SetReadDeadline(time.Now().Add(linger))
		discarding.Wait()
	}
	if secure, ok := c.socket.(interface{ NetConn() net.Conn }); ok && c.cut.Load() {
		_ = secure.NetConn().Close() // TLS would wait to say goodbye
	}
	_ = c.socket.Close()
	discarding.Wait()
	c.account.close()
	if reason := c.dropped.Load(); reason != nil {
		c.server.opts.Logger.Warn("wilt: dropped a client", "client", c.socket.RemoteAddr(), "reason", *reason)
	}
}

package server

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
)

const (
	// maxRefusing is the most connections past MaxConns that are being told so
	// at a time. Further ones are closed without a word.
	maxRefusing    = 64
	refusalTimeout = time.Second
	acceptRetry    = 50 * time.Millisecond
)

// Server answers Redis clients from a store. It is safe for concurrent use.
type Server struct {
	store       *store.Store
	opts        Options
	table       *command.Table[*conn]
	hub         *hub
	notifier    *notifier
	invalidator *invalidator
	budget      budget
	started     time.Time
	id          string    // of this run, and of the cluster's node
	firstDenial sync.Once // only that is logged, since strangers can cause any number

	running sync.WaitGroup // calls of Serve, and connections

	mu                 sync.Mutex
	stopped            bool
	listeners          map[*net.Listener]struct{}
	conns              map[int64]*conn // by id
	refusing           int             // how many of conns are past MaxConns
	accepted, rejected int64
	evicted            int64   // by shed
	departed           traffic // of the connections that have ended
}

// New returns a server for s, which the program can go on using directly. It
// fails with [store.ErrInvalidArgument] if an option makes no sense. End it
// with [Server.Shutdown] or [Server.Close], neither of which closes s.
//
// If s is the Store field of a durable store, clients also get SAVE and LASTSAVE,
// and INFO describes the disk.
func New(s *store.Store, opts Options) (*Server, error) {
	if s == nil {
		return nil, fmt.Errorf("%w: nil store", store.ErrInvalidArgument)
	}
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	flags, err := parseFlags(opts.NotifyKeyspaceEvents)
	if err != nil {
		return nil, fmt.Errorf("%w: NotifyKeyspaceEvents: %w", store.ErrInvalidArgument, err)
	}
	var id [20]byte
	_, _ = rand.Read(id[:]) // it never fails
	srv := &Server{
		store:       s,
		opts:        opts,
		hub:         newHub(),
		budget:      budget{limit: int64(opts.MaxTotalBacklogBytes)},
		invalidator: newInvalidator(s),
		started:     time.Now(),
		id:          hex.EncodeToString(id[:]),
		listeners:   map[*net.Listener]struct{}{},
		conns:       map[int64]*conn{},
	}
	if srv.table, err = srv.newTable(); err != nil {
		return nil, err
	}
	srv.notifier = &notifier{store: s, hub: srv.hub}
	srv.notifier.set(flags)
	return srv, nil
}

// Serve answers the clients of listener, and closes it before it returns. It
// returns nil once Shutdown or Close has been called, and otherwise the error
// that ended the listener. It can be called for several listeners at once.
func (s *Server) Serve(listener net.Listener) error {
	if listener == nil {
		return fmt.Errorf("%w: nil listener", store.ErrInvalidArgument)
	}
	if !s.addListener(&listener) {
		_ = listener.Close()
		return nil
	}
	defer s.removeListener(&listener)
	for failing := false; ; {
		socket, err := listener.Accept()
		var passing interface{ Temporary() bool }
		switch {
		case err == nil:
			failing = false
			s.admit(socket)
		case s.isStopped():
			return nil
		case errors.As(err, &passing) && passing.Temporary(): // such as running out of descriptors
			if !failing {
				s.opts.Logger.Warn("wilt: cannot accept clients for now", "error", err)
			}
			failing = true
			time.Sleep(acceptRetry)
		default:
			return err
		}
	}
}

// Shutdown stops accepting clients and reading commands, runs the commands
// that have been read, and returns once every reply is sent and every client
// is disconnected. An open MULTI is discarded.
//
// If ctx ends first, Shutdown cuts off the remaining clients and returns ctx's
// error. A command may then still be running; [Server.Close] waits for it.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop((*conn).stopReading)
	done := make(chan struct{})
	go func() {
		s.wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		s.stop((*conn).cutOff)
		return ctx.Err()
	}
}

// Close cuts off every client at once, and returns when the server's
// goroutines have ended, so a command of [Options.Rows] must not wait for it.
// It is repeatable, and its error is always nil.
func (s *Server) Close() error {
	s.stop((*conn).cutOff)
	s.wait()
	return nil
}

// stop closes the listeners, and calls end for each connection.
func (s *Server) stop(end func(*conn)) {
	s.mu.Lock()
	s.stopped = true
	listeners, conns := slices.Collect(maps.Keys(s.listeners)), slices.Collect(maps.Values(s.conns))
	s.mu.Unlock()
	for _, listener := range listeners {
		_ = (*listener).Close()
	}
	for _, c := range conns {
		end(c)
	}
}

func (s *Server) wait() {
	s.running.Wait()
	s.notifier.set(0)
}

func (s *Server) isStopped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped
}

// addListener takes a pointer because a listener's own type may not be hashable.
func (s *Server) addListener(listener *net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return false
	}
	s.listeners[listener] = struct{}{}
	s.running.Add(1)
	return true
}

func (s *Server) removeListener(listener *net.Listener) {
	_ = (*listener).Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, listener)
	s.running.Done()
}

func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refused := len(s.conns)-s.refusing >= s.opts.MaxConns
	if refused {
		s.rejected++
	} else {
		s.accepted++
	}
	if s.stopped || refused && s.refusing >= maxRefusing {
		_ = socket.Close()
		return
	}
	if refused {
		s.refusing++
	}
	c := newConn(s, socket, s.accepted+s.rejected)
	s.conns[c.id] = c
	s.running.Go(func() {
		defer s.forget(c, refused)
		reason := "ERR max number of clients reached"
		if !refused {
			reason = s.denial(socket) // not under mu: a listener behind a proxy waits for the address
		}
		if reason != "" {
			defer time.AfterFunc(refusalTimeout, c.cutOff).Stop()
			c.refuse(reason)
			c.leaving = true
		}
		c.serve()
	})
}

func (s *Server) forget(c *conn, refused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
	s.departed.add(&c.traffic)
	if refused {
		s.refusing--
	}
}

// client returns the connection with that id, or nil.
func (s *Server) client(id int64) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conns[id]
}

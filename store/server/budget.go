package server

import (
	"sync"
	"sync/atomic"
)

// budget bounds what waits for all clients together: the replies that have been
// made, the messages in mailboxes, and the backlogs of outboxes.
//
// An outbox can wait, and does from half the limit on. A reply that has been
// made and a message cannot, so past the limit clients are dropped.
type budget struct {
	limit int64
	used  atomic.Int64 // the sum of the open accounts
}

func (b *budget) isTight() bool    { return b.used.Load() > b.limit/2 }
func (b *budget) isExceeded() bool { return b.used.Load() > b.limit }

// account is one client's part of the budget. No lock is taken under its own.
type account struct {
	budget *budget

	mu     sync.Mutex
	held   int64
	closed bool
}

func (a *account) add(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.held += bytes
		a.budget.used.Add(bytes)
	}
}

func (a *account) balance() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

// close gives everything back at once, so that no further client is dropped for
// memory that is on its way out.
func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.budget.used.Add(-a.held)
	a.held, a.closed = 0, true
}

// shed drops the clients that hold most, until the budget is kept. It may be
// called under a store's locks, but not under an outbox's.
func (s *Server) shed() {
	if !s.budget.isExceeded() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.budget.isExceeded() {
		var largest *conn
		var most int64
		for _, c := range s.conns {
			if held := c.account.balance(); held > most {
				largest, most = c, held
			}
		}
		if largest == nil {
			return
		}
		largest.drop("it held most when all clients together passed MaxTotalBacklogBytes")
		s.evicted++
	}
}

// Package clock tells a store what time it is, and lets a test decide.
//
//	now := clock.NewMock()
//	s, err := store.New(store.Options{Clock: now})
//	...
//	now.Add(time.Hour) // what had an hour to live has now expired
//
// A store asks its clock for Now and nothing else, so the Clock and the Mock
// of github.com/benbjohnson/clock can be passed as they are.
package clock

import (
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// Clock is a source of wall time. It must be safe for concurrent use, and must
// neither panic nor call the store that reads it, which holds a lock meanwhile.
type Clock interface {
	Now() time.Time
}

// Mock is a Clock that stands still until it is moved. It is safe for
// concurrent use.
type Mock struct {
	moving sync.Mutex // two overlapping Adds would move the inner mock only once
	inner  clock.Mock
}

// NewMock returns a Mock that stands at noon UTC on 1 January 2025.
func NewMock() *Mock {
	mock := new(Mock)
	mock.Set(time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC))
	return mock
}

// Now returns the time at which m stands.
func (m *Mock) Now() time.Time { return m.inner.Now() }

// Add moves m by d, which may be negative. It takes a real millisecond.
func (m *Mock) Add(d time.Duration) {
	m.moving.Lock()
	defer m.moving.Unlock()
	m.inner.Add(d)
}

// Set moves m to t. It takes a real millisecond.
func (m *Mock) Set(t time.Time) {
	m.moving.Lock()
	defer m.moving.Unlock()
	m.inner.Set(t)
}

// Package clock tells a store what time it is, and lets a test decide.
//
// A store asks its clock for Now and nothing else, so the Clock and the Mock
// of github.com/benbjohnson/clock can be passed as they are.
package clock

import (
	"time"

	"github.com/benbjohnson/clock"
)

// Clock is a source of wall time. It must be safe for concurrent use, and must
// not call the store that reads it.
type Clock interface {
	Now() time.Time
}

// Mock is a Clock that stands still until it is moved. It is safe for
// concurrent use.
type Mock = clock.Mock

// NewMock returns a Mock that stands at noon UTC on 1 January 2025. Move it
// with Add and Set; each takes a real millisecond.
func NewMock() *Mock {
	mock := clock.NewMock()
	mock.Set(time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC))
	return mock
}

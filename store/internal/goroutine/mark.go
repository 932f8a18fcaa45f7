package goroutine

import (
	"runtime"
	"sync/atomic"
)

// Mark tells whether the caller was called, at whatever depth, from [Mark.Run].
//
// Users' functions are given no context to pass back, and Go has no cheap name
// for a goroutine. So Run spells the mark's binary digits on the call stack, a
// frame for each, and Inside reads them there. Marking costs a few nanoseconds;
// only asking is slow.
type Mark uint64

// anyGroup is the mark that all groups share. NewMark gives those after it.
const anyGroup Mark = 1

var marksMade atomic.Uint64

// NewMark returns a mark unlike any other.
func NewMark() Mark { return anyGroup + Mark(marksMade.Add(1)) }

// Run calls fn under the mark.
//
//go:noinline
func (m Mark) Run(fn func()) {
	// The three calls differ in their return addresses, which are the digits.
	switch {
	case m <= 1:
		fn()
	case m&1 == 0:
		(m >> 1).Run(fn)
	default:
		(m >> 1).Run(fn)
	}
}

// digits is the return addresses in Run: of the leading 1, a further 1 and a 0.
var digits = func() (addresses [3]uintptr) {
	Mark(0b110).Run(func() { runtime.Callers(2, addresses[:]) })
	return addresses
}()

// Inside reports whether the caller runs under the mark. It costs about a
// microsecond: ask only before waiting.
func (m Mark) Inside() bool {
	stack := make([]uintptr, 64)
	depth := runtime.Callers(2, stack)
	for depth == len(stack) {
		stack = make([]uintptr, 8*depth)
		depth = runtime.Callers(2, stack)
	}
	var read Mark
	for _, address := range stack[:depth] {
		switch {
		case read != 0 && address == digits[1]:
			read = read<<1 | 1
		case read != 0 && address == digits[2]:
			read <<= 1
		case read == m:
			return true
		case address == digits[0]:
			read = 1
		default:
			read = 0
		}
	}
	return false
}

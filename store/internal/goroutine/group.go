// Package goroutine runs the goroutines on which the store calls its users'
// code, and recognises calls that come back from them.
package goroutine

import (
	"runtime"
	"strings"
	"sync"
)

// Group is a set of running goroutines. The zero Group is empty.
type Group struct {
	members sync.Map // by id
	running sync.WaitGroup
}

// Go runs fn on a new goroutine of the group.
func (g *Group) Go(fn func()) {
	g.running.Go(func() {
		self := id()
		g.members.Store(self, struct{}{})
		defer g.members.Delete(self)
		fn()
	})
}

// Inside reports whether the caller runs on one of the group's goroutines, and
// so must not wait for them. It costs microseconds: ask only before waiting.
func (g *Group) Inside() bool {
	_, inside := g.members.Load(id())
	return inside
}

// Wait returns once every goroutine of the group has ended.
func (g *Group) Wait() { g.running.Wait() }

// id reads the N of the "goroutine N [" that begins a stack trace. A handler
// is given no context to mark its calls with, so nothing else tells them apart.
func id() string {
	var trace [40]byte
	header, _, _ := strings.Cut(string(trace[:runtime.Stack(trace[:], false)]), " [")
	return header
}

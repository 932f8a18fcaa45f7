// Package goroutine runs users' handlers, loaders and transactions, and recognises the calls
// that come back from them. Such a call must not wait for what is running it.
package goroutine

import "sync"

// Group is a set of running goroutines. The zero Group is empty.
type Group struct {
	marked  sync.Once
	ownMark Mark
	running sync.WaitGroup
}

func (g *Group) mark() Mark {
	g.marked.Do(func() { g.ownMark = NewMark() })
	return g.ownMark
}

// Go runs fn on a new goroutine of the group.
func (g *Group) Go(fn func()) {
	g.running.Go(func() { anyGroup.Run(func() { g.mark().Run(fn) }) })
}

// Inside reports whether the caller runs on one of the group's goroutines. It
// costs what [Mark.Inside] does.
func (g *Group) Inside() bool { return g.mark().Inside() }

// InAnyGroup is Inside for all groups at once.
func InAnyGroup() bool { return anyGroup.Inside() }

// Wait returns once every goroutine of the group has ended. It does not wait on a
// goroutine of any group, which one of these may be waiting for.
func (g *Group) Wait() {
	if !InAnyGroup() {
		g.running.Wait()
	}
}

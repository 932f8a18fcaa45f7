package lua

import (
	"context"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/command"
	vm "github.com/yuin/gopher-lua"
)

const (
	// auditBytes is how much a script may be charged between two audits.
	auditBytes = 1 << 20
	// stepBytes is the charge for an instruction, which may allocate or not.
	stepBytes = 256
	// valueBytes is about what a value in a table costs, without its text.
	valueBytes = 32
)

// budget is a run's use of time and memory.
//
// The machine asks before each instruction, and a builtin before each step of a
// loop and each allocation that is not small. Memory is judged in three stages,
// each dearer and rarer than the last: a running charge, then what the process has
// allocated, which the script's growth cannot exceed, and then a measurement of
// what the script holds. Only the last can stop it, so garbage and other goroutines
// never do.
type budget struct {
	expired atomic.Bool // set by the timer's goroutine

	charged   int // since the last audit
	audited   bool
	held      int    // by the script at the last measurement
	allocated uint64 // by the process at that time
}

func (e *execution) startClock() *time.Timer {
	return time.AfterFunc(e.TimeLimit, func() { e.expired.Store(true) })
}

// charge notes that about n bytes are to be allocated, and reports whether the
// script may go on.
func (m *machine) charge(n int) bool {
	if m.charged += min(n, auditBytes); m.charged >= auditBytes {
		m.audit(n)
	}
	if m.expired.Load() {
		m.stop(m.states[m.depth-1], command.Errorf("ERR script ran for over %v, and was stopped and undone", m.TimeLimit))
	}
	return m.stopped == nil
}

func (m *machine) audit(coming int) {
	m.charged = 0
	if !m.audited {
		m.audited, m.allocated = true, allocatedByProcess()
	}
	room := m.MaxMemoryBytes - coming
	// A script near its limit is not measured again before it can have grown by a quarter.
	if left := room - min(m.held, m.MaxMemoryBytes/4*3); left >= 0 && allocatedByProcess()-m.allocated <= uint64(left) {
		return
	}
	m.held, m.allocated = m.measure(room), allocatedByProcess()
	if m.held > room {
		m.stop(m.states[m.depth-1], command.Errorf("ERR script needed over %d bytes of memory, and was stopped and undone", m.MaxMemoryBytes))
	}
}

func allocatedByProcess() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// reserve is charge for a builtin, which it ends if the script is stopped.
func (c call) reserve(n int) {
	if !c.machine.charge(n) {
		c.raise(vm.LNil)
	}
}

// step is reserve for a turn of a loop that allocates nothing.
func (c call) step() { c.reserve(0) }

// part returns a part of a string as a value of its own, which does not keep the
// whole in memory unseen.
func (c call) part(text string) vm.LValue {
	c.reserve(len(text))
	return vm.LString(strings.Clone(text))
}

func (c call) join(parts []string, separator string) vm.LValue {
	size := int64(len(separator)) * int64(len(parts))
	for _, part := range parts {
		size += int64(len(part))
	}
	c.reserveLarge(size)
	return vm.LString(strings.Join(parts, separator))
}

// reserveLarge takes a size that may not fit in an int.
func (c call) reserveLarge(n int64) { c.reserve(int(min(n, int64(^uint(0)>>1)))) }

// builder makes a string within the budget.
type builder struct {
	call call
	text strings.Builder
}

func (b *builder) add(text string) {
	if b.text.Len()+len(text) > b.text.Cap() {
		b.call.reserveLarge(2*int64(b.text.Cap()) + int64(len(text)))
		b.text.Grow(len(text))
	}
	b.text.WriteString(text)
}

func (b *builder) value() vm.LValue { return b.call.part(b.text.String()) }

// A machine is the context of its states, since asking that whether it is done is
// the one thing that gopher-lua does before each instruction.

var done = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (m *machine) Done() <-chan struct{} {
	if m.charge(stepBytes) {
		return nil
	}
	return done
}

func (*machine) Err() error                  { return context.Canceled }
func (*machine) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*machine) Value(any) any               { return nil }

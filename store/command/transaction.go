package command

import (
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
)

// Limits on one session. A command past them is refused, and dooms the
// transaction that it was meant for.
const (
	// MaxQueued is the most commands between MULTI and EXEC, and the most keys
	// under WATCH.
	MaxQueued = 1 << 20
	// MaxQueuedBytes is the most memory in their arguments, each counting as
	// its length plus 16.
	MaxQueuedBytes = 1 << 30
)

const stringHeaderBytes = 16

func sessionEntries[C any]() []*entry[C] {
	const group = "transactions"
	return []*entry[C]{
		{Spec: Spec{Name: "MULTI", Arity: 1, Group: group, Summary: "Starts queueing commands for EXEC."},
			inMulti: Immediate, onClient: (*Session[C]).begin},
		{Spec: Spec{Name: "EXEC", Arity: 1, Group: group, Summary: "Runs the queued commands at one instant, unless a watched key changed."},
			inMulti: Immediate, onClient: (*Session[C]).exec},
		{Spec: Spec{Name: "DISCARD", Arity: 1, Group: group, Summary: "Drops the queued commands and the watches."},
			inMulti: Immediate, onClient: (*Session[C]).discard},
		{Spec: Spec{Name: "WATCH", Arity: -2, Group: group, Syntax: "key [key ...]", FirstKey: 1, LastKey: -1, KeyStep: 1,
			Summary: "Makes the next EXEC fail if one of the keys changes or expires."},
			inMulti: Immediate, onClient: (*Session[C]).watch},
		{Spec: Spec{Name: "UNWATCH", Arity: 1, Group: group, Summary: "Drops the watches."},
			onClient: (*Session[C]).unwatch},
		{Spec: Spec{Name: "INFO", Arity: -1, Group: "server", Syntax: "[section ...]", Summary: "Shows sizes and counters."},
			onClient: (*Session[C]).info},
	}
}

// transaction is what has been sent since MULTI.
type transaction[C any] struct {
	queue  []queued[C]
	bytes  int64
	doomed bool // a command was refused, so EXEC will run nothing
}

type queued[C any] struct {
	*entry[C]
	args []string
}

func (s *Session[C]) begin([]string) Reply {
	if s.multi != nil {
		return Errorf("ERR MULTI calls can not be nested")
	}
	s.multi = &transaction[C]{}
	return OK()
}

func (s *Session[C]) discard([]string) Reply {
	if s.multi == nil {
		return Errorf("ERR DISCARD without MULTI")
	}
	s.Reset()
	return OK()
}

// refuse answers a command that is neither run nor queued; e is nil if it is
// unknown.
func (s *Session[C]) refuse(e *entry[C], reason Reply) Reply {
	if e != nil && e.Name == "EXEC" {
		s.Reset()
		return Errorf("EXECABORT Transaction discarded because of: %s", strings.TrimPrefix(reason.Text, "ERR "))
	}
	if s.multi != nil {
		*s.multi = transaction[C]{doomed: true}
	}
	return reason
}

func (s *Session[C]) enqueue(e *entry[C], args []string) Reply {
	if e.inMulti == Refused {
		return s.refuse(e, Errorf("ERR Command not allowed inside a transaction"))
	}
	if m := s.multi; !m.doomed {
		m.bytes += footprint(args)
		if len(m.queue) == MaxQueued || m.bytes > MaxQueuedBytes {
			return s.refuse(e, Errorf("ERR transaction is too large: the limits are %d commands and %d bytes", MaxQueued, MaxQueuedBytes))
		}
		m.queue = append(m.queue, queued[C]{e, slices.Clone(args)})
	}
	return Status("QUEUED")
}

func footprint(args []string) (bytes int64) {
	for _, arg := range args {
		bytes += int64(len(arg)) + stringHeaderBytes
	}
	return bytes
}

func (s *Session[C]) exec([]string) Reply {
	m := s.multi
	if m == nil {
		return Errorf("ERR EXEC without MULTI")
	}
	replies, err := s.runDataCommands(m)
	s.Reset()
	if err != nil {
		return failure("EXEC", err)
	}
	if replies == nil {
		return Reply{Kind: KindNullArray}
	}
	for i, q := range m.queue {
		if q.onClient != nil {
			replies[i] = q.onClient(s, q.args)
		}
	}
	return Array(replies...)
}

// runDataCommands runs them in one store transaction, and leaves gaps for the
// other commands' replies. It returns nil if a watched key has changed.
func (s *Session[C]) runDataCommands(m *transaction[C]) (replies []Reply, err error) {
	if m.doomed || s.watched.overflowed {
		return nil, errExecAbort
	}
	run := func(tx *store.Tx) error {
		if changed, err := s.watched.changed(tx); changed || err != nil {
			return err
		}
		replies = make([]Reply, len(m.queue))
		for i, q := range m.queue {
			if q.onData != nil {
				replies[i] = q.runOn(tx, q.args)
			}
		}
		return nil
	}
	if slices.ContainsFunc(m.queue, func(q queued[C]) bool { return q.wholeDB }) {
		err = s.table.store.UpdateAll(run)
		return replies, err
	}
	keys := s.watched.keys()
	for _, q := range m.queue {
		if q.onData != nil {
			keys = q.appendKeys(keys, q.args)
		}
	}
	err = s.table.store.Update(keys, run)
	return replies, err
}

package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
)

// Limits on one session. A command past them is refused, and dooms the
// transaction that it was meant for.
const (
	// maxQueued is the most commands between MULTI and EXEC, and the most keys
	// under WATCH.
	maxQueued = 1 << 20
	// maxQueuedBytes is the most memory in their arguments, each counting as
	// its length plus 16.
	maxQueuedBytes = 1 << 30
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
	args       []string
	evaluation *evaluation // of a scripting command, once EXEC has come to it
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
		return discarded(reason)
	}
	if s.multi != nil {
		*s.multi = transaction[C]{doomed: true}
	}
	return reason
}

func discarded(reason Reply) Reply {
	return Errorf("EXECABORT Transaction discarded because of: %s", strings.TrimPrefix(reason.Text, "ERR "))
}

func (s *Session[C]) enqueue(e *entry[C], args []string) Reply {
	if e.inMulti == Refused {
		return s.refuse(e, Errorf("ERR Command not allowed inside a transaction"))
	}
	if e.onScript != nil && e.Name == "SCRIPT" {
		if _, err := findScriptSubcommand(args); err != nil {
			return s.refuse(e, failure(e.Name, err))
		}
	}
	if e.onData != nil && e.Name == "MEMORY" {
		if err := checkMemory(args); err != nil {
			return s.refuse(e, failure(e.Name, err))
		}
	}
	if m := s.multi; !m.doomed {
		m.bytes += footprint(args)
		if len(m.queue) == maxQueued || m.bytes > maxQueuedBytes {
			return s.refuse(e, Errorf("ERR transaction is too large: the limits are %d commands and %d bytes", maxQueued, maxQueuedBytes))
		}
		m.queue = append(m.queue, queued[C]{entry: e, args: slices.Clone(args)})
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
	for i, q := range m.queue {
		switch {
		case q.evaluation != nil:
			q.evaluation.finish(err == nil)
		case q.onClient != nil && err == nil:
			replies[i] = q.onClient(s, q.args)
		}
	}
	var cause undone
	switch {
	case err == nil:
		return Array(replies...)
	case errors.Is(err, errWatchedChanged):
		return Reply{Kind: KindNullArray}
	case errors.As(err, &cause):
		return discarded(cause.reason)
	default:
		return failure("EXEC", err)
	}
}

var errWatchedChanged = errors.New("a watched key has changed")

// undone takes a transaction back, for a reason that its client is told.
type undone struct{ reason Reply }

func (u undone) Error() string { return u.reason.Text }

// runDataCommands runs them and the scripts in one store transaction, and leaves
// gaps for the other commands' replies.
func (s *Session[C]) runDataCommands(m *transaction[C]) ([]Reply, error) {
	if m.doomed || s.watched.overflowed {
		return nil, errExecAbort
	}
	keys, wholeDB := s.watched.keys(), false
	watching := len(keys) > 0
	for _, q := range m.queue {
		switch {
		case q.onData != nil:
			keys, wholeDB = q.appendKeys(keys, q.args), wholeDB || q.wholeDB
		case q.onScript != nil && q.Name != "SCRIPT":
			declared, _, _ := scriptOperands(q.args) // its error comes in its turn
			// A second run could take the undone writes of the first for a change.
			keys, wholeDB = append(keys, declared...), wholeDB || watching
		}
	}
	replies := make([]Reply, len(m.queue))
	return replies, s.transact(keys, wholeDB, func(tx *store.Tx) error {
		changed, err := s.watched.changed(tx)
		if changed {
			return errWatchedChanged
		}
		for i := 0; i < len(m.queue) && err == nil; i++ {
			replies[i], err = s.runQueued(tx, &m.queue[i])
			replies[i] = s.hold(replies[i])
		}
		return err
	})
}

// runQueued returns an error only if the whole transaction must be undone.
func (s *Session[C]) runQueued(tx *store.Tx, q *queued[C]) (reply Reply, err error) {
	switch {
	case q.onData != nil:
		if reply, err = s.runOn(tx, q.entry, q.args); isRefusal(err) {
			return reply, undone{reply}
		}
	case q.onScript != nil:
		if q.evaluation == nil { // or else this is the second run
			q.evaluation = s.prepareScript(q.entry, q.args)
		}
		err = s.runScript(tx, q.evaluation)
		return q.evaluation.reply, err
	}
	return reply, nil
}

// transact runs fn as a transaction on keys. If that proves too few, because a
// script names another, it is undone and runs again with every key.
func (s *Session[C]) transact(keys []string, wholeDB bool, fn func(*store.Tx) error) error {
	if !wholeDB {
		if err := s.table.store.Update(keys, fn); !errors.Is(err, store.ErrUndeclaredKey) {
			return err
		}
	}
	return s.table.store.UpdateAll(fn)
}

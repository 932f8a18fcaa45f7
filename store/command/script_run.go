package command

import (
	"errors"
	"slices"

	"github.com/wilt/wilt/store"
)

// evaluation is a scripting command whose work on the cache is done.
type evaluation struct {
	script   *compiled // nil if reply is all that remains
	readOnly bool
	call     ScriptCall

	// The outcome of the latest run.
	reply    Reply
	after    []func() // owed however the transaction ends
	onCommit []func() // the host's commands, such as PUBLISH
}

func (s *Session[C]) prepareScript(e *entry[C], args []string) *evaluation {
	ev, err := e.onScript(s.table.scripts, args)
	if err != nil {
		return &evaluation{reply: failure(e.Name, err)}
	}
	return ev
}

// evaluate runs a scripting command outside MULTI.
func (s *Session[C]) evaluate(e *entry[C], args []string) Reply {
	ev := s.prepareScript(e, args)
	if ev.script == nil {
		return ev.reply
	}
	err := s.transact(ev.call.Keys, false, func(tx *store.Tx) error { return s.runScript(tx, ev) })
	ev.finish(err == nil)
	if err != nil && !errors.As(err, new(undone)) {
		return failure(e.Name, err)
	}
	return ev.reply
}

// runScript sets the outcome of ev. An error means that tx must be undone.
func (s *Session[C]) runScript(tx *store.Tx, ev *evaluation) error {
	if ev.script == nil {
		return nil
	}
	run := &scriptRun[C]{session: s, tx: tx, evaluation: ev}
	ev.after, ev.onCommit = nil, nil
	ev.call.Do = run.do
	ev.call.After = func(fn func()) { ev.after = append(ev.after, fn) }
	var undo bool
	ev.reply, undo = ev.script.run(&ev.call)
	switch {
	case run.undeclared:
		return store.ErrUndeclaredKey
	case undo:
		return undone{ev.reply}
	case run.refusal != nil:
		// The script's reply stands, as it has written nothing. A MULTI around it may have.
		return undone{failure("", run.refusal)}
	}
	return nil
}

// finish does what had to wait until the store was unlocked.
func (ev *evaluation) finish(committed bool) {
	for _, fn := range ev.after {
		fn()
	}
	if committed {
		for _, fn := range ev.onCommit {
			fn()
		}
	}
}

// scriptRun answers the commands of one run of a script.
type scriptRun[C any] struct {
	*evaluation
	session *Session[C]
	tx      *store.Tx

	effects    int   // commands that wrote, or await the commit
	bytes      int64 // in their arguments
	refusal    error // of a write that the store could not take
	undeclared bool  // a command named a key outside the transaction
}

func (r *scriptRun[C]) do(args []string) (reply Reply, stop bool) {
	e := r.session.table.find(args[0])
	switch {
	case e == nil:
		if why := whyAbsent(args[0]); why != "" {
			return Errorf("ERR Unknown Redis command called from script: %s", why), false
		}
		return Errorf("ERR Unknown Redis command called from script"), false
	case !e.accepts(args):
		return Errorf("ERR Wrong number of args calling Redis command from script"), false
	case r.readOnly && (e.Write || e.Name == "PUBLISH"):
		return Errorf("ERR Write commands are not allowed from read-only scripts."), false
	case e.onData == nil:
		reply = r.postpone(e, args)
	default:
		var err error
		if reply, err = r.session.runOn(r.tx, e, args); err != nil && r.strayed(e, args, err) {
			r.undeclared = true
			return reply, true
		}
		if isRefusal(err) {
			r.refusal = err
		}
	}
	if reply.Kind != KindError && (e.Write || e.onData == nil) {
		r.effects++
		r.bytes += footprint(args)
	}
	switch {
	case r.refusal != nil && r.effects > 0: // in whichever order: a refusal never cuts a script in half
		return failure(e.Name, r.refusal), true
	case r.effects > maxQueued || r.bytes > maxQueuedBytes:
		return Errorf("ERR script wrote too much and was undone: the limits are %d commands and %d bytes", maxQueued, maxQueuedBytes), true
	}
	return reply, false
}

// strayed reports whether a command that failed has a key outside the transaction.
// Its error may not say so: which fault it reports can depend on what the key holds.
func (r *scriptRun[C]) strayed(e *entry[C], args []string, failed error) bool {
	return errors.Is(failed, store.ErrUndeclaredKey) || slices.ContainsFunc(e.appendKeys(nil, args), func(key string) bool {
		_, err := r.tx.Type(key)
		return errors.Is(err, store.ErrUndeclaredKey)
	})
}

// postpone answers a host's command now, and has it run after the commit.
func (r *scriptRun[C]) postpone(e *entry[C], args []string) Reply {
	s := r.session
	if s.table.foretell != nil {
		if reply, allowed := s.table.foretell(s.client, e.Name, args); allowed {
			if reply.Kind != KindError {
				r.onCommit = append(r.onCommit, func() { e.onClient(s, args) })
			}
			return reply
		}
	}
	return Errorf("ERR This Redis command is not allowed from script")
}

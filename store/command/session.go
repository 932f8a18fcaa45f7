package command

import "github.com/wilt/wilt/store"

// Session runs the commands of one client, and holds its transaction and its
// watched keys. It is not safe for concurrent use.
type Session[C any] struct {
	table  *Table[C]
	client C
	served served // client again, if it is the server's

	multi   *transaction[C] // nil outside MULTI
	watched watchList
}

// NewSession starts a session for client, which is handed to the host's
// functions. Call [Session.Reset] when the client leaves.
func (t *Table[C]) NewSession(client C) *Session[C] {
	served, _ := any(client).(served)
	return &Session[C]{table: t, client: client, served: served}
}

// Do runs one command, whose name is args[0]. Every failure is a reply of
// [KindError]. The slice may be reused when Do has returned, but its strings
// may be kept.
func (s *Session[C]) Do(args []string) Reply {
	if len(args) == 0 {
		return s.refuse(nil, unknownCommand("", nil))
	}
	e := s.table.find(args[0])
	if e == nil {
		return s.refuse(nil, notInTable(args))
	}
	if !e.accepts(args) {
		return s.refuse(e, WrongArity(e.Name))
	}
	if s.table.intercept != nil {
		if reply, answered := s.table.intercept(s.client, e.Name, args); answered {
			if reply.Kind == KindError {
				return s.refuse(e, reply)
			}
			return reply
		}
	}
	switch {
	case s.multi != nil && e.inMulti != Immediate:
		return s.enqueue(e, args)
	case e.onData != nil:
		reply, _ := s.runOn(s.table.store, e, args)
		return reply
	case e.onScript != nil:
		return s.evaluate(e, args)
	default:
		return e.onClient(s, args)
	}
}

// InTransaction reports whether a MULTI awaits its EXEC or DISCARD.
func (s *Session[C]) InTransaction() bool { return s.multi != nil }

// Reset discards the transaction and releases the watched keys. The session
// can be used again.
func (s *Session[C]) Reset() {
	s.multi = nil
	s.watched.clear()
}

// runOn is the way of every data command: alone, in MULTI or in a script. The
// reply already words the error, which is for a transaction to judge.
func (s *Session[C]) runOn(db database, e *entry[C], args []string) (Reply, error) {
	reply, err := s.runData(db, e, args)
	if err != nil {
		reply = failure(e.Name, err)
	}
	return reply, err
}

var (
	_ database = (*store.Store)(nil)
	_ database = (*store.Tx)(nil)
)

package command

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// served is what package server's clients are to their sessions. It names an
// internal type, so no other host's can be. Its methods may be called under the
// store's locks.
type served interface {
	// HoldReply takes a reply that must wait for the rest of its transaction, and
	// returns what stands for it in EXEC's.
	HoldReply(Reply) Reply
	// WillRead is told the keys of a command that only reads, before it runs, if
	// TracksReads. It must not keep the slice.
	TracksReads() bool
	WillRead(keys []string)
	// Origin gives the label for a command's changes, if LabelsWrites. Timed says
	// that the command gives a deadline along with a value.
	LabelsWrites() bool
	Origin(name string, timed bool) *change.Origin
}

func (s *Session[C]) hold(reply Reply) Reply {
	if s.served == nil {
		return reply
	}
	return s.served.HoldReply(reply)
}

// runData runs a data command, with what the server wants to know of it.
func (s *Session[C]) runData(db database, e *entry[C], args []string) (Reply, error) {
	switch {
	case s.served == nil || e.wholeDB:
	case !e.Write && s.served.TracksReads():
		s.served.WillRead(e.appendKeys(nil, args))
	case e.Write && s.served.LabelsWrites():
		origin := s.served.Origin(e.Name, isTimed(db, e.Name, args))
		return atomicallyOn(db, e.appendKeys(nil, args), func(tx database) (Reply, error) {
			engine.Of(tx).Label(origin)
			return e.onData(tx, args)
		})
	}
	return e.onData(db, args)
}

// isTimed reports whether a command replaces a deadline even with the same one,
// which its change cannot show. A faulty command changes nothing, so any answer
// will do for it.
func isTimed(db database, name string, args []string) bool {
	switch name {
	case "SETEX", "PSETEX":
		return true
	case "SET":
		o, _ := parseSet(args[3:])
		return o.expiry.takesTime()
	case "MSETEX":
		o, _ := parseMSetEx(args[1:])
		return o.expiry.takesTime()
	case "INCREX":
		o, _ := parseIncrEx(args[2:])
		return o.expiry.takesTime() && !o.enx
	case "HSETEX":
		o, _ := hsetexGrammar.parse(db, args[2:])
		return o.when != expiry.Keep()
	default:
		return false
	}
}

package server

import (
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/resp"
)

// encoder writes replies in the protocol that its client has chosen.
type encoder struct {
	*resp.Writer
	resp3 bool
}

func (e *encoder) reply(r *command.Reply) {
	switch r.Kind {
	case command.KindStatus:
		e.Line(resp.Status, r.Text)
	case command.KindError:
		e.Line(resp.Error, r.Text)
	case command.KindInteger:
		e.Number(resp.Integer, r.Int)
	case command.KindBulk:
		e.Blob(resp.Bulk, r.Text)
	case command.KindArray:
		e.aggregate(resp.Array, r.Items)
	default:
		if e.resp3 {
			e.inRESP3(r)
		} else {
			e.inRESP2(r)
		}
	}
}

func (e *encoder) inRESP2(r *command.Reply) {
	switch r.Kind {
	case command.KindDouble, command.KindVerbatim:
		e.Blob(resp.Bulk, r.Text)
	case command.KindSet, command.KindPush, command.KindMap, command.KindPairs:
		e.aggregate(resp.Array, r.Items)
	case command.KindNullArray:
		e.Number(resp.Array, -1)
	default:
		e.Number(resp.Bulk, -1)
	}
}

func (e *encoder) inRESP3(r *command.Reply) {
	switch r.Kind {
	case command.KindDouble:
		e.Line(resp.Double, r.Text)
	case command.KindVerbatim:
		e.Blob(resp.Verbatim, "txt:"+r.Text)
	case command.KindSet:
		e.aggregate(resp.Set, r.Items)
	case command.KindPush:
		e.aggregate(resp.Push, r.Items)
	case command.KindMap:
		e.Number(resp.Map, int64(len(r.Items)/2))
		e.each(r.Items[:len(r.Items)/2*2])
	case command.KindPairs:
		e.Number(resp.Array, int64(len(r.Items)/2))
		for rest := r.Items; len(rest) >= 2; rest = rest[2:] {
			e.aggregate(resp.Array, rest[:2])
		}
	default:
		e.Line(resp.Null, "")
	}
}

func (e *encoder) aggregate(t resp.Type, items []command.Reply) {
	e.Number(t, int64(len(items)))
	e.each(items)
}

func (e *encoder) each(items []command.Reply) {
	for i := range items {
		e.reply(&items[i])
	}
}

// push starts a message of n items that is not the reply to a command.
func (e *encoder) push(n int64) {
	if e.resp3 {
		e.Number(resp.Push, n)
	} else {
		e.Number(resp.Array, n)
	}
}

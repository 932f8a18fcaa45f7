package server

import (
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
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
	case command.KindArray, command.KindSet, command.KindPush, command.KindMap, command.KindPairs:
		for i := range e.open(r.Kind, len(r.Items)) {
			e.beforeItem(r.Kind, i)
			e.reply(&r.Items[i])
		}
	default:
		switch {
		case r.Kind&packed != 0:
			e.unpack(r)
		case e.resp3:
			e.inRESP3(r)
		default:
			e.inRESP2(r)
		}
	}
}

func (e *encoder) inRESP2(r *command.Reply) {
	switch r.Kind {
	case command.KindDouble, command.KindVerbatim, command.KindBigNumber:
		e.Blob(resp.Bulk, r.Text)
	case command.KindBoolean:
		e.Number(resp.Integer, r.Int)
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
	case command.KindBigNumber:
		e.Line(resp.BigNumber, r.Text)
	case command.KindBoolean:
		e.Line(resp.Boolean, map[bool]string{false: "f", true: "t"}[r.Int != 0])
	default:
		e.Line(resp.Null, "")
	}
}

// open starts a list of n items, and returns how many of them are to follow: a
// name without a value is left out.
func (e *encoder) open(kind command.Kind, n int) int {
	t, width := resp.Array, 1
	switch {
	case !e.resp3:
	case kind == command.KindSet:
		t = resp.Set
	case kind == command.KindPush:
		t = resp.Push
	case kind == command.KindMap:
		t, width = resp.Map, 2
	case kind == command.KindPairs:
		width = 2
	}
	e.Number(t, int64(n/width))
	return n - n%width
}

// beforeItem starts each pair of a list of pairs.
func (e *encoder) beforeItem(kind command.Kind, i int) {
	if kind == command.KindPairs && e.resp3 && i%2 == 0 {
		e.Number(resp.Array, 2)
	}
}

// push starts a message of n items that is not the reply to a command, and writes
// the first of them.
func (e *encoder) push(n int, first ...string) {
	e.open(command.KindPush, n)
	for _, text := range first {
		e.Blob(resp.Bulk, text)
	}
}

package lua

import (
	"math"
	"strings"

	"github.com/wilt/wilt/store/command"
	vm "github.com/yuin/gopher-lua"
)

const (
	maxReplyDepth = 1000
	// replyBytes is about what an item of a reply costs, without its text.
	replyBytes = 64
)

// record makes a table of one field, as in {ok = "OK"}.
func (c call) record(name string, value vm.LValue) *vm.LTable {
	t := c.CreateTable(0, 1)
	t.RawSetString(name, value)
	return t
}

// fromReply converts a command's reply, in the protocol that redis.setresp chose.
func (c call) fromReply(r *command.Reply) vm.LValue {
	c.reserve(valueBytes + len(r.Text))
	if c.machine.resp3 {
		if value := c.fromRESP3(r); value != nil {
			return value
		}
	}
	switch r.Kind {
	case command.KindStatus:
		return c.record("ok", vm.LString(r.Text))
	case command.KindError:
		return c.record("err", vm.LString(r.Text))
	case command.KindInteger:
		return vm.LNumber(r.Int)
	case command.KindBulk, command.KindDouble, command.KindVerbatim:
		return vm.LString(r.Text)
	case command.KindNull, command.KindNullArray:
		return vm.LFalse
	default:
		return c.fromItems(r.Items)
	}
}

// fromRESP3 returns nil for the kinds that are the same in both protocols.
func (c call) fromRESP3(r *command.Reply) vm.LValue {
	switch r.Kind {
	case command.KindNull, command.KindNullArray:
		return vm.LNil
	case command.KindDouble:
		n, _ := parseNumber(r.Text)
		return c.record("double", vm.LNumber(n))
	case command.KindMap:
		t := c.CreateTable(0, len(r.Items)/2)
		for rest := r.Items; len(rest) >= 2; rest = rest[2:] {
			c.rawSet(t, c.fromReply(&rest[0]), c.fromReply(&rest[1]))
		}
		return c.record("map", t)
	case command.KindPairs:
		t := c.CreateTable(len(r.Items)/2, 0)
		for rest := r.Items; len(rest) >= 2; rest = rest[2:] {
			t.Append(c.fromItems(rest[:2]))
		}
		return t
	default: // no command that a script can call answers a set or a verbatim string
		return nil
	}
}

func (c call) fromItems(items []command.Reply) *vm.LTable {
	c.reserveLarge(int64(len(items)) * valueBytes)
	t := c.CreateTable(len(items), 0)
	for i := range items {
		t.RawSetInt(i+1, c.fromReply(&items[i]))
	}
	return t
}

// toReply converts what a script returned.
func (c call) toReply(v vm.LValue) command.Reply {
	r := replyMaker{call: c, room: c.machine.MaxMemoryBytes}
	return r.convert(v, 0)
}

// replyMaker bounds a reply, which can be far larger than its table: that may
// hold one value many times, or itself.
type replyMaker struct {
	call call
	room int
}

func (r *replyMaker) convert(v vm.LValue, depth int) (reply command.Reply) {
	switch v := v.(type) {
	case vm.LString:
		reply = command.Bulk(string(v))
	case vm.LNumber:
		reply = command.Integer(toInt64(float64(v)))
	case vm.LBool:
		reply = r.boolean(bool(v))
	case *vm.LTable:
		reply = r.table(v, depth)
	}
	if r.room -= replyBytes + len(reply.Text); r.room < 0 {
		m := r.call.machine
		m.stop(r.call.LState, command.Errorf("ERR script's reply is over %d bytes, and the script was undone", m.MaxMemoryBytes))
	}
	r.call.step()
	return reply
}

func (r *replyMaker) boolean(yes bool) command.Reply {
	var reply command.Reply
	if yes {
		reply = command.Integer(1)
	}
	if r.call.machine.resp3 {
		reply.Kind = command.KindBoolean
	}
	return reply
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ").Replace

func (r *replyMaker) table(t *vm.LTable, depth int) command.Reply {
	if depth == maxReplyDepth {
		return command.Errorf("ERR reached lua stack limit")
	}
	if text, ok := t.RawGetString("err").(vm.LString); ok {
		return command.Errorf("%s", strings.TrimRight(beforeZero(string(text)), "\r\n"))
	}
	if text, ok := t.RawGetString("ok").(vm.LString); ok {
		return command.Status(oneLine(beforeZero(string(text))))
	}
	if n, ok := t.RawGetString("double").(vm.LNumber); ok {
		return double(float64(n))
	}
	if text, ok := t.RawGetString("big_number").(vm.LString); ok {
		return command.Reply{Kind: command.KindBigNumber, Text: oneLine(string(text))}
	}
	if verbatim, ok := t.RawGetString("verbatim_string").(*vm.LTable); ok {
		if text, ok := verbatim.RawGetString("string").(vm.LString); ok && verbatim.RawGetString("format").Type() == vm.LTString {
			return command.Reply{Kind: command.KindVerbatim, Text: string(text)}
		}
	}
	var items []command.Reply
	if pairs, ok := t.RawGetString("map").(*vm.LTable); ok {
		for key, value := range entries(pairs) {
			items = append(items, r.convert(key, depth+1), r.convert(value, depth+1))
		}
		return command.Map(items...)
	}
	if members, ok := t.RawGetString("set").(*vm.LTable); ok {
		for key := range entries(members) {
			items = append(items, r.convert(key, depth+1))
		}
		return command.Reply{Kind: command.KindSet, Items: items}
	}
	for i := 1; t.RawGetInt(i) != vm.LNil; i++ {
		items = append(items, r.convert(t.RawGetInt(i), depth+1))
	}
	return command.Array(items...)
}

func double(n float64) command.Reply {
	text := formatExactly(n)
	switch {
	case math.IsNaN(n):
		text = "nan"
	case n == 0:
		text = formatNumber(n) // with its sign
	}
	return command.Reply{Kind: command.KindDouble, Text: text}
}

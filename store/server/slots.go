package server

import (
	"strings"

	"github.com/wilt/wilt/store/command"
)

const slotCount = 16384

// slotOf is the CRC-16/XMODEM of a key, or of its hash tag: the text between its
// first "{" and the next "}", if that is not empty.
func slotOf(key string) uint16 {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		key = tag
	}
	var sum uint16
	for i := range len(key) {
		x := sum>>8 ^ uint16(key[i])
		x ^= x >> 4
		sum = sum<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return sum % slotCount
}

// slotSet tells whether keys share a slot.
type slotSet struct {
	last        uint16
	used, mixed bool
}

func (s *slotSet) add(keys []string) {
	for _, key := range keys {
		slot := slotOf(key)
		*s = slotSet{last: slot, used: true, mixed: s.mixed || s.used && slot != s.last}
	}
}

func crossesSlots(keys []string) bool {
	var slots slotSet
	slots.add(keys)
	return slots.mixed
}

func crossSlot() command.Reply {
	return command.Errorf("CROSSSLOT Keys in request don't hash to the same slot")
}

// checkSlots answers in place of a command, or an EXEC, whose keys a real cluster
// could have on different nodes.
func (c *conn) checkSlots(name string, args []string) (reply command.Reply, answered bool) {
	switch keys := c.server.table.Keys(args); {
	case crossesSlots(keys):
		return crossSlot(), true
	case !c.session.InTransaction():
		c.queuedSlots = slotSet{}
	case name == "EXEC" && c.queuedSlots.mixed:
		// It is sent here, as the session would turn an error for EXEC into EXECABORT.
		c.session.Reset()
		refusal := crossSlot()
		c.answer(&refusal)
		return command.Reply{Kind: command.KindNoReply}, true
	case name != "WATCH": // which is never queued
		c.queuedSlots.add(keys)
	}
	return reply, false
}

// clusterScripts checks the slots of each command that a script calls.
type clusterScripts struct {
	language command.Interpreter
	server   *Server
}

func (l clusterScripts) Compile(source string) (command.Script, error) {
	script, err := l.language.Compile(source)
	if err != nil {
		return nil, err
	}
	return func(call *command.ScriptCall) (command.Reply, bool) {
		checked := *call
		checked.Do = func(args []string) (command.Reply, bool) {
			if crossesSlots(l.server.table.Keys(args)) {
				return command.Errorf("ERR Command '%s' in script attempted to access keys that don't hash to the same slot", strings.ToLower(args[0])), false
			}
			return call.Do(args)
		}
		return script(&checked)
	}, nil
}

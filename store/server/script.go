package server

import (
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/glob"
)

// foretell answers the connection's commands that a script may call.
func (c *conn) foretell(name string, args []string) (reply command.Reply, allowed bool) {
	switch name {
	case "PUBLISH":
		return command.Integer(int64(c.server.hub.audience(args[1]))), true
	case "SELECT":
		return c.selectDB(args), true
	default:
		return reply, false
	}
}

// audience returns how many subscriptions would get a message on channel now.
func (h *hub) audience(channel string) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	receivers := len(h.listeners[byName][channel])
	for pattern, conns := range h.listeners[byPattern] {
		if glob.Match(pattern, channel) {
			receivers += len(conns)
		}
	}
	return receivers
}

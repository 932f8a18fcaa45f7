package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
)

// maxSubscriptionBytes bounds one client's topics, each of which counts as its
// length plus entryBytes.
const maxSubscriptionBytes = 4 << 20

// subscriptions is what one client listens to.
type subscriptions struct {
	topics [2]map[string]struct{} // by matching
	bytes  int
}

func (s *subscriptions) count() int { return len(s.topics[byName]) + len(s.topics[byPattern]) }

func (s *subscriptions) has(m matching, topic string) bool {
	_, ok := s.topics[m][topic]
	return ok
}

func (m matching) subscribe(c *conn, args []string) command.Reply {
	subs := &c.subscriptions
	added := map[string]struct{}{}
	bytes := subs.bytes
	for _, topic := range args[1:] {
		if _, repeated := added[topic]; repeated || subs.has(m, topic) {
			continue
		}
		if bytes += entryBytes + len(topic); bytes > maxSubscriptionBytes {
			return command.Errorf("ERR too many subscriptions: the limit is %d bytes, at %d each plus their length", maxSubscriptionBytes, entryBytes)
		}
		added[topic] = struct{}{}
	}
	subs.bytes = bytes
	if subs.topics[m] == nil {
		subs.topics[m] = map[string]struct{}{}
	}
	for _, topic := range args[1:] {
		if !subs.has(m, topic) {
			kept := strings.Clone(topic) // it may be a small part of a large command
			subs.topics[m][kept] = struct{}{}
			c.server.hub.add(m, kept, c)
		}
		c.confirm(args[0], command.Bulk(topic))
	}
	return command.Reply{Kind: command.KindNoReply}
}

func (m matching) unsubscribe(c *conn, args []string) command.Reply {
	topics := args[1:]
	if len(topics) == 0 {
		topics = slices.Sorted(maps.Keys(c.subscriptions.topics[m]))
	}
	if len(topics) == 0 {
		c.confirm(args[0], command.Reply{Kind: command.KindNull})
	}
	for _, topic := range topics {
		c.leave(m, topic)
		c.encodeMessages() // none may follow the confirmation
		c.confirm(args[0], command.Bulk(topic))
	}
	return command.Reply{Kind: command.KindNoReply}
}

func (c *conn) leave(m matching, topic string) {
	if subs := &c.subscriptions; subs.has(m, topic) {
		delete(subs.topics[m], topic)
		subs.bytes -= entryBytes + len(topic)
		c.server.hub.remove(m, topic, c)
	}
}

func (c *conn) unsubscribeAll() {
	for m, topics := range c.subscriptions.topics {
		for topic := range topics {
			c.leave(matching(m), topic)
		}
	}
}

func (c *conn) confirm(name string, topic command.Reply) {
	c.encoder.push(3, strings.ToLower(name))
	c.encoder.reply(&topic)
	c.encoder.Number(resp.Integer, int64(c.subscriptions.count()))
}

func (c *conn) publish(args []string) command.Reply {
	return command.Integer(int64(c.server.hub.publish(args[1], args[2])))
}

func subscribedPing(args []string) command.Reply {
	if len(args) > 2 {
		return command.WrongArity("PING")
	}
	return command.Array(command.Bulk("pong"), command.Bulk(strings.Join(args[1:], "")))
}

package server

import (
	"maps"
	"slices"
	"sync"

	"github.com/wilt/wilt/store/internal/glob"
)

// matching says how a topic, the argument of a subscription, picks channels.
type matching uint8

const (
	byName matching = iota
	byPattern
)

// hub knows who listens to what.
type hub struct {
	mu        sync.RWMutex
	listeners [2]map[string]map[*conn]struct{} // by matching and topic
}

func newHub() *hub {
	return &hub{listeners: [2]map[string]map[*conn]struct{}{{}, {}}}
}

func (h *hub) add(m matching, topic string, c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[m][topic] == nil {
		h.listeners[m][topic] = map[*conn]struct{}{}
	}
	h.listeners[m][topic][c] = struct{}{}
}

// remove returns once nothing more can be posted to c for the topic.
func (h *hub) remove(m matching, topic string, c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.listeners[m][topic], c)
	if len(h.listeners[m][topic]) == 0 {
		delete(h.listeners[m], topic)
	}
}

func (h *hub) isEmpty() bool { return h.count(byName) == 0 && h.count(byPattern) == 0 }

// count returns how many topics have a listener.
func (h *hub) count(m matching) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.listeners[m])
}

// subscribers returns how many listen to a channel by its name.
func (h *hub) subscribers(channel string) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.listeners[byName][channel])
}

// channels returns those that match a pattern, and are listened to by name.
func (h *hub) channels(pattern string) []string {
	h.mu.RLock()
	all := slices.Collect(maps.Keys(h.listeners[byName]))
	h.mu.RUnlock()
	return slices.DeleteFunc(all, func(channel string) bool { return !glob.Match(pattern, channel) })
}

// publish returns how many subscriptions got the message.
func (h *hub) publish(channel, payload string) (receivers int) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	post := func(conns map[*conn]struct{}, kind messageKind, pattern string) {
		for c := range conns {
			if c.post(message{kind: kind, pattern: pattern, channel: channel, payload: payload}) {
				receivers++
			}
		}
	}
	post(h.listeners[byName][channel], published, "")
	for pattern, conns := range h.listeners[byPattern] {
		if glob.Match(pattern, channel) {
			post(conns, matchedByPattern, pattern)
		}
	}
	return receivers
}
